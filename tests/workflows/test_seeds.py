"""Several training runs on one test set: the formula against NumPy and SciPy, and the reading."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import harness
from harness import HarnessError
from harness.analysis.benchmarks import analyse_benchmarks
from harness.inference import design
from harness.inference.metric_scores import Pair
from harness.inference.paired_tests import PAIRED_TESTS, run_test
from tests.builders import codes, deciding, evaluate, partition_of, problem_of, scored, value

N = 120
TRUTH = np.random.default_rng(0).permutation(np.arange(N) % 3 == 0).astype(int)
DIFFICULTY = np.random.default_rng(1).normal(size=N)


def draw_runs(model, seeds, skill=1.2):
    """Runs that find the same rows hard, and whose skill varies with the seed."""
    runs = []
    for seed in seeds:
        random = np.random.default_rng([seed, *model.encode()])
        margin = skill + 0.4 * random.normal() + DIFFICULTY + 0.6 * random.normal(size=N)
        score = 1 / (1 + np.exp(-margin * (2 * TRUTH - 1)))
        run = {"model": model, "seed": seed, "row": np.arange(N), "truth": TRUTH}
        runs.append(pd.DataFrame(run | {"prediction": (score > 0.5).astype(int), "score": score}))
    return pd.concat(runs, ignore_index=True)


A, B, C = draw_runs("a", [1, 2, 3, 4, 5]), draw_runs("b", [13, 42, 87], 0.9), draw_runs("c", [7])
LONG = pd.concat([A, B, C], ignore_index=True)
ALONE = {"a": A.drop(columns="model"), "b": B.drop(columns="model")}
FILES = {f"{m}{s}": run for (m, s), run in pd.concat([A, B]).groupby(["model", "seed"])}


def score(predictions, **options):
    defaults = {"seed_column": "seed", "metrics": ["accuracy", "f1", "roc_auc"]}
    return harness.score(predictions, **defaults | options)


def by_run(frame, column):
    return frame.pivot(index="seed", columns="row", values=column).to_numpy()


def correct(frame):
    return (by_run(frame, "prediction") == by_run(frame, "truth")).astype(float)


def satterthwaite(row_values, *run_scores):
    samples = [np.asarray(x) for x in (row_values, *run_scores) if len(x) > 1]
    terms = [stats.sem(x) ** 2 for x in samples]
    df = sum(terms) ** 2 / sum(t**2 / (len(x) - 1) for t, x in zip(terms, samples, strict=True))
    return sum(terms), df


def assert_t_test(row, difference, variance, df, rel=1e-9):
    error = np.sqrt(variance)
    low, high = stats.t.interval(0.95, df, difference, error)
    p = 2 * stats.t.sf(abs(difference) / error, df)
    assert row.test == "seeds"
    assert (row.difference, row.low, row.high, row.df, row.p) == pytest.approx(
        (difference, low, high, df, p), rel=rel
    )


def assert_accuracy_test(row, a, b):
    variance, df = satterthwaite(a.mean(0) - b.mean(0), a.mean(1), b.mean(1))
    assert_t_test(row, a.mean() - b.mean(), variance, df)


def comparison(results, a, b, metric="accuracy"):
    table = results.comparisons
    (row,) = table[(table.a == a) & (table.b == b) & (table.metric == metric)].itertuples()
    return row


def assert_same_figures(found, expected):
    for table in ("estimates", "comparisons", "classes"):
        one, two = (getattr(r, table).drop(columns="dataset") for r in (found, expected))
        pd.testing.assert_frame_equal(one, two)


@pytest.fixture(scope="module")
def results():
    return score(LONG)


@pytest.fixture(scope="module")
def two():
    return score(ALONE)


@pytest.fixture(scope="module")
def saved(results, tmp_path_factory):
    return harness.save(results, tmp_path_factory.mktemp("seeds") / "run").folder


def test_the_test_counts_rows_and_each_classifiers_own_runs(results):
    assert results.complete
    assert_accuracy_test(comparison(results, "a", "b"), correct(A), correct(B))
    assert set(results.comparisons.test) == {"seeds"}
    assert not codes(results) - {"rough_interval"}


def test_one_run_adds_no_seed_term_and_the_verdict_says_so(results, two):
    assert_accuracy_test(comparison(results, "a", "c"), correct(A), correct(C))
    assert "b has one run" in comparison(results, "a", "c").note
    assert "c has one run, so the variance between its seeds is not counted." in results.verdict
    assert "one run" not in two.verdict
    alone = score(C.drop(columns="seed"), seed_column=None)
    for metric in ("accuracy", "f1", "roc_auc"):
        assert value(results, "c", metric)[4:] == value(alone, "model", metric)[4:]


def test_roc_auc_takes_delongs_placements_averaged_over_runs(results):
    def placements(frame):
        scores, positive = by_run(frame, "score"), TRUTH == 1
        wins = scores[:, positive, None] > scores[:, None, ~positive]
        return wins.mean((0, 2)), wins.mean((0, 1)), [roc_auc_score(TRUTH, s) for s in scores]

    (pa, na, areas_a), (pb, nb, areas_b) = placements(A), placements(B)
    rows = (stats.sem(pa - pb) ** 2 + stats.sem(na - nb) ** 2) * N / (N - 1)
    variance = rows + stats.sem(areas_a) ** 2 + stats.sem(areas_b) ** 2
    row = comparison(results, "a", "b", "roc_auc")
    assert row.difference == pytest.approx(np.mean(areas_a) - np.mean(areas_b))
    assert (row.difference / row.statistic) ** 2 == pytest.approx(variance)


def test_f1_is_the_mean_over_runs_and_its_rows_vary_as_in_a_jackknife(results):
    def f1(y_pred, kept=slice(None)):
        y, d = TRUTH[kept], y_pred[:, kept]
        return 2 * (y * d).sum(1) / (y + d).sum(1)

    a, b = by_run(A, "prediction"), by_run(B, "prediction")
    assert value(results, "a", "f1").value == pytest.approx(
        np.mean([f1_score(TRUTH, d) for d in a])
    )
    left_out = np.array(
        [f1(a, kept).mean() - f1(b, kept).mean() for kept in ~np.eye(N, dtype=bool)]
    )
    variance, df = satterthwaite((N - 1) * left_out, f1(a), f1(b))
    assert_t_test(comparison(results, "a", "b", "f1"), f1(a).mean() - f1(b).mean(), variance, df)


def wilson_with_seeds(hits, n_trials):
    """Wilson's interval of the mean of these values, at the size that has the variance V."""
    share, (variance, df) = hits.mean(), satterthwaite(hits.mean(0), hits.mean(1))
    size, t = min(n_trials, share * (1 - share) / variance), stats.t.ppf(0.975, df)
    return sorted(np.roots([1 + t**2 / size, -2 * share - t**2 / size, share**2]))


