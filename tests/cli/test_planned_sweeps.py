"""A sweep is one study: its jobs share a queue, race, and end in one tested winner."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.analysis import analyse
from harness.fitting.executors.base import InlineExecutor
from tests.builders import signal
from tests.command import INLINE, MOODY, run, start_workers_quickly, with_learners

DEPTH = "classifiers.tree.estimator.max_depth"
QUICK = ["-m", "metrics=[accuracy]", "protocol.folds=4", "protocol.repeats=2"]
SWEEP = [*QUICK, "classifiers=[tree,logistic]", INLINE]


def write_rows(path, seed=0, n_rows=200):
    X, y = signal(n_rows, seed=seed, strength=1.5)
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv(path, index=False)


@pytest.fixture
def queues(monkeypatch):
    """The jobs of each queue that the executor is given."""
    seen, run_all = [], InlineExecutor.run

    def note_and_run(self, *workloads):
        seen.append([job for workload in workloads for job in workload.jobs])
        return run_all(self, *workloads)

    monkeypatch.setattr(InlineExecutor, "run", note_and_run)
    return seen


def test_the_fits_of_all_jobs_share_one_queue_split_by_split(tmp_path, queues):
    ran = run(tmp_path, *SWEEP, f"{DEPTH}=1,2,3", "dataset=iris,wine", "cache.enabled=false")
    (jobs,) = queues
    assert len(jobs) == ran.index["fits"]["computed"] == 2 * 8 * (3 + 1)
    assert all(len({job.split.key for job in jobs[at : at + 4]}) == 1 for at in range(0, 64, 4))


def test_a_job_has_the_figures_that_it_has_alone(tmp_path, monkeypatch):
    start_workers_quickly(monkeypatch)
    keys = ["classifiers=[tree,logistic]", "executor.workers=2", "cache.enabled=false"]
    ran = run(tmp_path, *QUICK, *keys, f"{DEPTH}=1,3", "dataset=wine,iris", "seed=0,1")
    for number in (0, 3, 5):
        alone = run(
            tmp_path, "--config-dir", ran.folder / str(number), INLINE, "executor.workers=null"
        )
        assert alone.table("estimates").equals(pd.read_csv(ran.folder / f"{number}/estimates.csv"))


@pytest.mark.parametrize(
    "keys", [[], ["race=true"], ["level=0.9,0.95"], ["slices=[0]", "learning_curve=[0.5]"]]
)
def test_the_sweeps_tables_are_those_of_an_analysis_of_its_own(tmp_path, monkeypatch, keys):
    taken, find_reusable = [], analyse.find_reusable

    def note(*arguments):
        taken.append(found := find_reusable(*arguments))
        return found

    monkeypatch.setattr(analyse, "find_reusable", note)
    words = [*SWEEP, f"{DEPTH}=1,2,3", "dataset=breast_cancer", *keys]
    ran = run(tmp_path, *words)
    assert len(taken[-1]) >= 4
    monkeypatch.setattr(analyse, "find_reusable", lambda *_: {})
    again = run(tmp_path, *words)
    asked_for = ("slices", "learning_curve") if len(keys) > 1 else ()
    for name in ("estimates", "classes", "thresholds", "comparisons", *asked_for):
        assert ran.table(name).equals(again.table(name))


def test_every_config_is_checked_before_the_first_fit(tmp_path):
    keys = ["classifiers=[custom]", MOODY, "classifiers.custom.estimator.mood=warn", INLINE]
    ran = run(with_learners(tmp_path), *QUICK, *keys, "rank_by=accuracy,acuracy", status=1)
    lines = [line for line in ran.err.splitlines() if line.startswith("job")]
    assert lines == [
        'job 1: failed: unknown metric "acuracy". Did you mean "accuracy"?',
        "job 0: 8 computed",
    ]


def test_a_cause_that_jobs_share_is_said_once(tmp_path):
    ran = run(tmp_path, *SWEEP, f"{DEPTH}=1,2,3", "rank_by=rocauc", status=2)
    assert ran.err.count("unknown metric") == 1
    assert 'Did you mean "roc_auc"?' in ran.err
    assert "mcc, kappa, roc_auc, average_precision" in ran.err
    ran = run(tmp_path, *SWEEP, f"{DEPTH}=1,2,3", "rank_by=accuracy,rocauc", status=1)
    assert "jobs 1, 3 and 5: failed: unknown metric" in ran.err
    assert (ran.err.count("unknown metric"), ran.out.count("unknown metric")) == (1, 1)


def test_data_sets_that_are_too_large_together_take_turns(tmp_path, queues, monkeypatch):
    monkeypatch.setattr("harness.cli.studies.MAX_BYTES_AT_ONCE", 10_000)
    ran = run(tmp_path, *SWEEP, f"{DEPTH}=1,2", "dataset=iris,wine,moons")
    assert [len(jobs) for jobs in queues] == [48, 24]
    assert len(ran.table("estimates")) == 9


def test_a_job_with_its_own_variables_runs_while_it_has_them(tmp_path, queues):
    run(tmp_path, *SWEEP, f"{DEPTH}=1,2", "+hydra.job.env_set.MOOD=calm")
    assert len(queues) == 2


def test_the_jobs_race_each_other(tmp_path):
    keys = [*SWEEP, "dataset=digits", f"{DEPTH}=1,2,3,8,12", "classifiers=[tree,majority]"]
    keys += ["final_model=best", "compare.at_least={accuracy: 0.7}"]
    keys.remove("classifiers=[tree,logistic]")
    ran = run(tmp_path, *keys, "race=true")
    status = ran.table("estimates").set_index("classifier").status
    finishers = ["tree (max_depth=8)", "tree (max_depth=12)"]
    assert status[status == "complete"].index.tolist() == finishers
    assert "Race: 4 of 6 stopped early, so 28 of 48 fits were needed." in ran.out
    assert (ran.folder / "figures/race.svg").exists()
    jobs = [json.loads((ran.folder / f"{n}/results.json").read_text()) for n in range(5)]
    assert [bool(job["gate"]) for job in jobs] == [False, False, False, True, True]
    assert [bool(job["models"]) for job in jobs] == [False, False, False, True, True]
    # Without the race, the shallow trees get their gates, and fail them.
    assert run(tmp_path, *keys, status=3).index["fits"]["computed"] == 48 - 28


@pytest.mark.parametrize("gate", [["compare.gate=tree"], []], ids=["named", "on the leader"])
def test_a_sweep_reports_the_gate_of_its_winner(tmp_path, gate):
    keys = ["dataset=iris", "classifiers=[tree,majority]", f"{DEPTH}=1,3", INLINE, *gate]
    passed = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.4}")
    scores = passed.table("estimates").query("metric == 'accuracy'").set_index("classifier").value
    (condition,) = passed.index["gate"]["conditions"]
    assert condition["value"] == pytest.approx(scores["tree (max_depth=3)"])
    assert "Gate passed: tree: every job passes; in job 1 (max_depth=3), accuracy" in passed.out
    assert "Use tree (max_depth=3) to tell the 3 classes apart." in passed.out
    assert "been through the gate" not in passed.out
    failed = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.99}", status=3)
    assert failed.index["gate"]["reason"].startswith("in job 1 (max_depth=3), accuracy is")


def test_a_winner_that_fails_the_gate_is_not_advised_for_another_jobs_failure(tmp_path):
    keys = ["dataset=moons", "classifiers=[tree,logistic]", f"{DEPTH}=1,6", INLINE]
    ran = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.99}", status=3)
    assert harness.load(ran.folder / "0").gate.candidate == "logistic"
    assert harness.load(ran.folder).leaderboards[0].ranked[0] == "tree (max_depth=6)"
    assert "Do not use tree (max_depth=6) to" in ran.out


def advice(ran):
    """Return the recommendation, which a loaded sweep must repeat."""
    text = ran.out.split("\n\n")[1]
    assert text == repr(harness.load(ran.folder)).split("\n\n")[1]
    return text


def test_no_classifier_that_failed_the_gate_of_its_job_is_advised(tmp_path):
    keys = ["dataset=wine", "classifiers=[logistic],[knn],[tree],[naive_bayes]", INLINE]
    ran = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.94}", status=3)
    gates = [harness.load(ran.folder / str(number)).gate for number in range(4)]
    assert ran.index["gate"]["outcomes"] == {gate.candidate: gate.passed for gate in gates}
    assert advice(ran).startswith("Use logistic to tell the 3 classes apart.\n")
    assert "naive_bayes, knn and tree fail the gate." in advice(ran)


@pytest.mark.parametrize("datasets", ["wine,iris,moons", "iris,wine,moons"])
def test_a_failed_gate_on_one_data_set_counts_in_any_order(tmp_path, datasets):
    keys = [f"dataset={datasets}", "classifiers=[logistic,knn]", INLINE]
    ran = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.95}", status=3)
    assert advice(ran).startswith("Do not use knn on data like these")
    assert ran.index["gate"]["candidate"] == "knn"


def test_over_data_sets_a_gated_setting_that_ties_is_advised_with_the_reason(tmp_path):
    keys = ["dataset=iris,wine,moons", "classifiers=[tree,knn]", f"{DEPTH}=2,4", INLINE]
    text = advice(
        run(tmp_path, *QUICK, *keys, "compare.gate=tree", "compare.at_least={accuracy: 0.6}")
    )
    assert text.startswith("Use tree (max_depth=4) on data like these 3 sets.")
    assert "tree (max_depth=4) passes the gate, which knn has not been through." in text


def test_a_winner_that_fails_in_the_final_test_is_not_hidden_by_another_job(tmp_path):
    keys = ["dataset=moons", f"{DEPTH}=1,2", "final_test.size=0.1", "final_model=best"]
    ran = run(tmp_path, *SWEEP, *keys, "compare.at_least={accuracy: 0.835}", status=3)
    assert harness.load(ran.folder / "1").gate.passed
    assert advice(ran).startswith("Do not use tree (max_depth=2) to")
    assert ran.index["gate"]["reason"].startswith("in the final test")
    pd.DataFrame(np.zeros((1, 2))).to_csv(tmp_path / "new.csv", header=False, index=False)
    assert "failed the gate of its run" in run(tmp_path, "predict", ran.folder, "new.csv").err


def test_jobs_that_a_race_stopped_are_not_said_to_pass_the_gate(tmp_path):
    keys = ["dataset=wine", "classifiers=[tree,logistic,knn]", f"{DEPTH}=1,2,4", INLINE]
    keys += ["race=true", "compare.gate=tree", "compare.at_least={accuracy: 0.75}"]
    gate = run(tmp_path, *QUICK, *keys).index["gate"]
    assert gate["reason"].startswith("every job that finished the race passes; in job 2")
    assert gate["outcomes"] == {"tree (max_depth=4)": True}


def test_a_gated_setting_that_took_no_final_test_is_not_advised(tmp_path):
    keys = ["dataset=wine", f"{DEPTH}=3,4", "final_test.size=0.25", "compare.gate=tree"]
    text = advice(run(tmp_path, *SWEEP, *keys, "compare.at_least={accuracy: 0.6}"))
    assert text.startswith("Use logistic to")
    assert "pass the gate, which logistic has not been through." in text


def test_a_gated_classifier_that_two_jobs_share_keeps_its_name(tmp_path):
    keys = ["dataset=iris", f"{DEPTH}=1,3", "classifiers.logistic.estimator.C=1,2"]
    keys += ["compare.gate=tree", "compare.at_least={accuracy: 0.8}"]
    gate = run(tmp_path, *SWEEP, *keys, status=3).index["gate"]
    assert gate["outcomes"] == {"tree (max_depth=3)": True, "tree (max_depth=1)": False}


def test_a_sweep_saved_without_outcomes_holds_its_gate_against_every_setting(tmp_path):
    keys = ["dataset=iris", "classifiers=[tree]", f"{DEPTH}=1,3", INLINE]
    ran = run(tmp_path, *QUICK, *keys, "compare.at_least={accuracy: 0.8}", status=3)
    index = ran.index
    del index["gate"]["outcomes"]
    (ran.folder / "results.json").write_text(json.dumps(index))
    assert "Do not use tree (max_depth=3)" in repr(harness.load(ran.folder))


def test_a_job_that_ranks_by_another_metric_is_analysed_again(tmp_path):
    keys = ["classifiers=[logistic]", "threshold={precision: 0.999},0.3", "learning_curve=[0.1]"]
    ran = run(tmp_path, "-m", "protocol.folds=4", "protocol.repeats=2", *keys, INLINE)
    assert "More data:" in ran.out


def test_the_best_setting_of_the_gates_classifier_finishes(tmp_path):
    keys = ["classifiers=[tree,logistic,knn]", f"{DEPTH}=1,2", "dataset=wine", "race=true", INLINE]
    gate = ["compare.gate=tree", "compare.at_least={accuracy: 0.99}"]
    ran = run(tmp_path, *QUICK, *keys, *gate, status=3)
    assert ran.index["gate"]["reason"].startswith("in job 1 (max_depth=2), accuracy is")


def test_a_large_sweep_says_what_a_race_would_save(tmp_path):
    keys = [
        "-m",
        "classifiers=[tree]",
        f"{DEPTH}=1,2,3,4,5,6,8,12",
        "metrics=[accuracy]",
        "dataset=digits",
    ]
    advice, raced = (run(tmp_path, *keys, INLINE, f"race={race}") for race in ("false", "true"))
    n_made = raced.index["fits"]["reused"]
    assert f"race=true would have made {n_made} of these 200 fits, and found the same" in advice.out
    assert "would have made" not in raced.out


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_the_winner_alone_is_tested_and_saved(tmp_path, launcher, request):
    write_rows(tmp_path / "rows.csv", n_rows=300)
    launch = request.getfixturevalue("joblib_launcher") if launcher == "joblib" else []
    keys = ["dataset=file", "dataset.path=rows.csv", "classifiers=[tree,majority]", INLINE]
    keys += [f"{DEPTH}=1,3", "threshold=0.1,0.5", "classifiers.tree.estimator.random_state=0"]
    keys += ["final_test.size=0.3", "final_model=best", "compare.at_least={accuracy: 0.3}"]
    ran = run(tmp_path, *QUICK, *keys, *launch)
    results, rows = harness.load(ran.folder), pd.read_csv(tmp_path / "rows.csv")
    winner = results.leaderboards[0].ranked[0]
    assert winner == "tree (max_depth=3, threshold=0.5)"
    tested = rows.loc[results.confirmation.predictions.row]
    study = rows.drop(tested.index)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(study[list("abcd")], study.y)
    expected = tree.predict_proba(tested[list("abcd")])[:, 1] >= 0.5
    assert results.final_test.set_index("classifier").value.to_dict() == approx(
        {winner: (expected == tested.y).mean()}
    )
    assert harness.predict(ran.folder, tested).prediction.tolist() == expected.tolist()
    assert "tested once on the 90 set aside" in results.fitted_on[winner]
    assert [one.in_final_test for one in results.gate.conditions] == [False, True]
    assert not list(ran.folder.glob("*/final_test.csv"))


def test_a_sweep_without_one_winner_says_that_it_saves_none(tmp_path):
    ran = run(tmp_path, *SWEEP, "dataset=iris,wine", "final_model=best")
    assert "no single winner" in ran.err
    assert sorted(path.parent.name for path in ran.folder.rglob("models")) == ["0", "1"]


@pytest.mark.parametrize("in_experiment", [False, True])
def test_a_folder_of_files_is_a_benchmark(tmp_path, in_experiment):
    for seed, name in enumerate(["set 10", "set 2", "müller's, (new)"]):
        write_rows(tmp_path / f"data/{name}.csv", seed)
    (tmp_path / "data/notes.txt").touch()
    keys = ["dataset.path=glob(data/*.csv)"]
    if in_experiment:
        (tmp_path / "experiments").mkdir()
        (tmp_path / "experiments/all.yaml").write_text(
            "defaults: [{override /dataset: file}]\n"
            "hydra: {sweeper: {params: {dataset.path: 'glob(data/*.csv)'}}}\n"
        )
        keys = ["experiment=all"]
    ran = run(tmp_path, *SWEEP, *keys)
    assert ran.table("estimates").dataset.unique().tolist() == [
        "müller's, (new)",
        "set 2",
        "set 10",
    ]
    assert ran.table("ranks").datasets.tolist() == [3, 3]
    for path in tmp_path.glob("data/*.csv"):
        path.unlink()
    assert "no file matches" in run(tmp_path, *SWEEP, *keys, status=2).err


def test_a_glob_needs_a_sweep(tmp_path):
    write_rows(tmp_path / "a.csv")
    assert "Add -m" in run(tmp_path, "dataset.path=glob(*.csv)", status=2).err


def test_a_baseline_does_not_win_a_job_by_being_left_alone_in_it(tmp_path):
    keys = ["classifiers=[tree,majority]", f"{DEPTH}=1,4,8", "dataset=wine", "race=true", INLINE]
    keys += ["compare.baseline=majority", "compare.at_least={accuracy: 0.42}", "final_model=best"]
    ran = run(tmp_path, *QUICK, *keys)
    jobs = [json.loads((ran.folder / f"{n}/results.json").read_text()) for n in range(3)]
    assert [job["gate"] and job["gate"]["candidate"] for job in jobs] == [None, "tree", "tree"]
    assert [bool(job["models"]) for job in jobs] == [False, True, True]


def test_a_classifier_that_finished_the_race_of_any_job_is_complete(tmp_path):
    keys = ["classifiers=[tree,knn,logistic]", "classifiers.knn.estimator.n_neighbors=5,100"]
    keys += ["dataset=wine", "race=true", "+hydra.job.env_set.MOOD=calm", INLINE]
    ran = run(tmp_path, *QUICK, *keys)
    tables = [pd.read_csv(ran.folder / job / "estimates.csv") for job in ("0", "1", ".")]
    statuses = [table.set_index("classifier").status["tree"] for table in tables]
    assert statuses == ["stopped", "complete", "complete"]


def test_a_sweep_says_if_its_final_test_does_not_confirm_the_gate(tmp_path):
    keys = [f"{DEPTH}=1,2", "dataset=wine", "final_test.size=0.3"]
    keys += ["compare.at_least={accuracy: 0.3}"]
    for gated, is_confirmed in (("tree", False), ("logistic", True)):
        ran = run(tmp_path, *SWEEP, *keys, f"compare.gate={gated}")
        assert ("were not checked in the final test" not in ran.err) == is_confirmed
        assert harness.load(ran.folder).gate.conditions[-1].in_final_test == is_confirmed
