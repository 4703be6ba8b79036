from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from harness import HarnessError
from harness.benchmark import Benchmark
from harness.inference.design import SamplingDesign
from harness.inference.family import Family, Untestable
from harness.inference.gate import check_baseline
from harness.inference.metric_scores import Pair, prepare_scores
from harness.inference.verdicts import compare_pairs
from harness.metrics.rowwise import ACCURACY
from harness.options import CompareOptions, Options
from tests.builders import partition_of, problem_of, scored

JITTER = np.tile([0.002, -0.002], 5)


def fold_scores(a, b, sign=1, test_to_train=1 / 9):
    """A pair with these scores on ten folds. With a sign of -1, less is better."""
    benchmark = Benchmark.from_fold_scores(
        {"a": a, "b": b},
        [(0, fold) for fold in range(10)],
        metric="accuracy",
        dataset="",
        protocol="",
        test_to_train=test_to_train,
    )
    design, metric = (
        SamplingDesign(benchmark.partition, 0),
        replace(ACCURACY, greater_is_better=sign > 0),
    )
    return Pair(*(prepare_scores(one, design)(metric) for one in benchmark.classifiers.values()))


def lead(size, sign=1):
    return fold_scores(0.8 + size + JITTER, np.full(10, 0.8), sign)


def decide(pair, **compare):
    options = Options(compare=CompareOptions(**compare))
    return compare_pairs(Family({"a": pair.a, "b": pair.b}), options)[0]


def passes(pair, **compare):
    options = Options(compare=CompareOptions(gate="a", baseline="b", **compare))
    return check_baseline(pair, "score", options).passed


def errors(a, b, rows=100, metric="accuracy", groups=None, **layout):
    """A pair that errs on the given rows."""
    partition = partition_of(problem_of(np.arange(rows) % 2, groups=groups), **layout)
    y_true, design = partition.problem.y_true[partition.test_rows], SamplingDesign(partition, 0)
    y_preds = (y_true ^ np.isin(partition.test_rows, wrong) for wrong in (a, b))
    return Pair(*(scored(metric, partition, y_pred, design=design) for y_pred in y_preds))


@pytest.mark.parametrize(
    ("size", "sign", "compare", "verdict"),
    [
        (0.05, 1, {}, "a_better"),
        (0.05, -1, {}, "b_better"),
        (-0.05, 1, {}, "b_better"),
        (0.001, 1, {}, "inconclusive"),
        (0.005, 1, {"margin": 0.01}, "equivalent"),
        (0.05, 1, {"margin": 0.01}, "a_better"),
        (0.05, 1, {"alternative": "better"}, "a_better"),
        (0.05, 1, {"alternative": "worse"}, "inconclusive"),
        (0.05, -1, {"alternative": "worse"}, "b_better"),
        (0.005, 1, {"alpha": 1e-9}, "inconclusive"),
    ],
)
def test_verdict(size, sign, compare, verdict):
    assert decide(lead(size, sign), **compare).verdict == verdict


@pytest.mark.parametrize(
    ("scores", "ratio"), [(0.8 + JITTER, np.nan), (np.array([0.8, *[np.nan] * 9]), 1 / 9)]
)
def test_an_identical_pair_has_no_posterior_where_bayes_is_undefined(scores, ratio):
    found = decide(fold_scores(scores, scores, test_to_train=ratio), test="bayes")
    assert (found.verdict, found.posterior) == ("identical", None)


def test_an_inconclusive_study_says_what_it_could_detect():
    row = decide(lead(0.001))
    assert row.detectable == approx((2.262157 + 0.883404) * row.test.standard_error)


@pytest.mark.parametrize("folds", [1, 5])
def test_identical_predictions(folds):
    row = decide(errors([1, 2], [1, 2], folds=folds))
    assert (row.verdict, row.test.difference, row.test.p) == ("identical", 0, 1)


def test_a_constant_difference_has_a_record_test_but_no_t_test():
    pair = errors([], range(0, 100, 20), folds=5)
    assert decide(pair).test.name == "record"
    assert decide(pair).test.p > 0.05
    assert decide(pair, test="paired_t").verdict == "unavailable"


