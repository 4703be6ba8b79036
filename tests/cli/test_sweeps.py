import pytest

import harness
from harness.cli.locations import find_choices
from tests.command import INLINE, run

DEPTHS = ["-m", "classifiers=[tree,logistic]", "protocol=kfold", "protocol.folds=3", INLINE]
FEW_TREES = "classifiers.forest.estimator.n_estimators=5"
CHEAP_DEFAULTS = [FEW_TREES, "protocol.folds=2", "protocol.repeats=1", "metrics=[accuracy]", INLINE]
SCALED_DOWN = {
    "benchmark": [
        "protocol.folds=2",
        "protocol.repeats=1",
        FEW_TREES,
        "dataset=iris,moons,circles,shells,hastie",
        "metrics=[accuracy]",
    ],
    "cancer_screening": ["protocol.repeats=1", FEW_TREES],
    "protocols": [
        "protocol.repeats=2",
        "classifiers=[tree,knn]",
        "dataset=synthetic",
        "dataset.rows=30",
        "train_scores=false",
        "metrics=[accuracy,roc_auc]",
    ],
    "optuna_search": ["protocol.repeats=1", "hydra.sweeper.n_trials=3"],
    "nested_tuning": ["protocol.repeats=1", "protocol.folds=2"],
    "tree_depth": ["protocol.repeats=1", "protocol.folds=3", "metrics=[accuracy]"],
}


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_sweep_ends_in_one_leaderboard(tmp_path, launcher, request):
    swept = "classifiers.tree.estimator.max_depth=1,0,4"
    launch = request.getfixturevalue("joblib_launcher") if launcher == "joblib" else []
    ran = run(tmp_path, *DEPTHS, swept, *launch, status=1)
    estimates = ran.table("estimates").query("metric == 'accuracy'").set_index("classifier")
    assert set(estimates.index) == {"logistic", "tree (max_depth=1)", "tree (max_depth=4)"}
    assert estimates.bbc_cv.dropna().index.tolist() == ["logistic"]
    assert len(ran.table("comparisons").query("metric == 'accuracy' and deciding")) == 3
    assert [bool(job["error"]) for job in ran.index["jobs"]] == [False, True, False]
    assert "max_depth=0" in ran.out
    job = harness.load(ran.folder / "2").leaderboards[0].estimate("tree", "accuracy")
    assert estimates.value["tree (max_depth=4)"] == pytest.approx(job.value)
    assert launcher == "joblib" or ran.index["fits"] == {"computed": 9, "reused": 3, "failed": 0}
    assert harness.compare(ran.folder, level=0.8).leaderboards[0].ranked == tuple(
        ran.index["panels"][0]["ranked"]
    )


def test_data_sets_are_ranked_by_setting_and_protocols_stand_apart(tmp_path):
    swept = [
        "dataset=iris,wine",
        "classifiers.tree.estimator.max_depth=1,4",
        "protocol=holdout,kfold",
    ]
    ran = run(tmp_path, *DEPTHS[:2], *swept, "protocol.folds=3", "metrics=[accuracy]", INLINE)
    ranks, tests = ran.table("ranks"), ran.table("comparisons").query("deciding")
    assert ranks.groupby("protocol").classifier.count().to_dict() == {"holdout": 3, "kfold": 3}
    assert ranks.groupby("protocol").mean_rank.sum().tolist() == [6, 6]
    assert tests.groupby(["dataset", "protocol"]).size().tolist() == [3] * 6
    assert set(tests[tests.dataset == "(all)"].test) == {"wilcoxon"}
    assert "few_datasets" in {caution["code"] for caution in ran.index["cautions"]}
    assert harness.load(ran.folder).ranks.mean_rank.tolist() == ranks.mean_rank.tolist()


@pytest.mark.parametrize("name", find_choices("experiment"))
def test_an_experiment_runs_to_a_verdict(tmp_path, name):
    ran = run(
        tmp_path, f"experiment={name}", INLINE, *SCALED_DOWN.get(name, ["protocol.repeats=1"])
    )
    assert ran.index["name"] == name
    assert ran.table("comparisons").verdict.isin(["a_better", "b_better", "inconclusive"]).any()
    if name == "imbalance":
        order = ran.table("estimates").pivot(index="classifier", columns="metric", values="value")
        assert order.accuracy.idxmin() == order.recall.idxmax() == "weighted"
    if name == "benchmark":  # moons and circles happen to list the same labels in the same order.
        assert ran.table("ranks").datasets.tolist() == [5] * 4
    if name == "textbook":
        assert "2.262" in ran.out
        assert set(ran.table("comparisons").test) == {"paired_t"}


def test_sizes_of_one_data_set_are_not_ranked(tmp_path):
    ran = run(tmp_path, *DEPTHS, "dataset=synthetic", "dataset.rows=60,90", "metrics=[accuracy]")
    assert set(ran.table("estimates").dataset) == {"synthetic (rows=60)", "synthetic (rows=90)"}
    assert not (ran.folder / "ranks.csv").exists()
    assert harness.compare(ran.folder).ranks.empty
    assert (
        run(tmp_path, "--config-dir", ran.folder).table("estimates").equals(ran.table("estimates"))
    )


def test_a_saved_multirun_yaml_runs_again(tmp_path):
    ran = run(tmp_path, "-m", "classifiers.tree.estimator.max_depth=1,2", *CHEAP_DEFAULTS)
    # Released files name the callback, so it must stay where they look for it.
    assert "harness.cli.sweeping.SweepCallback" in (ran.folder / "multirun.yaml").read_text()
    again = run(tmp_path, "--config-dir", ran.folder, "--config-name", "multirun")
    assert again.table("estimates").equals(ran.table("estimates"))
