"""The variance under repeated resampling, against worked values and a plain version of the rule."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import softmax
from sklearn import metrics as reference
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.benchmark import ClassifierInfo, ClassifierResult
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import Pair, prepare_scores
from harness.inference.paired_tests import run_test
from harness.inference.repeated_variance import VarianceTerms
from harness.metrics.catalogue import catalogue
from harness.partition import Partition, Split
from harness.predictions import Predictions
from tests.builders import deciding, evaluate, problem_of, signal, value

COSTS = np.array([[0, 1, 2], [4, 0, 1], [6, 2, 0.0]])


class Study:
    """Repeated folds, given as a table of each row's fold by repeat. -1 leaves a row untested."""

    def __init__(self, y, folds, **problem):
        self.y, self.folds = np.array(y), np.array(folds)
        self.n_classes = self.y.max() + 1
        splits = [
            Split(repeat=r, fold=k, test=np.flatnonzero(own == k), train_size=np.sum(own != k))
            for r, own in enumerate(self.folds)
            for k in range(own.max() + 1)
        ]
        self.partition = Partition(
            problem=problem_of(self.y, self.n_classes, **problem),
            protocol="given",
            description="",
            scheme="folds" if self.folds.min() == 0 else "resampled",
            splits=tuple(splits),
        )
        self.design = SamplingDesign(self.partition, 0)
        repeats = np.concatenate([np.full(len(split.test), split.repeat) for split in splits])
        self.entries = repeats, self.partition.test_rows

    def score(self, metric, p, decided=None, probabilistic=True):
        """Score probabilities and decisions that are given by repeat and row."""
        decided = p.argmax(axis=2) if decided is None else decided
        predictions = Predictions(
            partition=self.partition,
            y_pred=decided[self.entries],
            y_score=p[self.entries],
            probabilistic=probabilistic,
        )
        result = ClassifierResult(info=ClassifierInfo(name="a"), predictions=predictions)
        if isinstance(metric, str):
            metric = catalogue(self.partition.problem)[metric]
        return prepare_scores(result, self.design)(metric)

    def table(self, by_entry):
        table = np.full(self.folds.shape, np.nan)
        table[self.entries] = by_entry
        return table


def random_study(seed, shares=(0.7, 0.3), n=48, group_size=1, **problem):
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), n, p=shares)
    n_units = n // group_size
    folds = [random.permutation(np.arange(n_units) % 4).repeat(group_size) for _ in range(3)]
    if group_size > 1:
        problem["groups"] = np.arange(n_units).repeat(group_size).astype(str)
    return Study(y, folds, **problem), random


def random_probabilities(study, random):
    """Draw probabilities in which each fit favours some classes as a whole."""
    by_fit = random.normal(size=(len(study.folds), study.folds.max() + 1, study.n_classes))
    logits = np.eye(study.n_classes)[study.y] + random.normal(size=(len(study.y), study.n_classes))
    return softmax(logits + np.array(list(map(np.take, by_fit, study.folds, [0] * 3))), axis=2)


def plain_parts(study, x, p, decide, formula, is_area=False):
    """Return x, t, h, x as F reads it, a and g from tables by repeat and row, with no shortcut."""
    y, classes, n = study.y, range(study.n_classes), len(study.y)
    x = x - x.mean()
    e, d = x - x.mean(axis=0), np.eye(study.n_classes)[decide(p)]
    d = (d - d.mean(axis=0)).reshape(e.size, -1)
    t = (d @ np.linalg.lstsq(d, e.ravel(), rcond=1e-9)[0]).reshape(e.shape)
    a, g = np.array([x[:, y == c].mean() for c in classes]), np.zeros(study.n_classes)
    for c in classes if formula else ():
        size = np.sum(y == c)
        step = min(1, 2 * np.sqrt(1 / size + 1 / (n - size)))
        raised, lowered = (
            formula(np.tile(y, len(x)), decide(p * np.exp(z * np.eye(len(g))[c])).ravel())
            for z in (step, -step)
        )
        g[c] = (raised - lowered) / (2 * step * size / n)
    h = np.broadcast_to(x.mean(axis=0) - a[y], x.shape)
    return x, t, h, with_plain_areas(study, x, p) if is_area else x, a, g - g[y].mean()


