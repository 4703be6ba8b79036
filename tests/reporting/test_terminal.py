import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import stats

import harness
from harness.inference.columns import Columns
from harness.inference.interval_formulas import wilson
from harness.inference.verdicts import Comparison
from harness.reporting import print_results
from harness.text import escape_controls, format_p_value


@pytest.fixture
def on_terminal(monkeypatch, capsys):
    def show(results, width):
        monkeypatch.setenv("FORCE_COLOR", "1")
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.delenv("NO_COLOR", raising=False)
        print_results(results)
        return capsys.readouterr().out

    return show


def uncoloured(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def tables(text):
    """Return each table as a dict of rows, by their first cell."""
    found = []
    for block in text.split("\n\n"):
        lines = [re.split(r" {2,}", line[2:]) for line in block.splitlines() if line[:2] == "  "]
        if lines:
            header = lines[0]
            rows = [line for line in lines[1:] if len(line) == len(header)]
            found.append({row[0]: dict(zip(header, row, strict=True)) for row in rows})
    return found


def test_the_leaderboard_shows_the_estimates_and_the_adjusted_p(made):
    results = made("binary")
    (board,) = tables(repr(results))
    estimates = results.estimates.set_index(["classifier", "metric"])
    accuracy = estimates.xs("accuracy", level="metric")
    assert list(board) == list(accuracy.value.sort_values(ascending=False).index)
    for name, row in board.items():
        own = accuracy.loc[name]
        assert row["accuracy (95% CI)"] == f"{own.value:.3f} [{own.low:.3f}, {own.high:.3f}]"
        assert row["train"] == f"{own.train:.3f}"
        assert row["roc_auc"] == f"{estimates.value[name, 'roc_auc']:.3f}"
    best, *rest = board
    tests = results.comparisons.query("deciding and metric == 'accuracy'")
    for name in rest:
        (test,) = tests[tests.a.isin([best, name]) & tests.b.isin([best, name])].itertuples()
        word = "can't tell" if test.verdict == "inconclusive" else "worse"
        if test.fragile:
            word += ", fragile"
        assert board[name]["against the best"].startswith(word)
        assert format_p_value(test.p_adjusted, 0.05) in board[name]["against the best"]


def test_the_header_gives_the_data_the_protocol_and_the_fits(made):
    results = replace(made("binary"), fit_counts={"computed": 8, "reused": 23, "failed": 1})
    assert repr(replace(results, seconds=12.3)).splitlines()[0] == (
        'data: 240 rows, 8 features, positive class "1" (30%); stratified 4-fold x 2; '
        "8 fits computed, 23 reused, 1 failed; 12 s"
    )


def test_a_fragile_loss_is_marked(made):
    results = made("binary")
    (leaderboard,) = results.leaderboards
    tests = [replace(one, fragile=one.winner is not None) for one in leaderboard.comparisons[None]]
    leaderboard = replace(leaderboard, comparisons={None: Columns.of(Comparison, tests)})
    (board,) = tables(repr(replace(results, leaderboards=(leaderboard,))))
    assert board["majority"]["against the best"].startswith("worse, fragile (p ")


def test_every_kind_ends_in_its_verdict_and_cautions(made, kind):
    results, text = made(kind), repr(made(kind))
    for part in results.rankings or results.leaderboards:
        assert escape_controls(part.verdict) in text
    for caution in results.cautions:
        assert f"caution [{caution.code}]: {escape_controls(caution.message)}" in text
    assert not re.search(r"\bnan\b", text)


@pytest.mark.parametrize("width", [80, 100])
def test_every_kind_fits_a_terminal_and_keeps_its_intervals(made, kind, width, on_terminal):
    shown = uncoloured(on_terminal(made(kind), width))
    assert max(map(cell_len, shown.splitlines())) <= width
    for interval in re.findall(r"\[[-\d.]+, [-\d.]+\]", repr(made(kind))):
        assert interval in shown


def test_only_a_terminal_gets_colour_and_wrapping(made, capsys, monkeypatch, on_terminal):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "40")
    print_results(made("crowded"))
    assert capsys.readouterr().out == repr(made("crowded")) + "\n"
    assert "\x1b[1m" in on_terminal(made("crowded"), 80)


