"""A method or a check that is added to its registry, and nowhere else, works from end to end."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import harness
from harness import HarnessError
from harness.analysis import checks
from harness.cautions import Caution
from harness.inference import intervals, paired_tests
from harness.inference.interval_formulas import Interval
from harness.inference.intervals import INTERVAL_METHODS, IntervalMethod
from harness.inference.paired_formulas import studentized_test
from harness.inference.paired_tests import PAIRED_TESTS, PairedTestMethod
from harness.metrics import rowwise
from harness.metrics.inputs import MetricInput
from tests.builders import deciding, evaluate, signal, value
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "nb": GaussianNB()}
SMALL = {"protocol": {"name": "kfold", "folds": 3}, "metrics": ["accuracy"]}


def swap_sides(partition, options):
    splits = [
        replace(s, test=s.train_rows(len(partition.problem)), train=s.test)
        for s in partition.splits
    ]
    return partition.with_splits(splits)


def swapped_interval(scores, level):
    inputs = MetricInput.of(scores.result.auxiliary["swapped"])
    return Interval(float(scores.metric.value(inputs)) - 0.5, 1.0)


def test_an_interval_gets_the_fits_that_it_asks_for(monkeypatch, tmp_path):
    method = IntervalMethod(
        name="swapped",
        description="training on the test rows",
        compute=swapped_interval,
        auxiliary_partitions={"swapped": swap_sides},
    )
    monkeypatch.setitem(INTERVAL_METHODS, "swapped", method)
    X, y = signal()
    results = evaluate(
        X, y, TWO, interval="swapped", cache=tmp_path / "cache", out=tmp_path, **SMALL
    )
    accuracies = []
    for _, split in results.splits.groupby("fold"):
        train, test = (split.row[split.role == role] for role in ("test", "train"))
        accuracies.append(GaussianNB().fit(X[train], y[train]).score(X[test], y[test]))
    assert value(results, "nb").low == approx(np.mean(accuracies) - 0.5)
    assert results.fit_counts["computed"] == 12
    assert "come from training on the test rows" in (tmp_path / "report.html").read_text()

    assert harness.compare(tmp_path).estimates.equals(results.estimates)
    assert (
        evaluate(X, y, TWO, interval="swapped", cache=tmp_path / "cache", **SMALL).fit_counts[
            "reused"
        ]
        == 12
    )
    assert value(harness.score(results.predictions), "nb").note == (
        "no swapped interval exists here, since the fits that it needs are missing"
    )
    with pytest.raises(HarnessError, match="limit is 11"):
        evaluate(X, y, TWO, interval="swapped", limits={"fits": 11}, **SMALL)


def test_a_paired_test_without_its_fits_gives_way(monkeypatch):
    method = replace(PAIRED_TESTS["record"], name="costly", auxiliary_partitions={"x": swap_sides})
    monkeypatch.setitem(PAIRED_TESTS, "costly", method)
    options = {"compare": {"test": "costly"}, **SMALL}
    sound = evaluate(*signal(), TWO, **options)
    assert deciding(sound).test == "costly"
    failing = evaluate(
        *signal(), {"nb": GaussianNB(), "m": Moody("raise", only_rows=40)}, **options
    )
    for row in (deciding(failing), deciding(harness.score(sound.predictions))):
        assert (row.test, row.note) == ("record", "the fits that costly needs are missing")


@pytest.mark.parametrize("name", ["train", "refit"])
def test_an_auxiliary_partition_cannot_take_a_name_that_is_in_use(monkeypatch, name):
    method = replace(INTERVAL_METHODS["t"], auxiliary_partitions={name: swap_sides})
    monkeypatch.setitem(INTERVAL_METHODS, "t", method)
    with pytest.raises(ValueError, match=f'two auxiliary partitions are named "{name}"'):
        evaluate(*signal(), TWO, interval="t", **SMALL)


def test_a_paired_test_decides_for_studies_and_for_tables(monkeypatch, tmp_path):
    method = PairedTestMethod(
        name="fixed",
        description="a z-test with a known standard error",
        run=lambda pair, level, side: studentized_test(
            "", pair.difference, 0.01, np.inf, level, side
        ),
        needs_predictions=False,
        unmet_need=lambda partition: "three splits" if len(partition.splits) < 3 else None,
    )
    monkeypatch.setitem(PAIRED_TESTS, "fixed", method)
    compare = {"test": "fixed"}
    table = pd.DataFrame({"a": [0.82, 0.83, 0.84], "b": [0.8, 0.8, 0.8]})
    row = deciding(harness.compare(folds=table, compare=compare, out=tmp_path), "score")
    assert (row.test, row.verdict, row.statistic) == ("fixed", "a_better", approx(3))
    assert "by a z-test with a known standard error" in (tmp_path / "report.html").read_text()
    row = deciding(evaluate(*signal(), TWO, compare=compare, **SMALL))
    assert row.statistic == approx(row.difference / 0.01)
    with pytest.raises(HarnessError, match="needs three splits"):
        evaluate(*signal(), TWO, compare=compare, protocol="holdout")


def test_a_check_raises_its_caution(monkeypatch):
    check = checks.Check("lonely", lambda leaderboard: [f"{leaderboard.ranked[0]} has no rival."])
    monkeypatch.setattr(checks, "CHECKS", (check,))
    results = evaluate(*signal(), {"nb": GaussianNB()}, **SMALL)
    assert results.cautions == (Caution("lonely", "nb has no rival."),)
    assert "caution [lonely]: nb has no rival." in repr(results)


@pytest.mark.parametrize("options", [{"interval": "wilsn"}, {"compare": {"test": "wilsn"}}])
def test_an_unknown_method_is_refused_with_the_choices(options):
    table = pd.DataFrame({"a": [0.82, 0.83, 0.84], "b": [0.8, 0.8, 0.7]})
    for call in (
        lambda: evaluate(*signal(), TWO, **options),
        lambda: harness.compare(folds=table, **options),
        lambda: harness.compare(datasets=table, **options),
    ):
        with pytest.raises(
            HarnessError, match=r"cannot be 'wilsn'.\s+Set it to one of auto, .*corrected_t"
        ):
            call()


def documented_example(heading, module):
    """Define an example's function in a copy of its module, and build its registry's entry."""
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
    source = re.search(rf"### {heading}\n.*?```python\n(.*?)```", page, re.DOTALL)[1]
    assert source.startswith(f"# In {module.__name__.replace('.', '/')}.py\n")
    function, _, entry = source.rpartition("\n# In ")
    namespace = dict(vars(module))
    exec(function, namespace)
    return eval(entry.partition("\n")[2].removeprefix("yield "), namespace)


def test_the_manuals_examples_work(monkeypatch):
    metric, built_in = documented_example("A metric", rowwise), rowwise.metrics
    monkeypatch.setattr(rowwise, "metrics", lambda problem: [*built_in(problem), metric])
    monkeypatch.setitem(INTERVAL_METHODS, "range", documented_example("An interval", intervals))
    monkeypatch.setitem(
        PAIRED_TESTS, "unpaired_z", documented_example("A paired test", paired_tests)
    )
    monkeypatch.setattr(checks, "CHECKS", (documented_example("A caution", checks),))
    options = {"interval": "range", "compare": {"test": "unpaired_z"}, "level": 0.5}
    options |= SMALL | {"metrics": ["accuracy", "wrong_or_unsure"]}

    results = evaluate(*signal(), TWO, **options)
    rows = results.predictions.query("classifier == 'nb'")
    unsure = rows.score_1.between(0.4, 0.6)
    assert value(results, "nb", "wrong_or_unsure").value == approx(
        (unsure | (rows.truth != rows.prediction)).mean()
    )
    by_split = results.folds.query("classifier == 'nb' and metric == 'accuracy'").value
    assert value(results, "nb").low == approx(by_split.quantile(0.25))
    assert deciding(results).test == "unpaired_z"
    assert results.cautions == ()
    perfect = evaluate(*signal(strength=30), TWO, **options)
    assert [caution.code for caution in perfect.cautions] == [
        "leak",
        "perfect_score",
        "perfect_score",
    ]