def test_one_classifiers_interval_counts_its_runs(results):
    found = value(results, "a")
    assert (found.method, found.value) == ("seeds", pytest.approx(correct(A).mean()))
    assert [found.low, found.high] == pytest.approx(wilson_with_seeds(correct(A), N))
    recall = results.classes.set_index(["classifier", "class", "metric"]).loc["b", "1", "recall"]
    hits = correct(B)[:, TRUTH == 1]
    assert (recall.rows, recall.value) == (40, pytest.approx(hits.mean()))
    assert [recall.low, recall.high] == pytest.approx(wilson_with_seeds(hits, 40), abs=0.004)


def test_groups_are_the_units():
    found = score({name: one.assign(group=one.row // 4) for name, one in ALONE.items()})
    a, b = (correct(one).reshape(-1, N // 4, 4).mean(2) for one in (A, B))
    assert_accuracy_test(deciding(found), a, b)


def test_a_users_metric_is_bootstrapped_on_the_same_rows_whatever_the_runs(monkeypatch, tmp_path):
    def hits(y_true, y_pred):
        return np.mean(y_true == y_pred)

    monkeypatch.setattr(design, "_WEIGHTS_AT_ONCE", 10_000)  # The two draw in unequal chunks.
    found = score(ALONE, metrics=["accuracy", hits], rank_by="accuracy")
    own, exact = deciding(found, "hits"), deciding(found)
    assert (own.test, own.difference) == ("seeds", pytest.approx(exact.difference))
    assert own.statistic == pytest.approx(exact.statistic, rel=0.05)
    copies = {"one": ALONE["b"], "twice": pd.concat([B, B.assign(seed=-B.seed)])}
    row = deciding(score(copies, metrics=[hits]), "hits")
    runs = correct(B).mean(1)
    seed_terms = stats.sem(runs) ** 2 + stats.sem(np.tile(runs, 2)) ** 2
    assert (row.high - row.low) / 2 == pytest.approx(stats.t.ppf(0.975, row.df) * seed_terms**0.5)


def test_identical_runs_are_worth_one():
    first, other = A[A.seed == 1], C
    copies = pd.concat([first.assign(seed=seed) for seed in range(4)])
    found = score(pd.concat([copies, other, first.assign(model="same")]))
    d = correct(first)[0] - correct(other)[0]
    assert_t_test(comparison(found, "a", "c"), d.mean(), stats.sem(d) ** 2 + 1 / N**2, N - 1)
    assert comparison(found, "a", "same").verdict == "identical"
    assert comparison(found, "c", "same").test == "mcnemar"
    assert value(found, "a").low == pytest.approx(value(found, "same").low, abs=0.002)


def test_all_with_one_run_is_the_same_as_no_flag():
    frame = pd.concat([A[A.seed == 1], C])
    found, plain = score(frame), score(frame.drop(columns="seed"), seed_column=None)
    assert_same_figures(found, plain)
    assert found.verdict == plain.verdict
    assert any("Each classifier has one run" in notice for notice in found.notices)


def test_a_run_on_which_the_metric_is_undefined_is_left_out(tmp_path):
    collapsed = ALONE["b"].assign(prediction=B.prediction.where(B.seed != 42, 0))
    found = score({"a": ALONE["a"], "b": collapsed}, metrics=["precision"], rank_by="precision")
    rest = score({"a": ALONE["a"], "b": collapsed[B.seed != 42]}, metrics=["precision"])
    row = deciding(found, "precision")
    assert row.p == pytest.approx(deciding(rest, "precision").p)
    assert row.note == "undefined on 1 of 3 runs of b, which are left out"
    folder = harness.save(found, tmp_path / "run").folder
    assert "| b | 2 of 3 |" in (folder / "summary.md").read_text("utf-8")
    assert "We left out 1 of the 3 runs of b" in (folder / "report.html").read_text("utf-8")


def test_lucky_seeds_win_no_more_often_than_the_level_allows():
    random, n = np.random.default_rng(0), 2000
    problem = problem_of(np.arange(n) % 2)
    partition = partition_of(problem).for_runs([5])

    def draw():
        is_right = random.random((5, n)) < random.normal(0.85, 0.02, (5, 1))
        y_pred = np.where(is_right, problem.y_true, 1 - problem.y_true)
        return scored("accuracy", partition, y_pred.ravel())

    tests = [run_test(Pair(draw(), draw()), "auto", 0.95, "two-sided") for _ in range(300)]
    assert 0.005 < np.mean([test.p < 0.05 for test in tests]) < 0.08
    assert all((test.p < 0.05) == (test.low > 0 or test.high < 0) for test in tests)


def lay_out_wide():
    wide = A[A.seed <= 3].assign(a=A.prediction, b=B.prediction)
    return wide[["seed", "row", "truth", "a", "b"]]


def test_a_wide_table_has_each_classifiers_runs():
    found = score(lay_out_wide(), prediction=["a", "b"])
    assert_accuracy_test(deciding(found), correct(A)[:3], correct(B))


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        (pd.concat([A, B]).sample(frac=1, random_state=0).sort_values("model"), {}),
        (pd.concat([A, B]).drop(columns="row"), {}),
        (pd.concat([A, B]).rename(columns={"row": "example_id"}), {}),
        (
            pd.concat([A, B]).rename(columns={"row": "k", "model": "m"}),
            {"row": "k", "classifier": "m"},
        ),
        (pd.concat([A, B]).assign(seed=lambda t: "run" + t.seed.astype(str)), {}),
        (pd.concat([A, B]).assign(fold=0, repeat=lambda t: t.seed), {}),
        (FILES, {"classifier": "model"}),
        (
            {name: one.drop(columns="truth") for name, one in ALONE.items()},
            {"truth_file": C[["row", "truth"]]},
        ),
    ],
    ids=["shuffled", "by order", "found ids", "named", "text", "idle keys", "files", "answers"],
)
def test_every_layout_gives_the_same_figures(predictions, options, two):
    assert_same_figures(score(predictions, **options), two)


def test_a_classifier_without_seeds_has_one_run(results):
    assert_same_figures(score(ALONE | {"c": C.drop(columns=["model", "seed"])}), results)
    assert_same_figures(score(LONG.assign(seed=LONG.seed.where(LONG.model != "c"))), results)


def test_namesakes_that_share_a_seed_stay_apart():
    found = score(
        {"old": A, "new": B.assign(model="a", seed=B.seed.replace(13, 1))}, classifier="model"
    )
    assert_accuracy_test(comparison(found, "old/a", "new/a"), correct(A), correct(B))


def list_doubts(results):
    return [one.message for one in results.cautions if one.code == "duplicates"]


def test_files_are_joined_whatever_they_call_their_predictions(two):
    renamed = {"b13": FILES["b13"].rename(columns={"prediction": "y_pred"})}
    assert_same_figures(score(FILES | renamed, classifier="model"), two)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"again": FILES["b13"]}, "the table b13 and the table again both have seed 13"),
        ({"b42": FILES["b42"].drop(columns="score")}, "the table b13 and the table b42 differ"),
        ({"b42": FILES["b42"].drop(columns="seed")}, "the table b42 has no seed"),
    ],
)
def test_a_file_that_cannot_be_joined_is_named_and_spares_other_classifiers(odd, cause):
    found = score(FILES | odd, classifier="model", metrics=["accuracy"])
    assert_accuracy_test(comparison(found, "a", "b87/b"), correct(A), correct(B)[2:])
    (doubt,) = list_doubts(found)
    assert f"The runs of b are not joined, since {cause}" in doubt


