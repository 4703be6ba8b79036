"""What the terminal and the report say about subgroups, more data, a final test and a gate."""

import re
from dataclasses import replace

import pytest

from harness.options.study import ErrorsOptions
from harness.reporting import write_report
from tests.builders import deciding, value


@pytest.fixture
def results(made):
    return made("validation")


@pytest.fixture
def best(results):
    return results.leaderboards[0].ranked[0]


def test_each_subgroup_has_its_figures_and_a_small_one_is_marked(results, best, page):
    expected = results.slices.query("classifier == @best and metric == 'roc_auc'")
    _, *rows = page("validation").section("Subgroups").rows
    assert len(rows) == 3
    for cells, one in zip(rows, expected.itertuples(), strict=True):
        assert cells[0] == f"<b>x</b>: {one.subgroup}"
        assert cells[1] == (f"{one.rows} (few)" if one.subgroup == "a/b" else str(one.rows))
        assert cells[2] == f"{one.value:.3f} [{one.low:.3f}, {one.high:.3f}]"
        assert cells[-2] == f"{one.gap:+.3f} [{one.gap_low:+.3f}, {one.gap_high:+.3f}]"
        assert cells[-1].startswith("worse") == (one.subgroup == "<=50K")
    assert f'caution [subgroup]: The roc_auc of {best} is worse for <b>x</b> "<=50K"' in str(
        results
    )


def test_the_sentence_on_more_data_is_about_the_last_doubling(results, best):
    curve = results.learning_curve.query("classifier == @best and metric == 'roc_auc'")
    _, half, full = curve.itertuples()
    (line,) = re.findall(r"More data: .*", str(results))
    assert f"From {half.train_rows} to {full.train_rows} training rows" in line
    assert (
        f"from {half.value:.3f} to {full.value:.3f}, a gain of {full.value - half.value:+.3f}"
        in line
    )
    assert ("It is still learning" in line) == ("CI +" in line)


def test_the_worth_of_features_is_the_paired_difference(results):
    pair = deciding(results, "roc_auc")
    gain = pair.difference if pair.a == "logistic" else -pair.difference
    assert re.search(
        rf"x0, x1 and x2 +logistic +without +{re.escape(f'{gain:+.3f}')}", str(results)
    )


def test_the_final_test_stands_beside_the_study(results, best, page):
    final, in_study = (value(one, best, "roc_auc") for one in (results.confirmation, results))
    assert (
        f"On the 100 rows set aside, {best} has roc_auc {final.value:.3f} (95% CI {final.low:.3f} "
        f"to {final.high:.3f}), against {in_study.value:.3f} in the study."
    ) in str(results)
    assert f"{best} was fitted on the 300 rows of the study, and tested once" in str(results)
    header, first, *_ = page("validation").section("Final test").rows
    assert header == ["metric", f"{best} in the study", f"{best} in the final test"]
    assert [cell.split()[0] for cell in first] == [
        "roc_auc",
        f"{in_study.value:.3f}",
        f"{final.value:.3f}",
    ]


def test_the_gates_conditions_say_which_rows_decided_them(results):
    table = str(results).partition("The gate's conditions")[2].split("\n\n")[0].splitlines()[2:]
    cells = [re.split(r"\s{2,}", line.strip()) for line in table]
    assert [(row[0], row[-1]) for row in cells] == [
        ("roc_auc at least 0.4", "met"),
        ("fpr at most 0.05", "not met"),
        ("roc_auc at least 0.4 in the final test", "met"),
        ("fpr at most 0.05 in the final test", "not met"),
        ("no caution leak", "met"),
    ]
    assert cells[1][1:3] == [
        f"{x:.3f}" for x in (results.gate.conditions[1].value, results.gate.conditions[1].bound)
    ]


def test_the_figures_and_sections_appear_only_on_request(reported, page):
    asked_for = {"subgroups", "learning_curve", "decision_curve"}
    titles = {"Subgroups", "Learning curve", "Final test"}
    for kind, is_shown in (("validation", True), ("binary", False)):
        drawn = {path.stem for path in (reported(kind) / "figures").iterdir()}
        assert drawn & asked_for == (asked_for if is_shown else set())
        assert set(page(kind).texts("h2")) & titles == (titles if is_shown else set())


def test_the_values_of_rows_are_shown_only_on_request(results, page, parsed, tmp_path):
    title = "Rows most often misclassified"
    (heading, *_), (row_id, *_), *_ = page("validation").section(title).rows
    assert (heading, row_id[:3]) == ("id", "<i>")
    row = row_id[3:]
    amount = f"{results.errors.query(f'row == {row}').amount.iloc[0]:.10g}"
    assert amount in page("validation").section(title).text
    options = replace(results.options, errors=ErrorsOptions())
    write_report(replace(results, options=options), tmp_path)
    assert amount not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_methods_name_the_weights_the_subgroups_and_the_final_test(page):
    text = page("validation").section("Methods").text
    for words in (
        "prevalence of 30%",
        "sampling weights",
        "Each subgroup by <b>x</b>",
        "100 further",
    ):
        assert words in text
    assert "without x0, x1 and x2" in text
    assert 'the row\'s "amount" for a false negative' in text
    assert "ROC AUC was averaged over folds" in text


def test_the_run_says_which_metrics_suffer_from_uncorrected_probabilities(results):
    assert "not corrected for it, which shows in net_benefit_0.2." in str(results)