def with_plain_areas(study, x, p):
    """Give each fold's rows the mean that scikit-learn's ROC AUC of that fold calls for."""
    folds = [(r, own == k) for r, own in enumerate(study.folds) for k in range(4)]
    areas = [reference.roc_auc_score(study.y[rows], p[r, rows, 1]) for r, rows in folds]
    x = x.copy()
    for (r, rows), area in zip(folds, areas, strict=True):
        x[r, rows] += area - np.mean(areas) - x[r, rows].mean()
    return x


def plain_terms(study, parts, group_size, has_easy_rows):
    *tables, a, g = parts
    x, t, h, y = (one.reshape(len(one), -1, group_size).mean(axis=2) for one in tables)
    folds, e, (n_repeats, n) = study.folds[:, ::group_size], x - x.mean(axis=0), x.shape

    def q(u, v):
        means = [
            np.mean([u[r, i] * v[r, j] for i, j in permutations(np.flatnonzero(own == k), 2)])
            for r, own in enumerate(folds)
            for k in range(4)
        ]
        return n * sum(means) / ((n_repeats - 1) * 4)

    between, within = x.mean(axis=0).var(), x.var(axis=0).mean()
    c, shared = max(0, -q(h, e)), y - y.mean(axis=0)
    return (
        n,
        between,
        min(1.5 * between, 4 * within),
        6 * q(t, t),
        2 * c + c**2 / between if has_easy_rows else 0,
        3 * q(shared, shared) - 16 * within,
        max(0, np.subtract(*(v[study.y].reshape(n, -1).mean(axis=1).var() for v in (a + g, a)))),
    )


def most_probable(p):
    return p.argmax(axis=2)


def cheapest(p):
    return (p @ COSTS).argmin(axis=2)


def macro_f1(y_true, y_pred):
    return reference.f1_score(y_true, y_pred, average="macro")


@pytest.mark.parametrize("group_size", [1, 3])
@pytest.mark.parametrize(
    ("metric", "shares", "decide", "formula"),
    [
        ("accuracy", (0.7, 0.3), most_probable, None),
        ("accuracy", (0.4, 0.3, 0.3), cheapest, reference.accuracy_score),
        ("f1", (0.7, 0.3), most_probable, reference.f1_score),
        ("f1", (0.4, 0.3, 0.3), most_probable, macro_f1),
        ("mcc", (0.4, 0.3, 0.3), cheapest, reference.matthews_corrcoef),
        ("cost", (0.4, 0.3, 0.3), cheapest, lambda y_true, y_pred: COSTS[y_true, y_pred].mean()),
        ("log_loss", (0.4, 0.3, 0.3), most_probable, None),
        ("roc_auc", (0.7, 0.3), most_probable, None),
    ],
)
def test_terms_match_the_plain_rule(metric, shares, decide, formula, group_size):
    costs = COSTS if decide is cheapest else None
    study, random = random_study(1, shares, group_size=group_size, costs=costs)
    probabilities = [random_probabilities(study, random) for _ in range(2)]
    a, b = (study.score(metric, p, decide(p)) for p in probabilities)
    first, second = (
        plain_parts(study, study.table(own.influence), p, decide, formula, metric == "roc_auc")
        for own, p in zip((a, b), probabilities, strict=True)
    )
    difference = [u - v for u, v in zip(first, second, strict=True)]
    easy_rows = metric == "log_loss" or (group_size > 1 and metric != "roc_auc")
    for found, parts in [(a.terms(), first), (a.terms(minus=b), difference)]:
        expected = plain_terms(study, parts, group_size, easy_rows)
        assert tuple(vars(found).values()) == approx(expected, abs=1e-9)