BY_CLASS = ALONE["a"].sort_values(["seed", "truth", "row"]).drop(columns="row")


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        (BY_CLASS.drop(columns="seed"), {}),
        (BY_CLASS.drop(columns=["seed", "score"]), {}),
        (BY_CLASS.drop(columns=["seed", "prediction"]), {"metrics": ["roc_auc"]}),
        (BY_CLASS.assign(seed=np.nan), {"seed_column": "seed"}),
        (BY_CLASS, {"fold": "seed"}),
        (BY_CLASS, {"group": "seed"}),
        (A.assign(row=A.index), {"row": "row", "repeat": "seed"}),
        (A.assign(row=A.index), {"row": "row", "fold": "seed"}),
    ],
)
def test_runs_that_pass_for_other_rows_raise_a_caution(predictions, options):
    (doubt,) = list_doubts(score(predictions, **{"seed_column": None} | options))
    assert "the same 120 labels 5 times over" in doubt


def test_stratified_folds_of_sorted_rows_are_not_taken_for_runs():
    random = np.random.default_rng(0)
    folds = BY_CLASS.iloc[np.lexsort((random.random(5 * N), BY_CLASS.truth, BY_CLASS.seed))]
    assert not list_doubts(score(folds.rename(columns={"seed": "fold"}), seed_column=None))


