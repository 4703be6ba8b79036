import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix

import harness
from harness.benchmark import ClassifierInfo
from harness.cautions import Caution
from harness.reporting import write_report
from harness.results import Job
from harness.results.folder import write_results
from harness.text import escape_controls
from tests.command import INLINE, run


def test_every_kind_gives_one_small_page_with_its_figures(made, kind, reported, page):
    html = (reported(kind) / "report.html").read_text(encoding="utf-8")
    files = list((reported(kind) / "figures").iterdir())
    assert len(html.encode()) < 2_000_000
    figures = {file.stem: file.read_text(encoding="utf-8") for file in files}
    assert all(ElementTree.fromstring(svg).tag.endswith("svg") for svg in figures.values())
    assert sum(svg in html for svg in figures.values()) == len(page(kind).all("svg"))
    n_matrices = sum(bool(figure.all("table")) for figure in page(kind).all("figure"))
    assert sum("confusion" in name or "all_pairs" in name for name in figures) == n_matrices
    assert not re.search(r"\bnan\b", html)
    for part in made(kind).rankings or made(kind).leaderboards:
        assert escape_controls(part.verdict) in page(kind).text
    opening = page(kind).all("header")[0].text
    assert all(caution.code in opening for caution in made(kind).cautions)


def test_the_contents_lead_to_each_section(reported, page):
    html = (reported("validation") / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'<a href="#(.*?)">(.*?)</a>', html)
    assert [title for _, title in links] == page("validation").texts("h2")
    assert all(f'id="{target}"><section><h2>{title}<' in html for target, title in links)


def test_what_was_asked_for_comes_before_the_usual_sections(page):
    titles = page("validation").texts("h2")
    assert titles[: titles.index("Pairwise differences")] == [
        *("Leaderboard", "Final test", "Thresholds", "What features add", "Decision curve"),
        *("Subgroups", "Learning curve"),
    ]


def test_the_sections_come_in_order(page):
    assert page("sweep").texts("h2") == [
        "Sweep",
        "Leaderboard",
        "Pairwise differences",
        "Confusion and classes",
        "Curves",
        "Score distributions",
        "Thresholds",
        "Splits and fits",
        "Rows most often misclassified",
        "Methods",
    ]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("binary", "calibration fold_spread precision_recall roc score_distributions threshold"),
        ("multilabel", "calibration fold_spread precision_recall roc score_distributions"),
        ("scores", "precision_recall roc score_distributions threshold_of_scores"),
        ("decisions", ""),
        ("folds", "fold_spread"),
        ("datasets", "critical_difference"),
    ],
)
def test_what_can_be_drawn_is(reported, kind, names):
    of_tables = {
        "binary": "classes confusion_1 confusion_2 confusion_3",
        "multilabel": "classes",
        "scores": "classes",
        "decisions": "classes confusion_1 confusion_2",
    }
    names += f" {of_tables.get(kind, '')} {'' if kind == 'datasets' else 'differences leaderboard'}"
    stems = sorted(file.stem for file in (reported(kind) / "figures").iterdir())
    assert stems == sorted(names.split())


def test_the_headline_gives_the_lead_as_positive_where_less_is_better(made, page):
    (leaderboard,) = made("costs").leaderboards
    found = leaderboard.standing(leaderboard.ranked[0], "nb")
    assert found.difference < 0
    lead = f"{-found.difference:+.3f} [{-found.high:+.3f}, {-found.low:+.3f}]"
    assert page("costs").texts("dd")[1] == lead
    assert page("costs").section("Pairwise differences").rows[1][1] == lead


def test_intervals_are_drawn_where_their_numbers_lie(made, reported):
    (leaderboard,) = made("tuned").leaderboards
    html = (reported("tuned") / "report.html").read_text(encoding="utf-8")
    start, end = map(float, re.search(r'"axis"><div><span>(.*?)<.*?<span>(.*?)<', html).groups())
    drawn = re.findall(r'<i style="left:(.*?)%;right:(.*?)%"></i>\s*<b style="left:(.*?)%', html)
    for name, marks in zip(leaderboard.ranked, drawn[:3], strict=True):
        left, right, middle = (float(mark) / 100 * (end - start) for mark in marks)
        own = leaderboard.estimate(name, "f1")
        expected = pytest.approx([own.low, own.value, own.high], abs=1e-3)
        assert [start + left, start + middle, end - right] == expected