def test_an_output_that_is_not_unicode_gets_escapes(made, monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written, encoding="ascii"))
    print_results(made("awkward"))
    assert rb"\u65e5\u672c\u8a9e" in written.getvalue()


@pytest.mark.parametrize("kind", ["awkward", "datasets"])
def test_awkward_names_stay_text(made, kind, awkward_texts, on_terminal):
    shown = on_terminal(made(kind), 200)
    assert "\x1b[31mq" not in shown
    assert sorted(tables(uncoloured(shown))[0]) == sorted(awkward_texts)


def test_the_incomplete_come_last_and_undefined_is_a_dash(made):
    (board,) = tables(repr(made("failed")))
    assert list(board)[-2:] == ["unlucky", "hopeless"]
    assert board["unlucky"]["against the best"] == "incomplete (not ranked)"
    assert [board["hopeless"][key] for key in ("accuracy (95% CI)", "train", "f1")] == ["-"] * 3


def test_a_stopped_classifier_is_not_shown_as_failed(made):
    results = made("stopped")
    (board,) = tables(repr(results))
    assert board["unlucky"]["against the best"] == "stopped (after 1 split)"
    (leaderboard,) = results.leaderboards
    other = replace(leaderboard, benchmark=replace(leaderboard.benchmark, protocol="other"))
    text = repr(replace(results, leaderboards=(leaderboard, other)))
    assert f"{leaderboard.estimate('unlucky').value:.3f}^" in text
    assert "^ stopped, and not ranked" in text


def test_a_narrow_terminal_sheds_the_further_metrics_first_and_then_moves_train(made, on_terminal):
    def list_titles(width):
        parts = tables(uncoloured(on_terminal(made("binary"), width)))
        return [list(part["logistic"])[1:] for part in parts if "logistic" in part]

    score, standing = "accuracy (95% CI)", "against the best"
    assert list_titles(120) == [[score, "train", "f1", "roc_auc", "balanced_accuracy", standing]]
    assert list_titles(70) == [[score, "train", standing]]
    assert list_titles(60) == [[score, standing], ["train"]]


@pytest.mark.parametrize(
    ("kind", "column"),
    [("multiclass", key) for key in ("b632", "b632_efron", "b632plus", "optimism_corrected")]
    + [("sweep", "bbc_cv")],
)
def test_corrected_estimates_survive_a_narrow_terminal(made, kind, column, on_terminal):
    (leaderboard,) = made(kind).leaderboards
    parts = tables(uncoloured(on_terminal(made(kind), 80)))
    (shown,) = (
        t[leaderboard.ranked[0]][column]
        for t in parts
        if column in t.get(leaderboard.ranked[0], ())
    )
    assert shown == f"{leaderboard.estimate(leaderboard.ranked[0]).extras[column]:.3f}"


def test_costs_bring_the_rule_the_constant_decision_and_thresholds(made):
    results = made("costs")
    (leaderboard,), text = results.leaderboards, repr(results)
    assert "least expected cost for tree, logistic and nb; the classifier's own predict" in text
    cost = leaderboard.benchmark.dataset.class_counts["0"] / 240
    assert f'The cheapest constant answer is "1", at {cost:.3f} a row' in text
    best, by_threshold = leaderboard.ranked[0], tables(text)[1]
    assert (
        by_threshold["0.167 (in use)"]["cost"] == f"{leaderboard.estimate(best, 'cost').value:.3f}"
    )
    rows = results.predictions.query("classifier == @best")
    called, positive = rows.score_1 >= 0.7, rows.truth == "1"
    assert by_threshold["0.700"]["recall"] == f"{called[positive].mean():.3f}"
    assert by_threshold["0.700"]["fpr"] == f"{called[~positive].mean():.3f}"


def test_tuning_the_gate_and_bayes_are_shown(made):
    results, text = made("costs"), repr(made("costs"))
    chosen = results.fits.query("classifier == 'ridge'").chosen.value_counts()
    alpha = json.loads(chosen.index[0])["alpha"]
    assert f"ridge chose alpha={alpha} most often ({chosen.iloc[0]} of 4 fits)" in text
    assert f"Gate {'passed' if results.gate.passed else 'failed'}: tree against nb" in text
    for test in results.comparisons.query("deciding and metric == 'cost'").itertuples():
        assert tables(text)[2][test.a]["P(a better)"] == f"{test.p_a_better:.3f}"


