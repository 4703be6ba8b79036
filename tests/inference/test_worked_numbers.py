import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from harness import HarnessError, inference
from harness.inference.estimates import estimate
from tests.builders import partition_of, problem_of, scored

A_FOLDS, B_FOLDS = [0.62, 0.47, 0.70, 0.72, 0.69], [0.57, 0.57, 0.63, 0.53, 0.72]
A = "1111111100 1111111010 1111111100"
B = "1111001000 1110100010 1111000100"


def near(right):
    return approx(right, abs=1e-6)


def marks(text):
    return np.array(
        [[np.nan if mark == "-" else int(mark) for mark in line] for line in text.split()]
    )


@pytest.mark.parametrize(
    ("n", "right"),
    [
        (50, (0.669629, 0.887562)),
        (100, (0.711171, 0.866633)),
        (500, (0.762711, 0.832715)),
        (1000, (0.774081, 0.823623)),
    ],
)
def test_wilson(n, right):
    assert inference.wilson(0.8, n) == near(right)


def test_t_tests_of_five_folds():
    test = inference.paired_t(A_FOLDS, B_FOLDS)
    assert (test.difference, test.standard_error * 5**0.5) == near((0.036, 0.109453))
    assert (test.statistic, test.df, test.p) == near((0.735460, 4, 0.502854))
    assert inference.paired_t(A_FOLDS, B_FOLDS, alternative="greater").p == near(0.251427)
    corrected = inference.corrected_t(A_FOLDS, B_FOLDS, test_to_train=1 / 4)
    assert (corrected.statistic, corrected.p) == near((0.490307, 0.649595))


def test_critical_t():
    assert (inference.critical_t(4, sides=1), inference.critical_t(4)) == near((2.131847, 2.776445))


def test_distinct_rows_of_a_bootstrap():
    assert inference.distinct_share(100) == near(0.633968)


@pytest.mark.parametrize(
    ("text", "right"),
    [
        (A, (0.8, 10, 0.115556, 0.044444, 0.028889)),
        ("1111111000 1111111000 1111110000", (0.666667, 10, 0.2, 0.022222, 0.028889)),
        ("11-11-10-0 1-11-110-0 -11111-1-0", (0.814815, 9, 0.126200, 0.024691, 0.024996)),
    ],
)
def test_record_variance(text, right):
    found = inference.record_variance(marks(text))
    assert (found.mean, found.n, found.between, found.within, found.variance) == near(right)


def test_records_tested_once_take_the_cap():
    assert inference.record_variance([[1, 1, 1, 0]]).variance == approx(2.5 * 0.1875 / 4)


def test_record_interval_and_test():
    assert inference.record_interval(marks(A)) == near((0.393198, 0.961077))
    assert inference.record_variance(marks(A) - marks(B)).variance == near(0.030278)
    test = inference.record_test(marks(A), marks(B))
    assert (test.difference, test.statistic, test.p) == near((0.3, 1.494819, 0.134962))


@pytest.mark.parametrize(("repeats", "folds"), [(1, 1), (3, 5)])
def test_perfect_recall_is_worth_only_its_positives(repeats, folds):
    truth = np.arange(100) % 10 == 0
    partition = partition_of(problem_of(truth.astype(int)), repeats, folds)
    found = estimate(scored("recall", partition, np.tile(truth, repeats).astype(int)), 0.95)
    assert (found.value, found.low, found.high) == near((1, 0.722467, 1))


def test_b632plus_of_a_memoriser_on_noise_is_chance():
    assert inference.b632plus(0.5, 0.0, 0.5) == approx(0.5)
    assert inference.b632plus(0.1, 0.1, 0.5) == approx(0.1)
    assert inference.b632plus(0.3, 0.1, 0.5) == approx(0.1 + 0.2 * 0.632 / (1 - 0.368 * 0.5))


def test_a_constant_difference_has_no_t():
    test = inference.paired_t([0.9, 0.8, 0.7], [0.8, 0.7, 0.6])
    assert math.isnan(test.p)
    assert "undefined" in test.note
    assert inference.paired_t(A_FOLDS, A_FOLDS).p == 1


@pytest.mark.parametrize("level", [0.5, 0.9, 0.999])
def test_any_level_agrees_with_scipy(level):
    assert inference.wilson(0.3, 40, level=level) == approx(
        stats.binomtest(12, 40).proportion_ci(level, "wilson")
    )
    test = inference.paired_t(A_FOLDS, B_FOLDS, level=level)
    assert (test.low, test.high) == approx(
        stats.ttest_rel(A_FOLDS, B_FOLDS).confidence_interval(level)
    )


@pytest.mark.parametrize("side", ["two-sided", "greater", "less"])
def test_exact_wilcoxon_agrees_with_scipy_ties_included(side):
    a, b = np.random.default_rng(0).integers(6, size=(2, 9))
    every_sign = stats.PermutationMethod(n_resamples=np.inf)
    right = stats.wilcoxon(a, b, zero_method="zsplit", alternative=side, method=every_sign)
    assert inference.wilcoxon(a, b, alternative=side).p == approx(right.pvalue)


@pytest.mark.parametrize(
    "call",
    [
        lambda: inference.wilson(80, 100),
        lambda: inference.wilson(0.8, 100, level=95),
        lambda: inference.paired_t([1, 2], [1, 2, 3]),
        lambda: inference.paired_t([1, np.nan], [1, 2]),
        lambda: inference.paired_t(A_FOLDS, B_FOLDS, alternative="bigger"),
        lambda: inference.mcnemar(10, 10, 15),
        lambda: inference.five_by_two_f(A_FOLDS, B_FOLDS),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(HarnessError):
        call()