def test_each_difference_is_that_of_the_comparisons(made, page):
    tests = made("binary").comparisons.query("deciding and metric == 'accuracy'")
    _, *rows = page("binary").section("Pairwise differences").rows
    shown = {(a, b): text for a, b, text, _ in rows}
    assert len(shown) == len(tests)
    for test in tests.itertuples():
        if (test.a, test.b) in shown:
            pair, figures = (test.a, test.b), (test.difference, test.low, test.high)
        else:
            pair, figures = (test.b, test.a), (-test.difference, -test.high, -test.low)
        assert shown[pair] == "{:+.3f} [{:+.3f}, {:+.3f}]".format(*figures)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_confusion_matrices_count_the_predictions(made, page, kind):
    matrices = page(kind).section("Confusion and classes").all("figure")
    assert len(matrices) == 3
    for figure in matrices:
        (name,) = figure.texts("figcaption")
        rows = made(kind).predictions.query("classifier == @name")
        assert (figure.rows[0][1], figure.rows[1][0]) == ("predicted", "actual")
        shown = np.array([line[1:] for line in figure.rows[2:]], float)
        n_rows = rows.groupby("truth").row.nunique().to_numpy()[:, None]
        expected = confusion_matrix(rows.truth, rows.prediction, normalize="true") * n_rows
        assert shown == pytest.approx(expected, abs=0.5), name


def test_weighted_confusion_matrices_are_per_1000_rows(made, page):
    figure = page("validation").section("Confusion and classes").all("figure")[0]
    rows = made("validation").predictions
    rows = rows[rows.classifier.isin(figure.texts("figcaption"))]
    rates = confusion_matrix(
        rows.truth, rows.prediction, sample_weight=rows.sample_weight, normalize="true"
    )
    shown = np.array([line[1:] for line in figure.rows[2:]], float)
    assert shown == pytest.approx(rates * [[700], [300]], abs=0.5)


def test_the_file_of_a_matrix_has_its_counts_and_names_its_axes(reported, page):
    figure = page("binary").section("Confusion and classes").all("figure")[0]
    tree = ElementTree.parse(reported("binary") / "figures" / "confusion_1.svg")
    texts = [text.text for text in tree.iterfind(".//{*}text")]
    assert texts[:3] == [*figure.texts("figcaption"), "predicted", "actual"]
    assert texts[3:] == [x for line in figure.rows[2:] for x in (line[0], *line)]


def test_labels_are_counted_one_by_one(made, page):
    results = made("multilabel")
    rows = results.predictions[results.predictions.classifier == results.leaderboards[0].ranked[0]]
    y_true, y_pred = (rows.filter(like=prefix).astype(int) for prefix in ("truth_", "prediction_"))
    _, *shown = page("multilabel").section("Confusion and classes").rows
    expected = multilabel_confusion_matrix(y_true, y_pred).reshape(-1, 4)[:, ::-1]
    assert [list(map(int, line[1:])) for line in shown] == expected.tolist()


def test_many_classes_are_listed_weakest_first(made, page):
    (leaderboard,) = made("crowded").leaderboards
    table = made("crowded").classes
    f1 = table[(table.classifier == leaderboard.ranked[0]) & (table.metric == "f1")].set_index(
        "class"
    )
    _, *rows = page("crowded").section("Confusion and classes").all("details")[0].rows
    assert [row[0] for row in rows] == list(f1.value.sort_values(kind="stable").index)
    assert all(row[4].startswith(f"{f1.value[row[0]]:.3f}") for row in rows)


