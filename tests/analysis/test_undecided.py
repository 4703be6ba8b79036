"""What a verdict of "can't tell" says, and the rows that it asks for."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import harness
from tests.builders import deciding, evaluate, signal

Z_POWER = stats.norm.ppf(0.8)


def answers(wrong, n=400, **columns):
    """Return predictions of alternating labels that are wrong on these rows."""
    truth = np.arange(n) % 2
    prediction = truth ^ np.isin(np.arange(n), wrong)
    return pd.DataFrame({"row": np.arange(n), "truth": truth, "prediction": prediction, **columns})


def score(only_a, only_b, n=400, more=None, columns=None, **compare):
    """Compare two classifiers, given how many rows only a and only b get right."""
    wrong = {"a": range(only_a, only_a + only_b), "b": range(only_a)} | (more or {})
    given = {name: answers(rows, n, **columns or {}) for name, rows in wrong.items()}
    return harness.score(given, metrics=["accuracy"], compare=compare)


def assert_rounded_up(rows, exact):
    assert exact <= rows < 1.1 * exact + 1
    assert len(f"{rows:.0f}".rstrip("0")) <= 2


def test_the_rows_follow_from_the_detectable_gap_and_are_saved(tmp_path):
    results = score(30, 20)
    row = deciding(results)
    assert_rounded_up(row.rows_needed, 400 * (row.detectable / 0.025) ** 2)
    sentence = f"About {row.rows_needed:,.0f} test rows would settle it, if the gap stays."
    assert results.verdict.endswith(f"could be chance. {sentence}")
    (loaded,) = harness.load(harness.save(results, tmp_path).folder).leaderboards
    assert loaded.standing("b", "a").rows_needed == row.rows_needed


def test_an_older_folder_has_no_figure():
    older = harness.load(Path(__file__).parents[1] / "promises/format_1").comparisons
    assert len(older) > 0
    assert older.rows_needed.isna().all()


@pytest.mark.parametrize(("only_a", "only_b"), [(30, 20), (12, 5), (5, 0), (60, 45)])
def test_those_rows_give_the_exact_test_about_the_promised_power(only_a, only_b):
    rows = int(deciding(score(only_a, only_b)).rows_needed)
    shares = np.array([only_a, only_b, 400 - only_a - only_b]) / 400
    a, b, _ = np.random.default_rng(0).multinomial(rows, shares, size=4000).T
    assert 0.76 < np.mean(2 * stats.binom.cdf(b, a + b, 0.5) < 0.05) < 0.97


def test_only_an_inconclusive_deciding_row_has_a_figure():
    table = score(60, 10, columns={"fold": np.arange(400) % 5}).comparisons
    assert table.verdict.tolist() == ["a_better", "", ""]
    assert table.rows_needed.isna().all()


@pytest.mark.parametrize(("only_a", "has_figure"), [(50, False), (51, True)])
def test_a_tiny_gap_gets_no_promise_and_no_claim_of_equality(only_a, has_figure):
    results = score(only_a, 50)
    rows = deciding(results).rows_needed
    assert rows > 100 * 400 if has_figure else math.isnan(rows)
    assert "No practical number of test rows would settle so small a gap" in results.verdict
    assert "does not make the two equal" in results.verdict
    assert f"to {100 * deciding(results).high:+.1f})" in results.verdict


def test_a_margin_larger_than_the_gap_takes_its_place():
    results = score(50, 50, margin=0.02)
    row = deciding(results)
    assert_rounded_up(row.rows_needed, 400 * (row.detectable / 0.02) ** 2)
    assert "would tell a gap as large as the margin from none" in results.verdict
    assert score(30, 20, margin=0.01).verdict == score(30, 20).verdict


def test_a_margin_that_is_detectable_already_still_asks_for_more_rows():
    row = deciding(score(30, 20, margin=0.055))
    assert (row.verdict, row.detectable < 0.055) == ("inconclusive", True)
    error = row.detectable / (1.959964 + Z_POWER)
    assert_rounded_up(row.rows_needed, 400 * (2 * 1.959964 * error / 0.055) ** 2)


def test_the_rows_allow_for_holms_adjustment():
    copies = {f"copy{index}": range(index, 31 + index) for index in range(5)}
    results = score(30, 14, more=copies, baseline="b")
    row = deciding(results)
    assert row.p < 0.05 <= row.p_adjusted == approx(6 * row.p)
    error = row.detectable / (1.959964 + Z_POWER)
    critical = stats.norm.isf(0.025 / 6)
    assert_rounded_up(row.rows_needed, 400 * ((critical + Z_POWER) * error / 0.04) ** 2)
    assert "given how many pairs were tested. About" in results.verdict


def test_a_one_sided_test_needs_fewer_rows_and_none_help_on_the_other_side():
    two_sided, better, worse = (
        score(30, 20, alternative=side) for side in ("two-sided", "better", "worse")
    )
    assert 400 < deciding(better).rows_needed < deciding(two_sided).rows_needed
    assert math.isnan(deciding(worse).rows_needed)
    assert worse.verdict.endswith("asks only whether b is the better, and finds no sign of it.")


def test_a_verdict_that_its_interval_seems_to_contradict_says_why():
    for compare, words in [
        ({"alternative": "better"}, "beats b by a one-sided test."),
        ({"alpha": 0.1}, "beats b at alpha = 0.1."),
        ({"alternative": "better", "baseline": "b"}, "Better than b by a one-sided test: a."),
    ]:
        results = score(30, 17, **compare)
        assert deciding(results).low < 0
        assert words in results.verdict
    strict = score(30, 14, alpha=0.01)
    assert deciding(strict).low > 0
    assert "could be chance, by the mcnemar test at alpha = 0.01." in strict.verdict


def test_a_clear_loser_is_not_called_alike_by_a_one_sided_test():
    results = score(30, 5, more={"c": range(200)}, baseline="b", alternative="better")
    assert results.verdict.endswith(
        "Not shown to be better than b, which is all that the test asks: c."
    )


def test_against_a_baseline_the_first_undecided_classifier_gets_the_figure():
    more = {"c": range(12, 36), "d": range(12, 44)}
    results = score(30, 0, more=more, baseline="b")
    rows = results.leaderboards[0].standing("c", "b").rows_needed
    assert f"from b: c and d. For c, about {rows:,.0f} test rows would" in results.verdict


def test_the_promised_groups_make_the_gap_detectable():
    """Copies of four groups stand for a larger study with the same gap and the same spread."""

    def study(copies):
        n, starts = 400 * copies, 400 * np.arange(copies)[:, None]
        wrong = {"a": starts + np.arange(30, 45), "b": starts + np.arange(30)}
        site = np.tile(np.arange(400) // 7 % 4, copies)
        site = site + 4 * (np.arange(n) // 400)
        given = {name: answers(rows.ravel(), n, site=site) for name, rows in wrong.items()}
        return harness.score(given, metrics=["accuracy"], group="site")

    small = study(1)
    assert "rows, in more groups of the same size, would settle it" in small.verdict
    large = deciding(study(round(deciding(small).rows_needed / 400)))
    assert large.statistic == approx(stats.t.ppf([0.975, 0.8], large.df).sum(), rel=0.12)


def compare_folds(gap, **compare):
    scores = pd.DataFrame({"a": 0.8 + gap + np.array([-2, -1, 0, 1, 2]) / 100, "b": 0.8})
    return harness.compare(folds=scores, compare=compare)


def test_fold_scores_have_no_rows_but_may_gain_from_repeats():
    near, far = compare_folds(0.025), compare_folds(0.01)
    assert math.isnan(deciding(near, "score").rows_needed)
    assert near.verdict.endswith("More repeats might settle it on these rows.")
    assert "could have detected a gap of about" in far.verdict
    assert "repeats" not in far.verdict


def test_nothing_is_promised_on_the_plain_t_test():
    results = score(30, 20, columns={"fold": np.arange(400) // 10 % 5}, test="paired_t")
    assert "could have detected" in results.verdict
    assert "settle" not in results.verdict
    assert "repeats" not in compare_folds(0.018, test="paired_t").verdict


@pytest.mark.parametrize("repeats", [1, 2])
def test_repeats_are_suggested_for_a_near_miss_of_a_single_repeat(repeats):
    suggested = {}
    for only_a in range(22, 64, 2):
        given = {
            name: pd.concat(
                answers(wrong, repeat=repeat, fold=(np.arange(400) + repeat) // 2 % 5)
                for repeat in range(repeats)
            )
            for name, wrong in (("a", range(only_a, only_a + 20)), ("b", range(only_a)))
        }
        results = harness.score(given, metrics=["accuracy"])
        suggested[deciding(results).p] = "More repeats" in results.verdict
    assert any(suggested.values()) == (repeats == 1)
    assert all(0.05 <= p < 0.2 for p, is_said in suggested.items() if is_said)


def test_a_holdout_counts_all_rows_and_suggests_testing_them_for_a_near_miss():
    two, suggested = {"nb": GaussianNB(), "majority": DummyClassifier()}, {}
    for seed in range(8):
        data = signal(150, strength=0.45, seed=seed)
        results = evaluate(*data, two, protocol="holdout", metrics=["accuracy"])
        row = deciding(results)
        suggested[row.p] = "protocol=repeated_kfold" in results.verdict
        if row.verdict == "inconclusive" and row.difference:
            assert_rounded_up(row.rows_needed, 150 * (row.detectable / row.difference) ** 2)
            assert "test rows" not in results.verdict
    assert any(suggested.values())
    assert all(0.05 <= p < 0.35 for p, is_said in suggested.items() if is_said)


def score_runs(wrong_a, wrong_b, n):
    runs = [
        answers(rows, n, model=name, seed=seed)
        for name, wrong in (("a", wrong_a), ("b", wrong_b))
        for seed, rows in enumerate(wrong)
    ]
    return harness.score(pd.concat(runs), seed_column="seed", metrics=["accuracy"])


def test_more_test_rows_shrink_only_their_own_part_of_the_variance():
    results = score_runs([range(40, 60 + k) for k in (0, 2, 4)], [range(34)] * 3, 400)
    row = deciding(results)
    error = (row.high - row.low) / 2 / stats.t.ppf(0.975, row.df)
    runs = np.var([0, 2 / 400, 4 / 400], ddof=1) / 3
    rows = error**2 - runs
    at_least = 400 * rows / ((row.difference / (1.959964 + Z_POWER)) ** 2 - runs)
    assert at_least <= row.rows_needed < 1.15 * at_least
    assert results.verdict.endswith("test rows would settle it, if the gap stays.")


@pytest.mark.parametrize(
    ("n_wrong", "ending"),
    [
        (300, "More seeds might settle it on these test rows."),
        (230, "It would take both more seeds and more test rows to settle it."),
    ],
)
def test_seeds_that_vary_widely_are_not_settled_by_rows(n_wrong, ending):
    results = score_runs([range(k) for k in (130, 200, 270)], [range(n_wrong)] * 3, 4000)
    assert math.isnan(deciding(results).rows_needed)
    assert results.verdict.endswith(f"could be chance. {ending}")


def test_a_gate_that_passes_without_a_win_says_why():
    results = score(21, 10, gate="a", baseline="b")
    assert deciding(results).verdict == "inconclusive"
    assert results.gate.passed
    assert results.gate.reason.endswith("two-sided test needs stronger evidence")
    assert "two-sided" not in score(30, 10, gate="a", baseline="b").gate.reason
