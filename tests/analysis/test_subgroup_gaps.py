"""Subgroups' scores and gaps, against formulas and under every sampling design."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import average_precision_score, precision_score, recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import harness
from tests.builders import codes, evaluate, signal


def predictions(n=600, seed=0, accuracies=(0.85, 0.85, 0.6)):
    """One model's predictions for three sites, at which it is right this often."""
    random = np.random.default_rng(seed)
    site, truth = random.choice(3, n, p=[0.5, 0.3, 0.2]), random.integers(2, size=n)
    is_right = random.random(n) < np.array(accuracies)[site]
    return pd.DataFrame(
        {
            "truth": truth,
            "model": np.where(is_right, truth, 1 - truth),
            "site": np.array(list("abc"))[site],
        }
    )


def score(table, metrics=("accuracy",), **options):
    return harness.score(
        table, truth="truth", prediction="model", slices=["site"], metrics=list(metrics), **options
    )


def row_of(results, subgroup, metric="accuracy"):
    table = results.slices
    return next(table[(table.subgroup == subgroup) & (table.metric == metric)].itertuples())


def standard_error(row, df):
    return (row.gap_high - row.gap_low) / 2 / stats.t.ppf(0.975, df)


def test_a_gap_on_one_test_set_is_that_of_two_independent_proportions():
    table = predictions()
    right, inside = table.truth == table.model, table.site == "c"
    results, a, b = score(table), right[inside], right[~inside]
    found = row_of(results, "c")
    wilson = stats.binomtest(int(a.sum()), len(a)).proportion_ci(method="wilson")
    assert (found.rows, found.value, found.low, found.high) == approx((len(a), a.mean(), *wilson))
    assert found.gap == approx(a.mean() - b.mean())
    error = np.sqrt(a.var(ddof=0) / len(a) + b.var(ddof=0) / len(b) + 1 / len(a) ** 2)
    assert standard_error(found, len(a) - 1) == approx(error)
    assert found.p_adjusted == approx(3 * 2 * stats.t.cdf(found.gap / error, len(a) - 1))
    assert "subgroup" in codes(results)
    assert "subgroup" not in codes(score(predictions(accuracies=[0.8] * 3)))


def test_a_weighted_gap_has_the_sandwich_variance():
    table = predictions().assign(w=np.random.default_rng(1).uniform(0.5, 3, 600))
    right, inside = table.truth == table.model, table.site == "c"
    found, means, variance = row_of(score(table, sample_weight="w"), "c"), [], 0
    for rows in (inside, ~inside):
        means.append(np.average(right[rows], weights=table.w[rows]))
        variance += (
            np.sum((table.w[rows] * (right[rows] - means[-1])) ** 2) / table.w[rows].sum() ** 2
        )
    kish = table.w[inside].sum() ** 2 / np.sum(table.w[inside] ** 2)
    assert (found.value, found.gap) == approx((means[0], means[0] - means[1]))
    assert standard_error(found, kish - 1) == approx(np.sqrt(variance + 1 / kish**2), rel=0.01)


def test_a_subgroup_keeps_its_own_prevalence_after_all_rows_are_reweighted():
    table = predictions()
    inside, share = table.site == "c", table.truth.mean()
    weights = np.where(table.truth, 0.1 / share, 0.9 / (1 - share))
    results = score(table, ["ppv", "recall"], prevalence=0.1)
    expected = precision_score(
        table.truth[inside], table.model[inside], sample_weight=weights[inside]
    )
    assert row_of(results, "c", "ppv").value == approx(expected)
    assert row_of(results, "c", "recall")[6:] == row_of(score(table, ["recall"]), "c", "recall")[6:]


def test_copies_of_a_row_in_its_group_make_a_gap_no_surer():
    table = predictions(300).assign(person=np.arange(300))
    once = row_of(score(table), "c")
    copied = row_of(score(pd.concat([table] * 4, ignore_index=True), group="person"), "c")
    assert (copied.gap, copied.gap_low) == approx((once.gap, once.gap_low), rel=0.01)


def test_a_subgroup_of_one_row_or_one_group_has_a_score_and_no_test():
    table = predictions(90)
    table.loc[0, "site"] = "alone"
    for results, name in (
        (score(table), "alone"),
        (score(table.assign(g=table.site), group="g"), "c"),
    ):
        found = row_of(results, name)
        assert not np.isnan([found.value, found.gap]).any()
        assert np.isnan([found.low, found.gap_low, found.p_adjusted]).all()