@pytest.mark.parametrize("name", ["seed_id", "run_idx", "rng"])
def test_other_names_of_seeds_raise_a_caution(name):
    shuffled = ALONE["a"].sample(frac=1, random_state=0).drop(columns="row")
    (doubt,) = list_doubts(score(shuffled.rename(columns={"seed": name}), seed_column=None))
    assert f"--seed {name}" in doubt


def test_a_feature_named_seed_is_told_from_runs_by_its_uneven_counts():
    teams = C.drop(columns="seed").assign(team_seed=np.repeat([1, 2, 3, 4], [55, 35, 20, 10]))
    assert not list_doubts(score(teams, seed_column=None))
    assert list_doubts(score(ALONE["a"][:-100].drop(columns="row"), seed_column=None))


def test_a_run_without_any_answer_is_refused_or_counts_as_wrong():
    wide = lay_out_wide().assign(b=lambda t: t.b.mask(t.seed == 3))
    for invalid in (None, "drop"):
        with pytest.raises(HarnessError, match='seed 3 of "b" .* in every row'):
            score(wide, prediction=["a", "b"], invalid=invalid)
    found = score(wide, prediction=["a", "b"], invalid="wrong")
    assert_accuracy_test(deciding(found), correct(A)[:3], correct(B) * [[1], [1], [0]])


