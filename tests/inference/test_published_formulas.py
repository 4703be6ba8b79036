"""The published methods against R's mlr3inferr, and against plain loops over scikit-learn."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import harness
from harness.inference.auxiliary import auxiliary_partitions
from harness.options import Options, parse
from tests.builders import deciding, evaluate, noise, partition_of, problem_of, signal, value
from tests.inference.mlr3inferr.export import run_study

MODELS = {"lda": LinearDiscriminantAnalysis(), "knn": KNeighborsClassifier(3)}
X, Y = signal(rows=103, strength=0.8)
GROUPS = np.random.default_rng(1).integers(30, size=len(Y))
Z = stats.norm.ppf(0.975)
FOLDS, REPEATS, HALVINGS, HOLDOUTS = 4, 3, 3, 4


def own_jaccard(y_true, y_pred):
    return np.sum(y_true & y_pred) / np.sum(y_true | y_pred)


@pytest.mark.parametrize("method", ["influence", "conservative_z", "nested_cv"])
def test_the_default_settings_give_the_figures_of_mlr3inferr(method, monkeypatch):
    monkeypatch.setattr("harness.metrics.rowwise._EPSILON", 1e-15)  # Where mlr3 clips log loss.
    figures = json.loads((Path(__file__).parent / "mlr3inferr/figures.json").read_text())[method]
    results = run_study(method)
    assert len(figures) >= 3
    for metric, expected in figures.items():
        row = value(results, "nb", metric)
        centre = row.value if method == "influence" else getattr(row, method)
        assert [centre, row.low, row.high] == approx(expected, abs=1e-8)


@cache
def study(method, grouped=False):
    return evaluate(
        X,
        Y,
        MODELS,
        groups=GROUPS if grouped else None,
        protocol={"folds": 3, "repeats": 2},
        metrics=["accuracy", "f1", "roc_auc", own_jaccard],
        interval=method,
        compare={"test": method},
        nested_cv={"folds": FOLDS, "repeats": REPEATS},
        conservative_z={"halvings": HALVINGS, "repeats": HOLDOUTS, "test_size": 0.2},
    )


def splits_of(results, method):
    result = results.benchmarks[0].classifiers["lda"]
    return result.auxiliary.get(method, result.predictions).partition.splits


def predict(name, train, test):
    return MODELS[name].fit(X[train], Y[train]).predict_proba(X[test])[:, 1]


def f1_influence(y, p):
    """By the jackknife."""
    whole = metrics.f1_score(y, p > 0.5)
    cells = {cell: row for row, cell in enumerate(zip(y, p > 0.5, strict=True))}
    without = {
        cell: metrics.f1_score(np.delete(y, row), np.delete(p, row) > 0.5)
        for cell, row in cells.items()
    }
    influence = (len(y) - 1) * (whole - np.array([*map(without.get, zip(y, p > 0.5, strict=True))]))
    return influence - influence.mean()


def assert_interval(results, method, metric, centre, error, critical=Z):
    row = value(results, "lda", metric)
    assert row.method == method
    bounds = np.clip([centre - critical * error, centre + critical * error], 0, 1)
    assert [row.low, row.high] == approx(bounds)
    assert getattr(row, method, row.value) == approx(centre)


def assert_test(results, method, metric, difference, error, distribution=stats.norm):
    row, half = deciding(results, metric), distribution.ppf(0.975) * error
    assert row.test == method
    assert [row.difference, row.low, row.high] == approx(difference + np.array([0, -half, half]))
    assert row.p == approx(2 * distribution.sf(abs(difference) / error))
    assert (row.verdict == "inconclusive") == (row.low < 0 < row.high)


def count_right(results):
    """Each row's share of repeats in which it is predicted rightly, by classifier."""
    right = {name: np.zeros(len(Y)) for name in MODELS}
    for split in splits_of(results, "influence"):
        for name in MODELS:
            p = predict(name, split.train_rows(len(Y)), split.test)
            right[name][split.test] += ((p > 0.5) == Y[split.test]) / 2
    return right["lda"], right["lda"] - right["knn"]


