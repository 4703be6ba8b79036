"""No verdict depends on an order, and none changes on the way through a folder."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.protocols.catalogue import PROTOCOLS
from harness.workflows.run_folder import save_run
from tests.builders import evaluate, signal
from tests.learners import Moody

N_ROWS = 48
CLASSIFIERS = {
    "guess": DummyClassifier(),
    "logistic": LogisticRegression(),
    "ridge": RidgeClassifier(),
    "stump": DecisionTreeClassifier(max_depth=1),
    "twin": LogisticRegression(),  # It ties with logistic on every metric.
}
VARIANTS = {
    "plain": {},
    "groups": {"groups": np.random.default_rng(0).permutation(N_ROWS) // 2},
    "costs": {"costs": {"fn": 4}, "metrics": ["cost", "accuracy"]},
    "tuned": {"costs": {"fn": 4}, "threshold": "cost", "metrics": ["cost", "f1"]},
    "lambda": {"metrics": [lambda y, y_pred: float(np.mean(y >= y_pred))], "rank_by": "<lambda>"},
    "settings": {"level": 0.8, "rank_by": "f1", "train_scores": False, "compare": {"margin": 0.1}},
}
SEEDS = {protocol: seed for seed, protocol in enumerate(PROTOCOLS, start=1)}


def every_protocol(*variants):
    """Give each protocol a seed of its own, and the variants in turn."""
    cases = zip(SEEDS, SEEDS.values(), cycle(variants))
    return pytest.mark.parametrize(("protocol", "seed", "variant"), list(cases))


def study(protocol, seed, classifiers, variant="plain"):
    options = {"metrics": ["accuracy", "f1", "roc_auc", "log_loss"]} | VARIANTS[variant]
    n_rows = 14 if protocol == "loo" else N_ROWS
    if "groups" in options:
        options["groups"] = np.arange(n_rows) // 2 if protocol == "loo" else options["groups"]
    if protocol == "given":
        units = options.get("groups", np.arange(n_rows))
        options["folds"] = np.where(units % 3 == 0, "test", "train")
    used = PROTOCOLS[protocol].defaults
    small = {key: value for key, value in {"folds": 3, "repeats": 3}.items() if key in used}
    X, y = signal(n_rows, seed=seed, strength=1.5)
    return evaluate(X, y, classifiers, protocol={"name": protocol, **small}, seed=seed, **options)


def findings(results):
    """Each pair's tests as seen from the first of the two in the alphabet, with the verdicts."""
    table = results.comparisons
    swapped = table.a > table.b
    table.loc[swapped, ["a", "b"]] = table.loc[swapped, ["b", "a"]].to_numpy()
    table.loc[swapped, ["low", "high"]] = -table.loc[swapped, ["high", "low"]].to_numpy()
    table.loc[swapped, "difference"] *= -1
    turned = {"a_better": "b_better", "b_better": "a_better"}
    table.loc[swapped, "verdict"] = table.verdict[swapped].replace(turned)
    # The note of a pair that has no test names only the first of the two that is to blame.
    table = table.drop(columns=["statistic", "note", "wins", "losses"], errors="ignore")
    table = table.set_index(["metric", "a", "b", "test"])
    return table.sort_index(), results.estimates.set_index(["classifier", "metric"]).sort_index()


def assert_same_findings(first, second):
    assert first.verdict == second.verdict
    assert sorted(one.code for one in first.cautions) == sorted(one.code for one in second.cautions)
    for ours, theirs in zip(findings(first), findings(second), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-9, check_like=True)


def readable_variant(protocol, variant):
    """A plain file cannot show time order, so a group in two of its folds is refused as a leak."""
    return "plain" if protocol == "forward" else variant


def outside_predictions(results):
    """A study's predictions as another tool would save them: without any metadata."""
    frame = results.predictions
    frame.attrs = {}
    return frame


@pytest.mark.parametrize(("protocol", "seed"), SEEDS.items())
def test_the_order_of_classifiers_changes_nothing(protocol, seed):
    order = np.random.default_rng(seed).permutation(list(CLASSIFIERS)).tolist()
    shuffled = {name: CLASSIFIERS[name] for name in order}
    # Reversing turns every pair around.
    reordered = dict(reversed(shuffled.items()))
    assert_same_findings(study(protocol, seed, shuffled), study(protocol, seed, reordered))


@every_protocol("plain", "groups")
def test_the_order_of_runs_changes_nothing(protocol, seed, variant):
    variant = readable_variant(protocol, variant)
    ours = study(protocol, seed, {"logistic": LogisticRegression()}, variant)
    other = study(protocol, seed, {"bayes": GaussianNB()}, variant)
    theirs = harness.score(outside_predictions(other), metrics=ours.options.metrics)
    forwards, backwards = harness.compare(ours, theirs), harness.compare(theirs, ours)
    assert_same_findings(forwards, backwards)
    # Both know the design that the study drew, as if it had fitted the two classifiers itself.
    both = study(protocol, seed, {"logistic": LogisticRegression(), "bayes": GaussianNB()}, variant)
    pd.testing.assert_frame_equal(findings(forwards)[0], findings(both)[0], atol=1e-9)


@every_protocol("groups", "plain")
def test_the_order_of_rows_changes_nothing(protocol, seed, variant):
    variant = readable_variant(protocol, variant)
    results = study(protocol, seed, {"logistic": LogisticRegression(), "nb": GaussianNB()}, variant)
    metrics = ["accuracy", "f1", "roc_auc"]
    for frame in (results.predictions, outside_predictions(results)):
        shuffled = frame.sample(frac=1, random_state=seed)
        assert_same_findings(*(harness.score(one, metrics=metrics) for one in (frame, shuffled)))


@pytest.mark.parametrize("kind", ["folds", "datasets"])
@settings(max_examples=5)
@given(seed=st.integers(0, 99))
def test_the_order_of_a_tables_rows_and_columns_changes_nothing(kind, seed):
    scores = np.random.default_rng(seed).normal([0.8, 0.78, 0.7], 0.02, (10, 3)).round(2)
    table = pd.DataFrame(scores, columns=list("abc")).assign(twin=scores[:, 0])
    shuffled = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    first, second = (harness.compare(**{kind: one}) for one in (table, shuffled))
    assert first.verdict == second.verdict
    pd.testing.assert_frame_equal(findings(first)[0], findings(second)[0], atol=1e-9)


@pytest.mark.parametrize(
    ("protocol", "variant"),
    # Each protocol meets two variants, and each variant three protocols.
    [*zip(sorted([*PROTOCOLS, *PROTOCOLS]), cycle(VARIANTS)), ("forward", "groups")],
)
def test_a_saved_study_gives_the_same_numbers_and_cautions_again(protocol, variant, tmp_path):
    classifiers = {name: CLASSIFIERS[name] for name in ("guess", "ridge")}
    classifiers |= {"uneasy": Moody("warn"), "broken": Moody("raise")}
    results = study(protocol, len(variant), classifiers, variant)
    loaded = harness.load(save_run(results, tmp_path, with_report=False).folder)
    compared, scored = harness.compare(loaded), harness.score(tmp_path / "predictions.parquet")
    for again in (loaded, compared, scored):
        assert (again.verdict, again.cautions) == (results.verdict, results.cautions)
        assert again.failures == results.failures
        for name in ("estimates", "comparisons", "folds", "classes", "thresholds"):
            pd.testing.assert_frame_equal(again.table(name), results.table(name), check_exact=True)
    for again in (loaded, compared):
        assert again.fits.equals(results.fits)
        assert again.splits.equals(results.splits)