def test_a_column_that_divides_the_runs_raises_a_caution():
    found = score(pd.concat([A, B]).rename(columns={"model": "variant"}))
    assert any("add --classifier variant" in one.message for one in found.cautions)
    assert "duplicates" not in codes(score(A.assign(minutes=A.seed * 7, site=A.row % 2)))


def test_a_feature_named_model_is_no_classifier():
    cars = A.assign(model=np.where(A.row < 5, "van", "saloon"))
    assert list(score({"a": cars}).benchmarks[0].classifiers) == ["a"]


def test_what_scores_mean_is_decided_once_for_all_runs():
    collapsed = A.assign(score=A.score.where(A.seed != 2, 0.5 + A.score / 2))
    collapsed["prediction"] = (collapsed.score > 0.5).astype(int)
    confidence = np.maximum(collapsed.score, 1 - collapsed.score)
    found = score(collapsed.drop(columns="score").assign(confidence=confidence))
    areas = [roc_auc_score(TRUTH, run) for run in by_run(collapsed, "score")]
    assert value(found, "model", "roc_auc").value == pytest.approx(np.mean(areas))


def test_scores_thresholds_and_costs(two):
    only_scores = {name: one.drop(columns="prediction") for name, one in ALONE.items()}
    found = score(only_scores, metrics=["roc_auc"])
    assert deciding(found, "roc_auc").p == deciding(two, "roc_auc").p
    a, b = ((by_run(one, "score") >= 0.25) == TRUTH for one in (A, B))
    assert_accuracy_test(deciding(score(only_scores, threshold=0.25)), 1.0 * a, 1.0 * b)
    costed = score(ALONE, costs={"fn": 3, "fp": 1}, metrics=["cost"])
    a, b = (~one * np.where(TRUTH, 3.0, 1.0) for one in (a, b))
    assert_accuracy_test(deciding(costed, "cost"), a, b)


def test_several_labels():
    def with_labels(frame):
        first = frame.rename(columns={"truth": "truth_x", "prediction": "prediction_x"})
        second = {"truth_y": frame.row % 2, "prediction_y": (frame.row + (frame.score > 0.95)) % 2}
        return first.assign(**second).drop(columns="score")

    found = score({name: with_labels(one) for name, one in ALONE.items()}, metrics=["accuracy"])
    a, b = (correct(one) * (by_run(one, "score") <= 0.95) for one in (A, B))
    assert_accuracy_test(deciding(found), a, b)


@pytest.mark.parametrize("flag", ["missing", "invalid"])
def test_a_run_without_some_answers(flag):
    is_lost = (A.seed == 2) & (A.row < 6)
    a = ALONE["a"].drop(columns="score")
    a = a[~is_lost] if flag == "missing" else a.assign(prediction=a.prediction.mask(is_lost))
    frames = {"a": a, "b": ALONE["b"]}
    with pytest.raises(HarnessError, match=rf"6 of 120 \(5%\) for a \(seed 2\)(.|\n)*--{flag}"):
        score(frames)
    dropped = score(frames, **{flag: "drop"})
    assert_accuracy_test(deciding(dropped), correct(A)[:, 6:], correct(B)[:, 6:])
    wrong, expected = score(frames, **{flag: "wrong"}), correct(A)
    expected[1, :6] = 0
    assert_accuracy_test(deciding(wrong), expected, correct(B))
    assert wrong.benchmarks[0].classifiers["a"].valid_share == pytest.approx(0.99)