def test_runs_that_differ_in_a_subgroup_widen_its_gap():
    table = predictions(900, accuracies=[0.9] * 3)
    inside = table.site == "c"
    flipped = table.model.where(~inside, 1 - table.model)

    def gap(*runs):
        long = pd.concat(
            [table.assign(model=run, seed=i, row=table.index) for i, run in enumerate(runs)]
        )
        return row_of(score(long, seed_column="seed", row="row"), "c")

    steady, unsteady = gap(flipped, flipped, flipped), gap(table.model, flipped, flipped)
    assert steady.p_adjusted < 0.001
    assert unsteady.gap < -0.4
    assert unsteady.p_adjusted > 0.05


def own_recall(y_true, y_pred):
    return y_pred[y_true == 1].mean()


def test_a_users_metric_has_about_the_gap_of_the_built_in_one():
    results = score(predictions(), ["recall", own_recall])
    built_in, own = row_of(results, "c", "recall"), row_of(results, "c", "own_recall")
    assert own.gap == approx(built_in.gap)
    assert own.gap_high - own.gap_low == approx(built_in.gap_high - built_in.gap_low, rel=0.15)


@pytest.mark.parametrize("metric", ["recall", own_recall, "balanced_accuracy", "kappa", "f1_macro"])
def test_one_missed_positive_does_not_show_a_subgroup_to_be_worse(metric):
    table = predictions(accuracies=[0.85] * 3)
    table.loc[table.site == "c", ["truth", "model"]] = 0
    table.loc[(table.site == "c").idxmax(), "truth"] = 1
    results = score(table, [metric], rank_by=getattr(metric, "__name__", metric))
    assert "subgroup" not in codes(results)


@pytest.mark.parametrize(
    "protocol", ["repeated_kfold", "kfold", "holdout", "subsampling", "bootstrap", "forward", "loo"]
)
def test_every_protocol_finds_a_subgroup_whose_labels_are_reversed(protocol):
    X, y = signal(160, strength=2.5)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        site=np.where(np.arange(160) % 4, "old", "new")
    )
    y = np.where(frame.site == "new", 1 - y, y)
    more = {"time": np.arange(160)} if protocol == "forward" else {}
    results = evaluate(
        frame,
        y,
        {"bayes": GaussianNB()},
        protocol=protocol,
        dataset={"drop": ["site"]},
        slices=["site"],
        metrics=["accuracy", "recall", "roc_auc"],
        **more,
    )
    new, old = row_of(results, "new"), row_of(results, "old")
    assert "subgroup" in codes(results)
    assert (new.gap, new.gap_low, new.gap_high) == approx((-old.gap, -old.gap_high, -old.gap_low))
    assert new.gap_low <= new.value - old.value < new.gap_high < 0
    if protocol in ("kfold", "holdout"):
        own = results.predictions[lambda table: table.row % 4 == 0]
        own = own.astype({"truth": int, "prediction": int})
        areas = [
            roc_auc_score(one.truth, one.score_1)
            for _, one in own.groupby("fold")
            if one.truth.nunique() > 1
        ]
        assert row_of(results, "new", "roc_auc").value == approx(np.mean(areas))
        assert row_of(results, "new", "recall").value == approx(
            recall_score(own.truth, own.prediction)
        )


def test_average_precision_in_a_subgroup_pools_the_folds():
    X, y = signal(600)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.where(np.arange(600) % 12, "a", "b"))
    results = evaluate(
        frame,
        y,
        {"m": GaussianNB()},
        protocol="kfold",
        slices=["site"],
        metrics=["average_precision"],
    )
    table = results.predictions.astype({"truth": int})
    inside, outside = (
        average_precision_score(own.truth, own.score_1)
        for own in (table[table.row % 12 == 0], table[table.row % 12 > 0])
    )
    found = row_of(results, "b", "average_precision")
    assert (found.value, found.gap) == approx((inside, inside - outside))


def test_rows_of_weight_0_do_not_count_towards_a_subgroups_size():
    table = predictions(accuracies=[0.85] * 3)
    table["w"] = np.where((table.site == "c") & (table.index % 10 > 0), 0, 1)
    results = score(table, ["accuracy"], sample_weight="w")
    assert row_of(results, "c").rows == table.w[table.site == "c"].sum()


def test_a_subgroup_without_a_costly_miss_may_still_have_one():
    table = predictions(accuracies=[0.85] * 3).assign(amount=1.0)
    table.loc[((table.site == "a") & (table.truth > table.model)).idxmax(), "amount"] = 500
    found = row_of(score(table, ["cost"], costs={"fn": "amount"}, rank_by="cost"), "c", "cost")
    assert found.high > found.value + 500 / found.rows
