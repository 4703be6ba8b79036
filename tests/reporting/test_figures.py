import re
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import trapezoid
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, roc_auc_score

import harness
from harness.reporting import write_report
from harness.reporting.figures.canvas import GREY
from harness.reporting.figures.curves import FPR, RECALL, CalibrationCurve, PooledCurves
from harness.reporting.figures.distributions import Histogram
from harness.reporting.palette import Palette
from harness.reporting.sections import ranks, sweep


def texts(path):
    """Read a figure as strict XML."""
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize("name", ["logistic", "tree"])
def test_the_areas_under_the_curves_are_those_of_the_pooled_rows(made, kind, name):
    given = made(kind).benchmarks[0].classifiers[name].predictions
    curves, y_true = PooledCurves.of(given), given.y_true
    indicators = y_true if kind == "multilabel" else np.eye(given.y_score.shape[1])[y_true]
    columns = 1 if kind == "binary" else slice(None)
    pooled = indicators[:, columns], given.y_score[:, columns]
    assert trapezoid(curves.tpr, FPR) == pytest.approx(roc_auc_score(*pooled), abs=0.003)
    area = trapezoid(curves.precision, RECALL)
    assert area == pytest.approx(average_precision_score(*pooled), abs=0.003)


def test_calibration_is_scikit_learns(made):
    given = made("binary").benchmarks[0].classifiers["logistic"].predictions
    prob_pred, prob_true, shares = CalibrationCurve.of(given)
    expected = calibration_curve(given.y_true, given.y_score[:, 1], n_bins=10)
    np.testing.assert_allclose([prob_true, prob_pred], expected)
    assert shares.sum() == pytest.approx(1)


def test_histograms_hold_each_class_apart(made):
    given = made("scores").benchmarks[0].classifiers["s"].predictions
    found = Histogram.of(given, 1, None)
    for shares, label in [(found.own, 1), (found.others, 0)]:
        scores = given.y_score[given.y_true == label, 1]
        counts, _ = np.histogram(scores, len(shares), (found.low, found.high))
        np.testing.assert_allclose(shares, counts / len(scores))


def test_constant_and_perfect_scores_are_drawn_without_warnings(tmp_path):
    frame = pd.DataFrame({"y": [0, 1] * 10, "flat": 7.0, "sure": [0.0, 1.0] * 10})
    results = harness.score(frame, truth="y", score=["flat", "sure"])
    with warnings.catch_warnings(action="error"):
        write_report(results, tmp_path)
    assert {"flat", "sure"} <= set(texts(tmp_path / "figures" / "score_distributions.svg"))


def test_a_classifier_keeps_its_colour(made, reported):
    palette = Palette.of(made("protocols"))
    assert len({GREY, *map(palette.get_colour, ("tree", "logistic", "nb"))}) == 4
    figures = list((reported("protocols") / "figures").glob("*_roc.svg"))
    assert len(figures) == 2
    for figure, leaderboard in zip(sorted(figures), made("protocols").leaderboards, strict=True):
        paths = ElementTree.parse(figure).iterfind(".//{*}path[@style]")
        keys = [path.get("style") for path in paths if "stroke-width: 3" in path.get("style")]
        assert texts(figure)[-3:] == list(leaderboard.ranked)
        colours = map(palette.get_colour, leaderboard.ranked)
        assert all(colour in key for colour, key in zip(colours, keys, strict=True))


def test_a_legend_keeps_a_name_that_starts_with_an_underscore(tmp_path):
    frame = pd.DataFrame({"y": [0, 1] * 10, "_x": [0.2, 0.7] * 10, "$y$": 0.5})
    write_report(harness.score(frame, truth="y", score=["_x", "$y$"]), tmp_path)
    assert texts(tmp_path / "figures" / "roc.svg")[-2:] == ["_x", "$y$"]


def test_histograms_with_different_ranges_each_give_their_own(made, reported):
    labels = texts(reported("scores") / "figures" / "score_distributions.svg")
    for name, result in made("scores").benchmarks[0].classifiers.items():
        y_score = result.predictions.y_score[:, 1]
        assert labels[labels.index(name) + 1] == f"{y_score.min():.3g} to {y_score.max():.3g}"


def test_an_incomplete_classifier_is_named_but_not_drawn(reported, page):
    assert "unlucky" not in texts(reported("failed") / "figures" / "roc.svg")
    assert "Not drawn: unlucky and hopeless" in page("failed").section("Curves").text


def test_awkward_names_stay_text_and_raise_no_warning(made, tmp_path, awkward_texts):
    with warnings.catch_warnings(action="error"):
        write_report(made("awkward"), tmp_path)
        write_report(made("datasets"), tmp_path)
    for name in ("fold_spread", "score_distributions", "critical_difference"):
        words = " ".join(texts(tmp_path / "figures" / f"{name}.svg")).split()
        assert set(awkward_texts) <= set(words), name


def test_a_sweep_is_drawn_from_its_numeric_settings(made, reported):
    (leaderboard,) = made("sweep").leaderboards
    (line,) = sweep.find_lines_within(leaderboard)["max_depth"].values()
    assert {point.x: point.value for point in line if np.isfinite(point.x)} == {
        x: leaderboard.estimate(f"tree (max_depth={x})", "accuracy").value for x in (1, 2, 8)
    }
    assert {"1", "2", "8", "max_depth (log scale)"} <= set(
        texts(reported("sweep") / "figures" / "sweep_1.svg")
    )


def test_a_sweeps_figure_has_training_scores_the_others_and_a_named_scale(made):
    results = made("sweep")
    (leaderboard,) = results.leaderboards
    (gallery,) = sweep.plot_within(leaderboard, results)
    axes = gallery.items[0].draw()
    level, _, train = axes.lines
    trees = [leaderboard.estimate(f"tree (max_depth={x})") for x in (1, 2, 8)]
    assert list(train.get_ydata()) == [tree.extras["train"] for tree in trees]
    assert set(level.get_ydata()) == {leaderboard.estimate("nb").value}
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "max_depth (log scale)")


def test_a_number_that_changes_the_data_is_drawn_across_leaderboards(made):
    assert [
        point.x for point in sweep.find_lines_between(made("sizes").leaderboards)["rows"]["nb"]
    ] == [60, 200]
    assert sweep.find_lines_between(made("protocols").leaderboards) == {}


@pytest.mark.parametrize(
    ("decided", "baseline", "bars", "without_bar"),
    [
        ("", None, [(0, 3)], []),
        ("ac ad bd", None, [(0, 1), (1, 2), (2, 3)], []),
        ("ab ac ad bc bd cd", None, [], []),
        ("ab ad bd cd", None, [(1, 2)], [(0, 2)]),
        ("ad bd", "d", [(2, 3)], []),
    ],
)
def test_bars_come_from_the_pairwise_verdicts(decided, baseline, bars, without_bar):
    scores = pd.DataFrame([[4, 3, 2, 1]] * 3, columns=list("abcd"))
    (ranking,) = harness.compare(datasets=scores, compare={"baseline": baseline}).rankings
    comparisons = {
        (a, b): replace(one, verdict="a_better" if a + b in decided.split() else "inconclusive")
        for (a, b), one in ranking.comparisons.items()
    }
    ranking = replace(ranking, comparisons=comparisons)
    assert ranks.find_bars(ranking) == bars
    assert ranks.find_pairs_without_bar(ranking, bars) == without_bar


def test_the_figure_of_differences_names_both_sides_of_long_names(reported):
    svg = (reported("long_names") / "figures" / "differences.svg").read_text(encoding="utf-8")
    assert len(re.findall(r"\bover\b", svg)) == 6