def test_the_hardest_rows_are_counted_from_the_predictions(made, page):
    rows = made("binary").predictions.query("classifier != 'majority'")
    wrong = (rows.truth != rows.prediction).groupby(rows.row).sum()
    _, *shown = page("binary").section("Rows most often misclassified").rows
    assert [line[3] for line in shown] == [f"{n} of 6" for n in wrong.nlargest(10)]
    for row, actual, _, count, _, probability in shown:
        own = rows[
            (rows.row == int(row)) & (rows.classifier == made("binary").leaderboards[0].ranked[0])
        ]
        assert (actual, count) == (own.truth.iloc[0], f"{wrong[int(row)]} of 6")
        assert probability == f"{own[f'score_{actual}'].mean():.3f}"


def test_pooled_curves_say_so(page):
    assert "pool the test rows of all splits" in page("binary").section("Curves").text
    assert "pool" not in page("tuned").section("Curves").text


@pytest.mark.parametrize(
    ("kind", "present", "absent"),
    [
        ("binary", ["4-fold x 2 cross", "own method", "Holm", "seed 0"], ["tuned", "fragile"]),
        ("tuned", ["33% holdout", "Wilson", "paired bootstrap", "tuned for f1"], ["own method"]),
        ("costs", ["5 for a false negative", "with nb", "ridge by a grid search"], ["Wilson"]),
        ("multiclass", ["bootstrap x 4", ".632+", "Harrell"], ["cross-validation"]),
        ("scores", ["made elsewhere", "DeLong"], ["decision rule", "Holm"]),
        ("sweep", ["max_depth swept over 1, 2, 8 and None", "BBC-CV"], ["Friedman"]),
        ("failed", ["7 fits failed", "unlucky and hopeless"], ["BBC-CV"]),
        ("failed_refit", ["1 extra fit failed", "estimates of picky are missing"], ["we left"]),
        ("stopped", ["We stopped fitting unlucky early"], ["failed"]),
        ("loo", ["leave-one-out", "No valid test"], ["Nadeau"]),
        ("folds", ["from their scores"], ["fragile", "seed"]),
        ("datasets", ["12 data sets", "Friedman", "Wilcoxon"], ["interval"]),
    ],
)
def test_the_methods_say_what_ran(made, page, kind, present, absent):
    paragraph = page(kind).section("Methods").texts("p")[0]
    assert [words for words in present if words not in paragraph] == []
    assert [words for words in absent if words in paragraph] == []
    assert f"harness {made(kind).versions['harness']}" in paragraph


@pytest.mark.parametrize("kind", ["tuned", "multiclass", "protocols"])
def test_the_methods_count_the_tested_rows_where_some_are_not(made, page, kind):
    predictions = made(kind).predictions
    if kind == "protocols":
        predictions = predictions[predictions.protocol == "bootstrap"]
    n_tested = predictions.row.nunique()
    ending = " (bootstrap)." if kind == "protocols" else "."
    assert n_tested < 240
    assert f". {n_tested} of the 240 rows were tested{ending}" in page(kind).section("Methods").text


def test_the_methods_of_a_sweep_give_set_arguments_swept_values_and_preprocessing(tmp_path, parsed):
    keys = [
        "classifiers.tree.estimator.max_depth=2,4",
        "+classifiers.tree.estimator.ccp_alpha=0.01",
    ]
    tuned = ["classifiers.knn.tune.space.n_neighbors=[11,21]", "classifiers.knn.tune.folds=2"]
    tuned.append("classifiers.knn.preprocess.scale=standard,minmax")
    quick = ["dataset=loans", "dataset.loader.n_rows=200", "protocol=holdout", INLINE]
    ran = run(tmp_path, "-m", "classifiers=[tree,knn]", *keys, *tuned, *quick)
    methods = parsed((ran.folder / "report.html").read_text()).section("Methods").texts("p")[0]
    assert "tree (DecisionTreeClassifier(ccp_alpha=0.01); max_depth swept over 2 and 4)" in methods
    assert "knn (KNeighborsClassifier; scale swept over standard and minmax)" in methods
    assert "we tuned knn (scale=standard) and knn (scale=minmax) by a grid search" in methods
    assert "one-hot encoding of categories" in methods


