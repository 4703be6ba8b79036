"""Searches with the real plugin for Optuna."""

import pytest
import yaml
from omegaconf import OmegaConf
from pytest import approx
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from harness.cli.search import SWEPT_KEY, find_objective
from tests.builders import evaluate, signal, value
from tests.command import INLINE, run

SEARCH = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.sampler.seed=0", "hydra.sweeper.n_trials=6"]
SEARCH += ["classifiers=[tree,logistic]", "protocol=kfold", "protocol.folds=3", "dataset=wine"]
SEARCH += ["metrics=[accuracy,error_rate]", INLINE]
DEPTH = "classifiers.tree.estimator.max_depth"


def read_best(ran):
    return yaml.safe_load((ran.folder / "optimization_results.yaml").read_text())


@pytest.mark.parametrize(
    ("rank_by", "direction", "sign"),
    [
        ("accuracy", "maximize", 1),
        ("accuracy", "minimize", -1),
        ("error_rate", "minimize", 1),
        ("error_rate", "maximize", -1),
    ],
)
def test_the_sweeper_finds_the_best_searched_setting(tmp_path, rank_by, direction, sign):
    keys = [f"{DEPTH}=range(1,4)", f"rank_by={rank_by}", f"hydra.sweeper.direction={direction}"]
    ran = run(tmp_path, *SEARCH, *keys)
    first, best_tree, *others = ran.index["panels"][0]["ranked"]
    assert first == "logistic"  # It is better in every trial, and must not hide the trees' scores.
    assert others
    scores = ran.table("estimates").query("metric == @rank_by").set_index("classifier").value
    best = read_best(ran)
    assert best["best_value"] == approx(sign * scores[best_tree])
    assert scores[f"tree (max_depth={best['best_params'][f'++{DEPTH}']})"] == scores[best_tree]
    assert ran.index["verdict"] in ran.out


def test_a_failed_trial_stops_nothing(tmp_path):
    ran = run(tmp_path, *SEARCH, f"{DEPTH}=choice(0,3)", "final_model=best", status=1)
    assert {bool(job["error"]) for job in ran.index["jobs"]} == {False, True}
    assert len(ran.index["jobs"]) == 6
    assert read_best(ran)["best_params"] == {f"++{DEPTH}": 3}
    assert (ran.folder / "models/logistic").is_dir()


def test_trials_in_other_processes_return_their_scores(tmp_path, joblib_launcher):
    ran = run(tmp_path, *SEARCH, f"{DEPTH}=choice(1,3)", *joblib_launcher)
    scores = ran.table("estimates").query("metric == 'accuracy'").set_index("classifier").value
    assert read_best(ran)["best_value"] == approx(-scores["tree (max_depth=3)"])


def test_several_objectives_are_refused(tmp_path):
    keys = [f"{DEPTH}=range(1,4)", "hydra.sweeper.direction=[minimize,maximize]"]
    assert "a search has only rank_by" in run(tmp_path, *SEARCH, *keys, status=2).err


def test_a_searched_classifier_that_a_race_stops_still_steers_the_search():
    learners = {"stump": DecisionTreeClassifier(max_depth=1)} | {n: GaussianNB() for n in "ab"}
    results = evaluate(*signal(300, classes=4, strength=3), learners, race=True)
    assert results.benchmarks[0].status("stump") == "stopped"
    hydra = OmegaConf.create()
    OmegaConf.update(hydra, SWEPT_KEY, ["classifiers.stump.estimator.max_depth"])
    assert find_objective(results, hydra) == -value(results, "stump").value