def test_the_worked_example_of_f1():
    """Five positives and five negatives in 3 x 5 folds, with F1's derivative as the influence."""
    study = Study([1] * 5 + [0] * 5, [[*range(5), *(np.arange(5) + r) % 5] for r in range(3)])
    tenths = ["9866211641", "9846211441", "9864211441"]
    positive = np.array([list(map(int, row)) for row in tenths]) / 10
    f1 = catalogue(study.partition.problem)["f1"]

    def derivative(inputs):
        y, d = inputs.y_true, inputs.y_pred
        return (2 * y * d - f1.value(inputs) * (y + d)) / np.mean(y + d)

    found = study.score(replace(f1, influence=derivative), np.dstack([1 - positive, positive]))
    terms, within, together = found.terms(), 0.107139, 0.188291
    assert (f1.value(found.inputs), terms.between) == approx((0.769231, 0.144953), abs=1e-6)
    assert terms.instability == approx(min(1.5 * 0.144953, 4 * within), abs=2e-6)
    assert (terms.decisions, terms.class_shares) == approx((2 * together, 0.042730), abs=2e-6)
    assert found.variance() == approx(0.056427, abs=1e-6)


def test_the_largest_of_the_four_training_terms_counts():
    for training in permutations([0.04, 0.06, 0.0, -0.01]):
        assert VarianceTerms(200, 0.10, *training, 0.004).variance == approx(0.00082)


def test_the_test_and_its_interval_use_the_rarest_class():
    study, random = random_study(2)
    a, b = (study.score("f1", random_probabilities(study, random)) for _ in range(2))
    test = run_test(Pair(a, b), "auto", 0.95, "two-sided")
    expected = stats.t(2 * study.y.sum() - 1, a.value - b.value, np.sqrt(a.variance(b) + 48**-2))
    assert (test.low, test.high) == approx(expected.interval(0.95))
    assert test.p == approx(2 * min(expected.cdf(0), expected.sf(0)))


def test_a_tiny_third_class_limits_only_the_metrics_that_rest_on_it():
    random = np.random.default_rng(0)
    y = np.array([2, 2] + [0, 1] * 200)
    study = Study(y, [random.permutation(np.arange(len(y)) % 4) for _ in range(3)])
    first, second = (random_probabilities(study, random) for _ in range(2))
    first[:, :2], second[:, :2] = [0.1, 0.1, 0.8], [0.8, 0.1, 0.1]
    second[:, 0] = first[:, 0]

    def df(metric):
        return Pair(study.score(metric, first), study.score(metric, second)).df

    assert df("accuracy") > 300
    assert df("balanced_accuracy") == 3


def test_a_threshold_is_recognised_from_the_predictions():
    study, random = random_study(3, n=400)
    p = random_probabilities(study, random)

    def decide(p):
        return (p[..., 1] / p.sum(axis=2) >= 0.2).astype(int)

    found = study.score("f1", p, decide(p))
    *_, slopes = plain_parts(study, study.table(found.influence), p, decide, reference.f1_score)
    assert found.shifts.slopes(found.metric) == approx(slopes, rel=0.05)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_a_threshold_does_not_change_the_variance_of_a_metric_of_scores(metric):
    study, random = random_study(4)
    p = random_probabilities(study, random)
    moved = study.score(metric, p, (p[..., 1] >= 0.2).astype(int))
    assert moved.terms() == study.score(metric, p).terms()


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.4, 0.3, 0.3)])
def test_without_probabilities_a_threshold_sensitive_metric_gets_the_allowance(shares):
    study, random = random_study(5, shares)
    p = random_probabilities(study, random)
    unrelated = random.integers(len(shares), size=study.folds.shape)
    for settings in ({"probabilistic": False}, {"decided": unrelated}):
        f1 = study.score("f1", p, **settings)
        for terms in (f1.terms(), study.score("f1", p).terms(minus=f1)):
            assert terms.class_shares == approx(1.5 * terms.between)
        assert study.score("accuracy", p, **settings).terms().class_shares == 0


