import numpy as np
import pytest
from pytest import approx

from harness import HarnessError
from harness.inference.pairs import RecordPair, SplitPair
from harness.inference.verdicts import gate, judge
from harness.options import CompareOptions, Options
from tests.builders import partition_of, problem_of, scored

JITTER = np.tile([0.002, -0.002], 5)


def lead(size):
    return SplitPair(0.8 + size + JITTER, np.full(10, 0.8), 1 / 9)


def decide(pair, sign=1, **compare):
    return judge({("a", "b"): pair}, sign, Options(compare=CompareOptions(**compare)))[0]


def passes(pair, sign=1, **compare):
    options = Options(compare=CompareOptions(gate="a", baseline="b", **compare))
    return gate({("a", "b"): pair}, "score", sign, options).passed


def errors(a, b, rows=100, metric="accuracy", groups=None, **layout):
    """A pair that errs on the given rows."""
    partition = partition_of(problem_of(np.arange(rows) % 2, groups=groups), **layout)
    truth = partition.problem.y_true[partition.test_rows]
    return RecordPair(
        *(
            scored(metric, partition, truth ^ np.isin(partition.test_rows, wrong))
            for wrong in (a, b)
        )
    )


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
    assert decide(lead(size), sign, **compare).verdict == verdict


def test_an_inconclusive_study_says_what_it_could_detect():
    row = decide(lead(0.001))
    assert row.detectable == approx((2.262157 + 0.883404) * row.test.standard_error)


@pytest.mark.parametrize("folds", [1, 5])
def test_identical_predictions(folds):
    row = decide(errors([1, 2], [1, 2], folds=folds))
    assert (row.verdict, row.test.difference, row.test.p) == ("identical", 0, 1)


def test_a_constant_difference_falls_back_to_the_record_test():
    pair = errors([], range(0, 100, 20), folds=5)
    assert decide(pair).test.name == "record"
    assert decide(pair).test.p > 0.05
    assert decide(pair, test="paired_t").verdict == "unavailable"


def test_a_win_that_rests_on_few_records_is_fragile():
    few = errors([], [0, 1, 20, 40, 60, 80], repeats=5, folds=5)
    assert (decide(few).verdict, decide(few).fragile) == ("a_better", False)
    churned = errors(
        range(2, 100, 5), [*range(3, 100, 5), 0, 1, 20, 40, 60, 80], repeats=5, folds=5
    )
    assert (decide(churned).verdict, decide(churned).fragile) == ("a_better", True)
    assert passes(few)
    assert not passes(churned)


@pytest.mark.parametrize(
    ("layout", "test"),
    [
        ({}, "mcnemar"),
        ({"metric": "error_rate"}, "mcnemar"),
        ({"metric": "f1"}, "bootstrap"),
        ({"metric": "f1", "rows": 20_000}, "record"),
        ({"folds": 5}, "corrected_t"),
        ({"folds": 5, "scheme": "forward"}, "record"),
        ({"groups": (np.arange(100) // 2).astype(str)}, "record"),
        ({"folds": 100, "scheme": "loo"}, "none"),
    ],
)
def test_what_auto_picks(layout, test):
    pair = errors([50], range(45), **layout)
    row = decide(pair, pair.a.metric.sign)
    assert row.test.name == test
    assert row.test.difference == approx(pair.gap)
    assert (row.verdict == "unavailable") == (test == "none")
    assert row.verdict != "b_better"


def test_holm_runs_over_the_valid_pairs():
    family = {("a", "b"): lead(0.0025), ("a", "c"): lead(0.0), ("a", "d"): "d has failed fits"}
    first, _, last = (row for row in judge(family, 1, Options()) if row.verdict)
    assert first.p_adjusted == approx(2 * first.test.p)
    assert (first.verdict, last.verdict) == ("inconclusive", "unavailable")
    assert judge(family, 1, Options(compare=CompareOptions(adjust="none")))[0].verdict == "a_better"


@pytest.mark.parametrize(
    ("pair", "sign", "margin", "passed"),
    [
        (lead(0.05), 1, None, True),
        (lead(0.05), -1, None, False),
        (lead(0.0), 1, None, False),
        (lead(-0.005), 1, 0.01, True),
        (lead(-0.009), 1, 0.01, False),
        (lead(0.005), -1, 0.01, True),
        (lead(0.05), -1, 0.01, False),
        (SplitPair(JITTER, JITTER, 1), 1, 0.01, True),
        (SplitPair(JITTER, JITTER, 1), 1, None, False),
        ("a has failed fits", 1, 0.5, False),
    ],
)
def test_gate(pair, sign, margin, passed):
    assert passes(pair, sign, margin=margin) is passed


def test_different_partitions_are_never_paired():
    with pytest.raises(HarnessError, match="different splits"):
        RecordPair(errors([], [], folds=4).a, errors([], [], folds=5).a)
