"""Real files run to a verdict, given little more than their path."""

import pytest
from pytest import approx

from tests.command import INLINE, run

EMOTIONS = "[amazed-suprised,happy-pleased,relaxing-calm,quiet-still,sad-lonely,angry-aggresive]"
FILES = {
    "titanic.csv": (891, ["dataset.target=Survived"]),
    "bank.csv": (4521, ["dataset.target=y"]),
    "adult.data": (32561, ["dataset.target=-1"]),
    "glass.arff": (214, []),
    "parkinsons.data": (
        195,
        ["dataset.target=status", "dataset.group=name", r"dataset.group_pattern=(.*)_\d+"],
    ),
    "emotions.arff": (593, [f"dataset.target={EMOTIONS}"]),
    "heart_scale": (270, []),
    "SMSSpamCollection": (5574, ["dataset.target=0"]),
    "Raisin_Dataset.xlsx": (900, []),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_runs_to_a_verdict(shared, tmp_path, name):
    rows, keys = FILES[name]
    quick = [
        "classifiers=[majority,logistic,naive_bayes]",
        "protocol.repeats=1",
        "protocol.folds=3",
        INLINE,
    ]
    ran = run(tmp_path, "dataset=file", f"dataset.path={shared / 'data' / name}", *keys, *quick)
    assert ran.index["dataset"]["rows"] == rows
    assert (
        ran.table("estimates").query("metric == 'roc_auc' and classifier != 'majority'").value.min()
        > 0.6
    )
    assert ran.table("comparisons").verdict.isin(["a_better", "b_better"]).any()


def test_costs_steer_credit_decisions(shared, tmp_path):
    study = [
        "dataset=file",
        f"dataset.path={shared}/data/credit-g.arff",
        "dataset.costs={fn: 5, fp: 1}",
    ]
    study.append("protocol.repeats=2")
    ran = run(tmp_path, "-m", *study, "classifiers=[logistic]", "threshold=model,auto", INLINE)
    assert ran.table("estimates").query("metric == 'cost'").value.tolist() == approx(
        [0.92, 0.54], abs=0.05
    )