FOLDS = A.assign(fold=A.row % 4)
EPOCHS = pd.concat([A.assign(epoch=1), A.assign(epoch=2)])
OWN_SPLITS = A[(A.row + A.seed) % 5 < 2]


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (pd.concat([A, A[130:131]]), {}, "seed 2 of .* has row 10 twice"),
        (A.assign(truth=A.truth.mask(A.index == 130, 1 - A.truth)), {}, "truth of row 10"),
        (A.drop(columns="row").drop(index=130), {}, "without ids it is unknown"),
        (A.assign(seed=A.seed.mask(A.index == 130)), {}, '"seed" .* has no value in 1 row'),
        (LONG.assign(model=LONG.model.mask(LONG.index == 0, "**a**")), {}, "Rows are lacking"),
        (FOLDS, {}, 'several test sets, by "fold"(.|\n)*--repeat'),
        ({"a": A, "cv": FOLDS[:N].drop(columns="seed")}, {}, "only on the same splits"),
        (OWN_SPLITS, {}, "test different rows(.|\n)*--repeat"),
        (A, {"seed_column": "sead"}, 'Did you mean "seed"'),
        (A, {"seed_column": "1"}, "write seed=1"),
        (A, {"seed_column": None}, "--seed seed"),
        (A, {"seed_column": None, "row": "row"}, "--seed seed"),
        (LONG, {"seed_column": None}, "--seed seed"),
        (A.drop(columns="row"), {"seed_column": None}, "--seed seed"),
        (A.drop(columns="row"), {"seed_column": None, "repeat": "seed"}, "--seed instead"),
        (A[1:], {"seed_column": None, "repeat": "seed"}, "--missing"),
        (FOLDS, {"seed_column": None}, "--repeat seed"),
        (FOLDS, {"seed_column": None, "row": "row"}, "--repeat seed"),
        (EPOCHS, {}, "--classifier epoch, or keep the rows of one"),
        (EPOCHS, {"row": "row"}, "--classifier epoch, or keep the rows of one"),
        (A.assign(row=A.index), {}, '20% of the ids in "row"'),
        (A, {"compare": {"test": "macnemar"}}, "cannot be 'macnemar'"),
        (C, {"compare": {"test": "seeds"}}, "needs several training runs"),
    ],
)
def test_refusals(predictions, options, message):
    with pytest.raises(HarnessError, match=message):
        score(predictions, **options)


@pytest.mark.parametrize(
    "options",
    [{"compare": {"test": name}} for name in PAIRED_TESTS if name != "seeds"]
    + [{"interval": name} for name in ("wilson", "bootstrap", "t", "corrected_t")],
    ids=str,
)
def test_methods_that_would_miss_the_seeds_are_refused(options):
    with pytest.raises(HarnessError, match="does not count the variance(.|\n)*=auto"):
        score(ALONE, **options)


@pytest.mark.parametrize("column", ["repeat", "fold"])
def test_repeats_that_test_the_same_rows_are_runs(column, results):
    found = score(LONG.rename(columns={"seed": column}), seed_column=None)
    assert_same_figures(found, results)
    assert any(f"as with --seed {column}" in notice for notice in found.notices)


def test_true_resampling_stays_so_and_doubtful_cases_raise_a_caution():
    def find(frame, **options):
        found = score(frame, seed_column=None, **options)
        doubts = [one.message for one in found.cautions if one.code == "duplicates"]
        return found.benchmarks[0].partition.scheme, any("--seed seed" in one for one in doubts)

    assert find(OWN_SPLITS, repeat="seed") == ("resampled", False)
    assert find(FOLDS, repeat="seed") == ("folds", False)
    assert find(A[A.row != A.seed], repeat="seed") == ("resampled", True)
    assert find(A.rename(columns={"row": "item"}), group="item") == ("single", True)
    assert find(A.assign(row=A.index), row="row") == ("single", True)
    assert find(C) == ("single", False)


def test_the_gate_is_the_one_sided_test():
    a, b = correct(A), correct(B)
    variance, df = satterthwaite(a.mean(0) - b.mean(0), a.mean(1), b.mean(1))
    bound = a.mean() - b.mean() + stats.t.ppf(0.95, df) * variance**0.5
    for margin, passes in ((bound + 1e-6, True), (bound - 1e-6, False)):
        compare = {"gate": "b", "baseline": "a", "margin": float(margin)}
        assert score(ALONE, compare=compare).gate.passed == passes


