"""Against the output of R's pROC, Weka, statsmodels, mlxtend and baycomp."""

import pandas as pd
import pytest
from pytest import approx

import harness
from harness import inference
from tests.builders import deciding, value


@pytest.fixture
def reference(shared):
    return shared / "reference"


def test_wilson(expected):
    for case in expected["proportion_intervals"]["cases"]:
        assert inference.wilson(case["k"] / case["n"], case["n"]) == approx(case["wilson"])


def test_mcnemar(expected):
    for case in expected["mcnemar"]["cases"]:
        (both, only_a), (only_b, neither) = case["table"]
        test = inference.mcnemar(only_a, only_b, both + only_a + only_b + neither)
        assert test.p == approx(case["exact_p"]["statsmodels"])


@pytest.mark.parametrize(("test", "key"), [("five_by_two_t", "t"), ("five_by_two_f", "F")])
def test_five_by_two(reference, expected, test, key):
    right = expected["five_by_two"]
    shuffled = pd.read_csv(reference / right["input"]).sample(frac=1, random_state=0)
    row = deciding(harness.compare(folds=shuffled, compare={"test": test}), "score")
    assert (row.statistic, row.p) == approx((right[key], right[f"{key}_p"]))


def test_corrected_naive_and_bayesian_t(reference, expected):
    path = reference / expected["correlated_t"]["input"]
    table = harness.compare(folds=path, compare={"test": "bayes", "margin": 0.01}).comparisons
    for pair, right in expected["correlated_t"]["pairs"].items():
        corrected, naive, *_ = table[table.a + "_minus_" + table.b == pair].itertuples()
        assert (corrected.statistic, corrected.p, corrected.p_adjusted, corrected.df) == approx(
            (right["corrected_t"], right["corrected_p"], right["corrected_p_holm"], right["df"])
        )
        assert (corrected.low, corrected.high) == approx(right["corrected_ci95"])
        assert (naive.statistic, naive.p) == approx((right["naive_t"], right["naive_p"]))
        posterior = (corrected.p_a_better, corrected.p_within_margin, corrected.p_b_better)
        assert posterior == approx(tuple(right["bayes_rope_001"].values()))
    assert inference.bayes([0.5, 0.7], [0.5, 0.7], test_to_train=1, margin=0.01) == (0, 1, 0)


@pytest.mark.parametrize(
    ("key", "metric"), [("from_auc", "roc_auc"), ("from_published_ranks", "error_rate")]
)
def test_friedman(reference, expected, key, metric):
    right = expected["friedman"][key]
    (ranking,) = harness.compare(datasets=reference / right["input"], rank_by=metric).rankings
    found = ranking.friedman
    assert ranking.mean_ranks == approx(right["mean_ranks"])
    assert (found.chi2, found.p, found.f, found.f_p) == approx(
        tuple(right["formula_no_tie_correction"].values())
    )
    assert (found.chi2_ties, found.p_ties) == approx(right["scipy_tie_corrected"])
    assert found.critical_difference == approx(
        expected["friedman"]["nemenyi_cd"]["0.05"]["scipy_studentized_range"]
    )


def test_wilcoxon_statistic(reference, expected):
    scores = pd.read_csv(reference / "stats/demsar2006_auc.csv")
    test = inference.wilcoxon(scores["C4.5+m"], scores["C4.5"])
    statistic, approximate_p = expected["friedman"]["wilcoxon_C4.5+m_vs_C4.5"]["zsplit"]
    assert test.statistic == statistic
    assert test.p == approx(approximate_p, abs=0.005)  # Ours is exact.


@pytest.mark.parametrize("level", [95, 90])
def test_delong(reference, expected, level):
    right = expected["delong"]
    results = harness.score(
        reference / right["input"],
        truth="outcome",
        score=list(right["auc"]),
        positive="Poor",
        level=level / 100,
    )
    assert results.leaderboards[0].rank_by == "roc_auc"
    for name, area in right["auc"].items():
        found = value(results, name, "roc_auc")
        assert (found.value, found.low, found.high) == approx((area["auc"], *area[f"ci{level}"]))
    table = results.comparisons.query("metric == 'roc_auc'")
    for pair, test in right["paired_delong"].items():
        (row,) = table[table.a + "_minus_" + table.b == pair].itertuples()
        assert (row.test, row.statistic, row.p) == (
            "delong",
            approx(test["z"]),
            approx(test["p_two_sided"]),
        )
        assert level != 95 or (row.low, row.high) == approx(test["diff_ci95"])


@pytest.mark.parametrize("data", ["credit-g", "glass"])
def test_weka(reference, expected, data):
    runs = {name: run for name, run in expected["weka"]["runs"].items() if name.startswith(data)}
    same = {
        "accuracy": "accuracy",
        "kappa": "kappa",
        "f1_weighted": "weighted_f1",
        "f1_macro": "macro_f1",
    }
    results = harness.score(
        [reference / run["input"] for run in runs.values()],
        truth="actual",
        prediction="predicted",
        score_prefix="p_",
        row="row",
        fold="fold",
        metrics=list(same),
        compare={"test": "mcnemar"},
    )
    for name, run in runs.items():
        assert {ours: value(results, name, ours).value for ours in same} == approx(
            {ours: run[theirs] for ours, theirs in same.items()}
        )
        recalls = results.classes.query("classifier == @name and metric == 'recall'").dropna(
            subset="value"
        )
        right = {
            label: one["recall"]
            for label, one in run["per_class"].items()
            if one["recall"] is not None
        }
        assert dict(zip(recalls["class"], recalls.value, strict=True)) == approx(right)
    if data == "credit-g":
        assert deciding(results).p == approx(
            expected["mcnemar"]["credit-g_J48_vs_NaiveBayes"]["exact_p"]["statsmodels"]
        )