def test_influence_is_the_spread_of_the_rows_means_over_repeats():
    results = study("influence")
    own, gap = count_right(results)
    assert_interval(results, "influence", "accuracy", own.mean(), own.std() / np.sqrt(len(Y)))
    assert_test(results, "influence", "accuracy", gap.mean(), gap.std() / np.sqrt(len(Y)))


def test_influence_sums_the_rows_of_a_group():
    results, labels = study("influence", grouped=True), np.unique(GROUPS)
    student = stats.t(len(labels) - 1)

    def error(x):
        return np.sqrt(sum((x - x.mean())[g == GROUPS].sum() ** 2 for g in labels)) / len(x)

    own, gap = count_right(results)
    assert_interval(results, "influence", "accuracy", own.mean(), error(own), student.ppf(0.975))
    assert_test(results, "influence", "accuracy", gap.mean(), error(gap), student)


def test_influence_of_roc_auc_is_ledells():
    """Theirs centres each fold on its own area and divides by n, which differs by order 1 / n."""
    features, y = signal(rows=1500, strength=0.5)
    options = {"protocol": {"name": "kfold", "folds": 5}, "metrics": ["roc_auc"]}
    results = evaluate(features, y, {"nb": GaussianNB()}, interval="influence", **options)
    squares = []
    for _, fold in results.predictions.groupby("fold"):
        positive, p = (fold.truth == "1").to_numpy(), fold.score_1.to_numpy()
        wins = p[positive, None] > p[~positive]
        curve = [
            (wins.mean(1) - wins.mean()) / y.mean(),
            (wins.mean(0) - wins.mean()) / (1 - y.mean()),
        ]
        squares.append(np.mean(np.concatenate(curve) ** 2))
    row = value(results, "nb", "roc_auc")
    assert row.high - row.value == approx(Z * np.sqrt(np.mean(squares) / len(y)), rel=0.01)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("accuracy", metrics.accuracy_score),
        ("f1", metrics.f1_score),
        ("own_jaccard", metrics.jaccard_score),
        ("roc_auc", None),
    ],
)
def test_conservative_z(metric, score):
    results, estimates = study("conservative_z"), {name: [] for name in MODELS}
    splits = splits_of(results, "conservative_z")
    for name in MODELS:
        for start in range(0, len(splits), HOLDOUTS):
            holdouts = splits[start : start + HOLDOUTS]
            y = [Y[split.test] for split in holdouts]
            p = [predict(name, split.train, split.test) for split in holdouts]
            if score is None:
                estimates[name].append(np.mean([*map(metrics.roc_auc_score, y, p)]))
            else:
                estimates[name].append(score(np.concatenate(y), np.concatenate(p) > 0.5))

    def summarise(m):
        squares = [(m[2 * h + 1] - m[2 * h + 2]) ** 2 for h in range(HALVINGS)]
        return m[0], np.sqrt(sum(squares) / (2 * HALVINGS))

    assert_interval(results, "conservative_z", metric, *summarise(estimates["lda"]))
    gaps = np.subtract(estimates["lda"], estimates["knn"])
    assert_test(results, "conservative_z", metric, *summarise(gaps))


def nested_predictions(results, name):
    """Fit all k^2 models of each repeat, as the paper does.

    Returns, for each outer fold, its rows with their predictions, and the same for the inner loop.
    """
    splits, outer, inner = splits_of(results, "nested_cv"), [], []
    for repeat in range(REPEATS):
        folds = [split.test for split in splits if split.repeat == repeat][:FOLDS]
        for held_out in folds:
            rest = np.setdiff1d(np.arange(len(Y)), held_out)
            outer.append((held_out, predict(name, rest, held_out)))
            others = [fold for fold in folds if fold is not held_out]
            p = [predict(name, np.setdiff1d(rest, fold), fold) for fold in others]
            inner.append((np.concatenate(others), np.concatenate(p)))
    return outer, inner


def as_losses(loop, metric):
    if metric == "accuracy":
        return [((p > 0.5) == Y[rows]).astype(float) for rows, p in loop]
    y, p = [Y[rows] for rows, _ in loop], [p for _, p in loop]
    repeats = [slice(start, start + FOLDS) for start in range(0, len(loop), FOLDS)]
    f1 = np.mean([metrics.f1_score(np.hstack(y[r]), np.hstack(p[r]) > 0.5) for r in repeats])
    return np.split(f1 + f1_influence(np.hstack(y), np.hstack(p)), np.cumsum([*map(len, y)])[:-1])


