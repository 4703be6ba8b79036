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
from harness.metrics.inputs import MetricInput
from harness.reporting import report
from harness.reporting.figures import points, ranks, sweep
from harness.reporting.palette import GREY, Palette


def texts(path):
    """Read a figure as strict XML."""
    return [node.text for node in ElementTree.parse(path).iterfind(".//{*}text")]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@pytest.mark.parametrize("name", ["logistic", "tree"])
def test_the_areas_under_the_curves_are_those_of_the_pooled_rows(made, kind, name):
    given = made(kind).panels[0].predictions[name]
    outcome, curves = MetricInput.of(given), points.Curves.of(given)
    columns = 1 if kind == "binary" else slice(None)
    pooled = outcome.indicators[:, columns], outcome.scored[:, columns]
    assert trapezoid(curves.tpr, points.FPR) == pytest.approx(roc_auc_score(*pooled), abs=0.003)
    area = trapezoid(curves.precision, points.RECALL)
    assert area == pytest.approx(average_precision_score(*pooled), abs=0.003)


def test_calibration_is_scikit_learns(made):
    given = made("binary").panels[0].predictions["logistic"]
    said, true, shares = points.calibration(given)
    expected = calibration_curve(MetricInput.of(given).y_true, given.y_score[:, 1], n_bins=10)
    np.testing.assert_allclose([true, said], expected)
    assert shares.sum() == pytest.approx(1)


def test_histograms_hold_each_class_apart(made):
    given = made("scores").panels[0].predictions["s"]
    found, outcome = points.Histogram.of(given, 1), MetricInput.of(given)
    for shares, label in [(found.own, 1), (found.others, 0)]:
        scores = given.y_score[outcome.y_true == label, 1]
        counts, _ = np.histogram(scores, len(shares), (found.low, found.high))
        np.testing.assert_allclose(shares, counts / len(scores))


def test_constant_and_perfect_scores_are_drawn_without_warnings(tmp_path):
    frame = pd.DataFrame({"y": [0, 1] * 10, "flat": 7.0, "sure": [0.0, 1.0] * 10})
    results = harness.score(frame, truth="y", score=["flat", "sure"])
    with warnings.catch_warnings(action="error"):
        report.write(results, tmp_path)
    assert {"flat", "sure"} <= set(texts(tmp_path / "figures" / "score_distributions.svg"))


def test_a_classifier_keeps_its_colour(made, reported):
    palette = Palette.of(made("protocols"))
    assert len({GREY, *map(palette, ("tree", "logistic", "nb"))}) == 4
    figures = list((reported("protocols") / "figures").glob("*_roc.svg"))
    assert len(figures) == 2
    for figure, panel in zip(sorted(figures), made("protocols").panels, strict=True):
        paths = ElementTree.parse(figure).iterfind(".//{*}path[@style]")
        keys = [path.get("style") for path in paths if "stroke-width: 3" in path.get("style")]
        assert texts(figure)[6:9] == list(panel.ranked)
        assert all(palette(n) in key for n, key in zip(panel.ranked, keys, strict=True))


def test_an_incomplete_classifier_is_named_but_not_drawn(reported, page):
    assert "unlucky" not in texts(reported("failed") / "figures" / "roc.svg")
    assert "Not drawn: unlucky and hopeless" in page("failed").section("Curves").text


def test_awkward_names_stay_text_and_raise_no_warning(made, tmp_path, awkward_texts):
    with warnings.catch_warnings(action="error"):
        report.write(made("awkward"), tmp_path)
        report.write(made("datasets"), tmp_path)
    for name in ("fold_spread", "score_distributions", "critical_difference"):
        words = " ".join(texts(tmp_path / "figures" / f"{name}.svg")).split()
        assert set(awkward_texts) <= set(words), name


def test_a_sweep_is_drawn_from_its_numeric_settings(made, reported):
    (panel,) = made("sweep").panels
    (line,) = sweep.within(panel)["max_depth"].values()
    assert {point.x: point.span.value for point in line if np.isfinite(point.x)} == {
        x: panel.estimate(f"tree (max_depth={x})", "accuracy").value for x in (1, 2, 8)
    }
    assert {"1", "2", "8", "max_depth"} <= set(texts(reported("sweep") / "figures" / "sweep_1.svg"))


def test_a_number_that_changes_the_data_is_drawn_across_panels(made):
    assert [point.x for point in sweep.between(made("sizes").panels)["rows"]["nb"]] == [60, 200]
    assert sweep.between(made("protocols").panels) == {}


@pytest.mark.parametrize(
    ("decided", "baseline", "bars", "strays"),
    [
        ("", None, [(0, 3)], []),
        ("ac ad bd", None, [(0, 1), (1, 2), (2, 3)], []),
        ("ab ac ad bc bd cd", None, [], []),
        ("ab ad bd cd", None, [(1, 2)], [(0, 2)]),
        ("ad bd", "d", [(2, 3)], []),
    ],
)
def test_bars_come_from_the_pairwise_verdicts(decided, baseline, bars, strays):
    scores = pd.DataFrame([[4, 3, 2, 1]] * 3, columns=list("abcd"))
    (ranking,) = harness.compare(datasets=scores, compare={"baseline": baseline}).rankings
    tests = ranking.comparisons
    verdicts = np.where((tests.a + tests.b).isin(decided.split()), "a_better", "inconclusive")
    ranking = replace(ranking, comparisons=tests.assign(verdict=verdicts))
    assert ranks.bars(ranking, baseline) == bars
    assert ranks.strays(ranking, bars) == strays