def test_a_tuned_threshold_is_given(made):
    (leaderboard,), text = made("tuned").leaderboards, repr(made("tuned"))
    assert "a threshold tuned for f1 on training rows" in text
    assert (
        f"{leaderboard.benchmark.classifiers['logistic'].predictions.threshold:.3f} for logistic"
        in text
    )


def test_the_working_gives_the_textbook_figures(made):
    text = repr(made("folds"))
    assert tables(text)[1]["1"] == {
        "fold": "1",
        "A": "0.470000",
        "B": "0.570000",
        "difference d": "-0.100000",
    }
    assert "J = 5 splits, mean = 0.036000, sd = 0.109453" in text
    assert "SE = sd / sqrt(J) = 0.109453 / sqrt(5) = 0.048949. t = mean / SE = 0.735460" in text
    assert "df = 4. Critical value: |t| > 2.776445 (two-sided" in text
    assert "0.109453 * sqrt(1/5 + 0.25) = 0.073423. t = mean / SE = 0.490307" in text
    assert "p = 0.502854" in text
    assert "The difference could be chance, so neither is shown to be better." in text


@pytest.mark.parametrize(("metric", "rule"), [("accuracy", "t > "), ("error_rate", "t < -")])
def test_a_one_sided_critical_value_follows_the_metric(metric, rule):
    scores = pd.DataFrame({"A": [0.6, 0.4, 0.7], "B": [0.5, 0.5, 0.4]})
    compare = {"working": True, "alternative": "better"}
    text = repr(harness.compare(folds=scores, rank_by=metric, compare=compare))
    assert f"{rule}{stats.t.ppf(0.95, 2):.6f} (one-sided" in text


def test_the_inputs_of_wilsons_interval_give_its_bounds(made):
    (leaderboard,) = made("tuned").leaderboards
    text = repr(made("tuned"))
    for name, row in tables(text)[1].items():
        bounds = np.array(wilson(float(row["p"]), float(row["N"])))
        worked = re.search(rf"(?m)^  {name}: (\(.*) = (.*) and (.*)\.$", text)
        formula = re.sub(r"(\d) ?(sqrt|\()", r"\1 * \2", worked[1])
        by_hand = [eval(formula.replace("+-", sign), {"sqrt": np.sqrt}) for sign in "-+"]
        assert by_hand == pytest.approx(bounds, abs=1e-5)
        assert [float(worked[2]), float(worked[3])] == pytest.approx(bounds, abs=1e-5)
        own = leaderboard.estimate(name, "f1")
        assert 2 * bounds / (1 + bounds) == pytest.approx([own.low, own.high], abs=1e-5)
    assert name in leaderboard.order


def test_leaderboards_stand_side_by_side(made):
    results, text = made("protocols"), repr(made("protocols"))
    for leaderboard in results.leaderboards:
        line = next(
            line for line in text.splitlines() if line.startswith(f"  {leaderboard.protocol} ")
        )
        best = leaderboard.estimate(leaderboard.ranked[0], "accuracy")
        assert f"{best.value:.3f}* [{best.low:.3f}, {best.high:.3f}]" in line
    assert "bootstrap: b632plus" in text


def test_ranks_and_pairs_are_those_of_the_tables():
    scores = pd.DataFrame({"low": np.arange(9), "high": np.arange(9) * 2 + 1, "mid": 4}) / 20
    results = harness.compare(datasets=scores)
    ranks, _ = tables(text := repr(results))
    for row in results.ranks.itertuples():
        assert ranks[row.classifier]["mean rank"] == f"{row.mean_rank:.2f}"
        assert ranks[row.classifier]["win/tie/loss"] == f"{row.wins}/{row.ties}/{row.losses}"
    assert f"Friedman: chi2 = {results.rankings[0].friedman.chi2:.3f}" in text
    # The table holds this pair the other way round.
    assert re.search(r"high +low +9/0/0 +\+0\.250 +better \(p = 0\.012\)", text)