def bates(outer, inner, outer_units, inner_units):
    """The paper's algorithm. A unit's total takes the place of a row's loss."""

    def totals(losses, units, mean):
        return np.array([(losses - mean)[units == unit].sum() for unit in np.unique(units)])

    a, b, inner_totals, err_ncv = [], [], [], np.hstack(inner).mean()
    for e_out, e_in, u_out, u_in in zip(outer, inner, outer_units, inner_units, strict=True):
        a.append((e_in.mean() - e_out.mean()) ** 2)
        own = totals(e_out, u_out, e_out.mean())
        b.append(own.var(ddof=1) * len(own) / len(e_out) ** 2)
        inner_totals += list(totals(e_in, u_in, err_ncv))
    rows_per_unit = len(np.hstack(inner)) / len(inner_totals)
    naive = np.std(inner_totals, ddof=1) / rows_per_unit / np.sqrt(len(set(np.hstack(outer_units))))
    error = np.sqrt(max(0, (np.mean(a) - np.mean(b)) * (FOLDS - 1) / FOLDS))
    bias = (1 + (FOLDS - 2) / FOLDS) * (err_ncv - np.hstack(outer).mean())
    return err_ncv - bias, np.clip(error, naive, naive * np.sqrt(FOLDS))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_nested_cv(metric, grouped):
    results = study("nested_cv", grouped)
    loops = {name: nested_predictions(results, name) for name in MODELS}
    unit_of_row = GROUPS if grouped else np.arange(len(Y))
    units = [[unit_of_row[rows] for rows, _ in loop] for loop in loops["lda"]]
    own, other = ([as_losses(loop, metric) for loop in loops[name]] for name in MODELS)
    gaps = [[*map(np.subtract, a, b)] for a, b in zip(own, other, strict=True)]
    distribution = stats.t(len(set(GROUPS)) - 1) if grouped else stats.norm
    assert_interval(results, "nested_cv", metric, *bates(*own, *units), distribution.ppf(0.975))
    assert_test(results, "nested_cv", metric, *bates(*gaps, *units), distribution)


def test_nested_cv_of_roc_auc_scores_each_fold_and_takes_its_noise_from_delong():
    features, y = signal(rows=900, strength=0.5, seed=3)
    options = {"protocol": "kfold", "metrics": ["roc_auc"], "nested_cv": {"folds": 3, "repeats": 4}}
    results = evaluate(features, y, {"lda": MODELS["lda"]}, interval="nested_cv", **options)

    def placements(train, test):
        """Values by row whose mean is the area, and whose spread gives DeLong's variance."""
        p = MODELS["lda"].fit(features[train], y[train]).predict_proba(features[test])[:, 1]
        wins, share = p[y[test] == 1, None] > p[y[test] == 0], y[test].mean()
        centred = [(wins.mean(1) - wins.mean()) / share, (wins.mean(0) - wins.mean()) / (1 - share)]
        return wins.mean() + np.concatenate(centred)

    outer, inner = [], []
    for repeat in range(4):
        folds = [s.test for s in splits_of(results, "nested_cv") if s.repeat == repeat][:3]
        for held_out in range(3):
            first, second = (fold for index, fold in enumerate(folds) if index != held_out)
            outer.append(placements(np.hstack([first, second]), folds[held_out]))
            inner.append(np.hstack([placements(first, second), placements(second, first)]))
    outer, inner = np.array(outer), np.array(inner)
    excess = np.mean((inner.mean(1) - outer.mean(1)) ** 2 - outer.var(1, ddof=1) / 300)
    naive = inner.std() / 30
    error = np.clip(np.sqrt(max(0, excess * 2 / 3)), naive, naive * np.sqrt(3))
    row = value(results, "lda", "roc_auc")
    assert row.nested_cv == approx(inner.mean() - 4 / 3 * (inner.mean() - outer.mean()))
    assert row.high - row.nested_cv == approx(Z * error, rel=0.01)


def draw(method, problem, **options):
    options = parse(Options, {"interval": method} | options)
    return auxiliary_partitions(partition_of(problem, folds=5), options)[method].splits