def test_decisions_that_never_change_add_nothing():
    study, random = random_study(6)
    p = np.broadcast_to(random_probabilities(study, random)[0], (3, 48, 2))
    terms = study.score("accuracy", p).terms()
    assert (terms.instability, terms.decisions) == approx((0, 0), abs=1e-20)


def test_the_order_of_the_two_and_of_the_classes_changes_nothing():
    study, random = random_study(7, (0.4, 0.3, 0.3))
    first, second = (random_probabilities(study, random) for _ in range(2))
    renamed = Study(2 - study.y, study.folds)
    for metric in ("f1", "log_loss", "roc_auc"):
        expected = study.score(metric, first).variance(study.score(metric, second))
        a, b = (renamed.score(metric, p[..., ::-1]) for p in (second, first))
        assert a.variance(b) == approx(expected)


def test_rows_that_are_tested_unequally_often():
    random = np.random.default_rng(8)
    study = Study(random.integers(2, size=60), np.where(random.random((3, 60)) < 0.5, 0, -1))
    found = study.score("accuracy", random_probabilities(study, random))
    x = study.table(found.influence)
    n_tests = np.sum(~np.isnan(x), axis=0)
    between = np.nanmean(x[:, n_tests > 0], axis=0).var()
    within = np.nanvar(x[:, n_tests > 1], axis=0).mean()
    terms = found.terms()
    assert (terms.n, terms.between) == approx((np.sum(n_tests > 0), between))
    assert terms.instability == approx(min(1.5 * between, 4 * within))


def test_repeats_of_the_same_folds_count_as_one():
    study, random = random_study(9)
    p = random_probabilities(study, random)[:1]
    once, thrice = (Study(study.y, study.folds[[0] * n]) for n in (1, 3))
    for metric in ("accuracy", "f1", "log_loss"):
        expected = once.score(metric, p).variance()
        assert thrice.score(metric, p[[0, 0, 0]]).variance() == approx(expected, rel=0.02)


def test_groups_of_independent_rows_leave_the_variance_about_the_same():
    X, y = signal(1000, strength=0.5)
    plain, grouped = (
        value(
            evaluate(X, y, {"nb": GaussianNB()}, metrics=["recall"], groups=groups), "nb", "recall"
        )
        for groups in (None, np.arange(1000) % 50)
    )
    assert grouped.high - grouped.low == approx(plain.high - plain.low, rel=0.3)


def test_a_good_learner_beats_the_majority_on_f1_when_the_classes_are_nearly_even():
    y = (np.arange(200) < 110).astype(int)
    X = np.random.default_rng(0).normal(size=(200, 2)) + 3 * y[:, None]
    results = evaluate(X, y, {"nb": GaussianNB(), "majority": DummyClassifier()}, positive=1)
    assert deciding(results, "f1").verdict == "a_better"


@pytest.mark.parametrize("protocol", ["subsampling", "bootstrap"])
def test_a_file_that_lacks_training_sizes_gives_the_study_s_figures(protocol, tmp_path):
    classifiers = {"stump": DecisionTreeClassifier(max_depth=1), "lr": LogisticRegression(C=0.01)}
    study = evaluate(*signal(60), classifiers, protocol=protocol, metrics=["f1", "log_loss"])
    study.predictions.to_csv(tmp_path / "predictions.csv", index=False)
    scored = harness.score(tmp_path / "predictions.csv", metrics=["f1", "log_loss"])
    for metric in ("f1", "log_loss"):
        assert deciding(scored, metric).high == approx(deciding(study, metric).high)


def test_the_interval_of_a_difference_stays_within_what_is_possible():
    study = Study([1, 1] + [0] * 10, [np.arange(12) % 2, np.arange(12) // 3 % 2])
    random = np.random.default_rng(0)
    a, b = (study.score("recall", random_probabilities(study, random)) for _ in range(2))
    test = run_test(Pair(a, b), "auto", 0.999, "two-sided")
    assert (test.low, test.high) == (-1, 1)