def test_seed_is_still_the_option_for_resampling():
    assert score(ALONE, seed=7).options.seed == 7


def test_a_saved_run_gives_the_same_figures(results, saved):
    own = saved / "predictions.parquet"
    for again in (harness.load(saved), harness.compare(saved), harness.score(own)):
        assert_same_figures(again, results)
        assert again.verdict == results.verdict
    as_any_file = score(own, seed_column=None, truth="truth")
    assert_same_figures(as_any_file, results)


def test_own_predictions_that_were_filtered(results):
    own = results.predictions
    fewer = harness.score(own[own.repeat.isin([0, 2])])
    assert_accuracy_test(comparison(fewer, "a", "b"), correct(A)[[0, 2]], correct(B)[[0, 2]])
    assert fewer.benchmarks[0].partition.description == "one test set, 1 to 2 training runs"
    with pytest.raises(HarnessError, match="--missing"):
        harness.score(own[(own.repeat != 4) | (own.row > 0)])


def test_runs_scored_apart_are_paired_only_on_the_same_rows(results):
    a, b = (score({name: frame}).predictions for name, frame in ALONE.items())
    c = C.drop(columns=["model", "seed"])
    assert_same_figures(harness.score({"a": a, "b": b, "c": c}), results)
    fewer_rows = score({"b": ALONE["b"][B.row > 0]})
    assert len(harness.compare(score({"a": ALONE["a"]}), fewer_rows).benchmarks) == 2


def test_finished_results_are_paired_whatever_their_numbers_of_runs(two):
    assert_same_figures(harness.compare(*(score({n: runs}) for n, runs in ALONE.items())), two)


def test_the_scores_of_runs_are_not_taken_for_those_of_folds(two):
    with pytest.raises(HarnessError, match="score --seed"):
        harness.compare(folds=two.folds.query("repeat < 3"))


def test_runs_are_paired_with_a_study_on_the_same_test_set(tmp_path):
    study = evaluate(DIFFICULTY[:, None] + TRUTH[:, None], TRUTH, ["logistic"], protocol="holdout")
    own = study.predictions
    runs = ALONE["a"][A.row.isin(own.row)].rename(columns={"seed": "repeat"})
    found = harness.score({"study": own, "a": runs}, out=tmp_path / "both")
    expected = deciding(harness.score({"study": own, "a": runs}, truth="truth"))
    assert expected.test == "seeds"
    for results in (found, harness.compare(tmp_path / "both")):
        assert (deciding(results).p, deciding(results).df) == (expected.p, expected.df)


def test_runs_that_were_stored_as_resampling_are_recognised():
    found = score({"a": ALONE["a"][A.seed <= 3], "b": ALONE["b"]})
    (benchmark,) = found.benchmarks
    partition = replace(benchmark.partition, scheme="resampled")
    stored = {
        name: replace(one, predictions=replace(one.predictions, partition=partition))
        for name, one in benchmark.classifiers.items()
    }
    benchmark = replace(benchmark, partition=partition, classifiers=stored)
    assert_same_figures(analyse_benchmarks("compare", [benchmark], found.options), found)


def test_the_report_speaks_of_runs(saved):
    page = (saved / "report.html").read_text(encoding="utf-8")
    text = html.unescape(
        re.sub(r"<style.*?</style>|<script.*?</script>|<[^>]+>", " ", page, flags=re.S)
    )
    assert "Scores are means over 5 training runs of a and 3 training runs of b." in text
    assert "Satterthwaite" in text
    assert "A dot is a training run" in text
    assert not re.findall(
        r"(?i).{30}(?<!-)\b(?:folds?|splits?|stopped)\b(?!\.csv|\.parquet).{30}", text
    )
    n_errors = (1 - np.vstack([correct(A), correct(B), correct(C)])).sum(0)
    assert f"Wrong in every test: {(n_errors == 9).sum()} rows" in text
    assert f"{correct(A).mean(1).std(ddof=1):.3f}" in (saved / "summary.md").read_text("utf-8")