def test_the_halves_are_disjoint_unstratified_and_tested_at_the_size_of_the_whole():
    y = (np.arange(201) < 50).astype(int)
    splits = draw("conservative_z", problem_of(y))
    assert len(splits) == 21 * 15
    assert {(len(s.train), len(s.test)) for s in splits[:15]} == {(181, 20)}
    assert {(len(s.train), len(s.test)) for s in splits[15:]} == {(80, 20)}
    halves = []
    for start in range(15, len(splits), 15):
        holdouts = splits[start : start + 15]
        (half,) = {frozenset([*s.train, *s.test]) for s in holdouts}
        assert len(half) == 100
        assert len({s.test.tobytes() for s in holdouts}) == 15
        assert all(abs(y[s.test].sum() - y[list(half)].sum() / 5) < 1 for s in holdouts)
        halves.append(half)
    assert all(a.isdisjoint(b) for a, b in zip(halves[::2], halves[1::2], strict=True))
    assert np.ptp([y[list(half)].sum() for half in halves]) > 4


def test_small_holdouts_test_a_rare_class_at_its_true_share():
    y = (np.arange(100) < 6).astype(int)
    settings = {"conservative_z": {"repeats": 400, "halvings": 1}}
    counts = [y[s.test].sum() for s in draw("conservative_z", problem_of(y), **settings)[:400]]
    assert set(counts) == {0, 1}
    assert np.mean(counts) == approx(0.6, abs=0.08)
    settings["protocol"] = {"stratify": False}
    assert max(y[s.test].sum() for s in draw("conservative_z", problem_of(y), **settings)[:400]) > 1


@pytest.mark.parametrize("method", ["conservative_z", "nested_cv"])
def test_no_group_is_on_both_sides_and_the_seed_decides(method):
    problem = problem_of(Y, groups=GROUPS.astype(str))
    splits = draw(method, problem)
    for split in splits:
        tested = np.isin(GROUPS, GROUPS[split.test])
        assert np.array_equal(np.flatnonzero(tested), split.test)
        assert not tested[split.train_rows(len(Y))].any()
    tests = [[s.test.tolist() for s in draw(method, problem, seed=seed)] for seed in (0, 1)]
    assert [split.test.tolist() for split in splits] == tests[0] != tests[1]


def test_harrells_correction(tmp_path):
    protocol, names = {"name": "bootstrap", "repeats": 4}, ["accuracy", "f1", "roc_auc", "brier"]
    names.append(own_jaccard)
    results = evaluate(X, Y, {"lda": MODELS["lda"]}, protocol=protocol, metrics=names, out=tmp_path)
    rows = np.arange(len(Y))
    for metric, score in {
        "accuracy": lambda y, p: metrics.accuracy_score(y, p > 0.5),
        "f1": lambda y, p: metrics.f1_score(y, p > 0.5),
        "own_jaccard": lambda y, p: metrics.jaccard_score(y, p > 0.5),
        "roc_auc": metrics.roc_auc_score,
        "brier": metrics.brier_score_loss,
    }.items():
        optimism = []
        for _, split in results.splits.query("role == 'train'").groupby("repeat"):
            drawn = split.row.to_numpy()
            p = predict("lda", drawn, rows)
            optimism.append(score(Y[drawn], p[drawn]) - score(Y, p))
        expected = score(Y, predict("lda", rows, rows)) - np.mean(optimism)
        assert value(results, "lda", metric).optimism_corrected == approx(expected)

    # From the saved folder, it follows another threshold as a new study would.
    options = {"protocol": protocol, "metrics": names, "threshold": 0.3}
    anew = evaluate(X, Y, {"lda": MODELS["lda"]}, **options).estimates.optimism_corrected
    again = harness.compare(tmp_path, threshold=0.3).estimates.optimism_corrected
    assert again.tolist() == approx(anew.tolist())
    assert again[0] != results.estimates.optimism_corrected[0]


def test_harrells_correction_overrates_a_learner_that_memorises():
    knn = {"knn": KNeighborsClassifier(1)}
    row = value(evaluate(*noise(200), knn, protocol={"name": "bootstrap", "repeats": 10}), "knn")
    assert row.optimism_corrected == approx(1 - 0.368 * (1 - row.value), abs=0.02)