@pytest.mark.parametrize("test", ["corrected_t", "bayes"])
def test_a_win_by_the_corrected_t_that_rests_on_few_records_is_fragile(test):
    firm = errors([], [*range(0, 100, 4), 1], repeats=5, folds=5)
    assert (decide(firm, test=test).verdict, decide(firm, test=test).fragile) == ("a_better", False)
    churned = errors(
        range(2, 100, 5), [*range(3, 100, 5), 0, 1, 20, 40, 60, 80], repeats=5, folds=5
    )
    row = decide(churned, test=test)
    assert (row.verdict, row.fragile) == ("a_better", True)
    assert passes(firm, test=test)
    assert not passes(churned, test=test)
    assert (decide(churned).verdict, decide(churned).fragile) == ("inconclusive", False)
    assert not passes(churned)


@pytest.mark.parametrize(
    ("test", "layout", "listed"),
    [
        ("auto", {"folds": 5}, ["record", "paired_t", "corrected_t"]),
        ("auto", {"folds": 100, "scheme": "loo"}, ["none", "paired_t", "corrected_t"]),
        ("bayes", {"folds": 5}, ["bayes", "paired_t", "corrected_t"]),
        ("corrected_t", {"folds": 5}, ["corrected_t", "paired_t"]),
        ("paired_t", {"folds": 5}, ["paired_t"]),
        ("auto", {}, ["mcnemar"]),
        ("auto", {"repeats": 3, "scheme": "seeds"}, ["seeds"]),
    ],
)
def test_the_t_tests_follow_the_deciding_test(test, layout, listed):
    pair = errors([50], range(45), **layout)
    family = Family({"a": pair.a, "b": pair.b})
    first, *rest = compare_pairs(family, Options(compare=CompareOptions(test=test)))
    assert [row.test.name for row in (first, *rest)] == listed
    assert first.deciding
    assert all(not row.deciding and "too small" in row.test.note for row in rest)


@pytest.mark.parametrize(
    ("layout", "test"),
    [
        ({}, "mcnemar"),
        ({"metric": "error_rate"}, "mcnemar"),
        ({"metric": "f1"}, "bootstrap"),
        ({"metric": "f1", "rows": 20_000}, "record"),
        ({"folds": 5}, "record"),
        ({"folds": 2, "repeats": 5}, "record"),
        ({"folds": 5, "scheme": "resampled"}, "record"),
        ({"repeats": 3, "scheme": "seeds"}, "seeds"),
        ({"folds": 5, "scheme": "forward"}, "record"),
        ({"groups": (np.arange(100) // 2).astype(str)}, "record"),
        ({"folds": 100, "scheme": "loo"}, "none"),
    ],
)
def test_what_auto_picks(layout, test):
    pair = errors([50], range(45), **layout)
    row = decide(pair)
    assert row.test.name == test
    assert row.test.difference == approx(pair.difference)
    assert (row.verdict == "unavailable") == (test == "none")
    assert row.verdict != "b_better"


def test_holm_runs_over_the_valid_pairs():
    ahead = lead(0.0025)
    level = replace(lead(0.0).a, design=ahead.design)
    scores = {"base": ahead.b, "ahead": ahead.a, "level": level, "failed": ahead.a}
    family = Family(scores, "base", {"failed": Untestable("it has failed fits")})
    first, _, last = (row for row in compare_pairs(family, Options()) if row.verdict)
    assert first.p_adjusted == approx(2 * first.test.p)
    assert (first.verdict, last.verdict) == ("inconclusive", "unavailable")
    unadjusted = Options(compare=CompareOptions(adjust="none"))
    assert compare_pairs(family, unadjusted)[0].verdict == "a_better"


@pytest.mark.parametrize(
    ("pair", "margin", "passed"),
    [
        (lead(0.05), None, True),
        (lead(0.05, -1), None, False),
        (lead(0.0), None, False),
        (lead(-0.005), 0.01, True),
        (lead(-0.009), 0.01, False),
        (lead(0.005, -1), 0.01, True),
        (lead(0.05, -1), 0.01, False),
        (fold_scores(JITTER, JITTER), 0.01, True),
        (fold_scores(JITTER, JITTER), None, False),
        (Untestable("a has failed fits"), 0.5, False),
    ],
)
def test_gate(pair, margin, passed):
    assert passes(pair, margin=margin) is passed


def test_different_partitions_are_never_paired():
    with pytest.raises(HarnessError, match="different splits"):
        Pair(errors([], [], folds=4).a, errors([], [], folds=5).a)