def test_the_methods_do_not_count_the_tested_rows_where_all_are(page):
    assert "were tested" not in page("binary").section("Methods").text


def test_the_methods_name_outside_predictions_among_a_studys_own(made, parsed):
    (leaderboard,) = made("tuned").leaderboards
    classifiers = dict(leaderboard.benchmark.classifiers)
    classifiers["nb"] = replace(classifiers["nb"], info=ClassifierInfo(name="nb"))
    mixed = replace(leaderboard, benchmark=replace(leaderboard.benchmark, classifiers=classifiers))
    page = parsed(replace(made("tuned"), leaderboards=(mixed,))._repr_html_())
    assert "The predictions of nb were made elsewhere" in page.section("Methods").text


def test_a_run_shows_the_same_thresholds_after_it_is_compared(parsed):
    X, y = make_multilabel_classification(60, n_classes=3, random_state=0)
    options = {"threshold": 0.3, "protocol": {"folds": 2, "repeats": 1}, "executor": "inline"}
    for target, words in [(y, "upright line is the threshold"), (y[:, 0], "0.300 (in use)")]:
        results = harness.evaluate(X, target, {"logistic": LogisticRegression()}, **options)
        before, after = (parsed(one._repr_html_()) for one in (results, harness.compare(results)))
        assert words in after.text
        assert after.texts("section")[:-1] == before.texts("section")[:-1]


@pytest.mark.parametrize("kind", ["awkward", "datasets"])
def test_awkward_names_stay_text(page, kind, awkward_texts, reported):
    assert sorted(row[0] for row in page(kind).rows[1:]) == sorted(awkward_texts)
    assert "x" not in page(kind).texts("b")
    assert "\x1b" not in (reported(kind) / "report.html").read_text(encoding="utf-8")


def test_awkward_classes_and_data_sets_stay_text(page, awkward_texts):
    matrix = page("awkward").section("Confusion and classes").rows
    assert sorted(row[0].split()[0] for row in matrix[2:]) == sorted(awkward_texts)
    assert page("awkward").texts("p")[0].startswith(" ".join(awkward_texts))
    assert [row[0] for row in page("datasets").section("Scores").rows[1:]] == awkward_texts


def test_the_page_holds_nothing_that_differs_between_equal_runs(made, reported, tmp_path):
    results = made("costs")
    again = replace(
        results,
        seconds=99.0,
        folder=Path("elsewhere"),
        fit_counts={"computed": 0, "reused": 16, "failed": 0},
        versions=results.versions | {"git_commit": "abc"},
    )
    write_results(again, tmp_path)
    write_report(harness.load(tmp_path), tmp_path)
    assert (tmp_path / "report.html").read_bytes() == (
        reported("costs") / "report.html"
    ).read_bytes()


def test_the_page_stays_small_whatever_it_is_given(tmp_path):
    names = [f"{index}{'<日>' * 700}" for index in range(10)]
    scores = pd.DataFrame({name: range(i + 2, i + 202) for i, name in enumerate(names)})
    scores.insert(0, "dataset", [f"{index}{'&' * 3000}" for index in range(200)])
    results = replace(
        harness.compare(datasets=scores, compare={"baseline": names[0]}),
        cautions=(Caution("leak", "<" * 20_000),) * 300,
        jobs=(Job("0", {"key": "&" * 5000}),) * 300,
    )
    write_report(results, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    assert "more rows are not shown" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_notebook_gets_the_same_report_and_keeps_its_own_styles(made, page, parsed):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        fragment = parsed(made("tuned")._repr_html_())
        assert matplotlib.rcParams["text.usetex"]
    assert not fragment.all("html", "body")
    assert fragment.texts("section") == page("tuned").texts("section")
    (style,) = fragment.texts("style")
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|\(.*?\)", "", style))
    selectors = [selector.strip() for rule in rules for selector in rule.split(",")]
    assert all(
        selector.startswith((".harness-report", "@container", "@media")) for selector in selectors
    )
