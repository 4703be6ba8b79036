"""Reading `dataset.sample_weight`, `prevalence`, `row_id` and costs that name a column."""

import numpy as np
import pandas as pd
import pytest

from harness.data import PredictionColumns, from_arrays, read_predictions
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits, parse

WEIGHTS = [0.5, 1.5, 2.0, 4.0, 0.0, 1.0]
AMOUNTS = [1200.5, 80.0, 0.0, 15.25, 300.0, 7.0]


@pytest.fixture
def loans():
    columns = {"x": [0.3, 0.1, 0.9, 0.4, 0.7, 0.2], "w": WEIGHTS, "amount": AMOUNTS}
    return pd.DataFrame(columns | {"y": ["no", "yes"] * 3})


def in_python(frame, vector=None, **keys):
    options = parse(DatasetOptions, keys)
    return from_arrays(frame, "y", options, Limits(), sample_weight=vector)


def as_predictions(source, **keys):
    columns = PredictionColumns(truth="y", score=("x",))
    return read_predictions({"m": source}, columns, parse(DatasetOptions, keys), Limits())


@pytest.fixture(params=["file", "python", "predictions"])
def read_problem(request, load, write):
    """Read a frame's problem in each of the three ways by which rows come in."""
    return {
        "file": lambda frame, **keys: load(frame, **keys).problem,
        "python": lambda frame, **keys: in_python(frame, **keys).problem,
        "predictions": lambda frame, **keys: as_predictions(write(frame), **keys).partition.problem,
    }[request.param]


@pytest.mark.parametrize("scale", [1, 1e-9, 1e12])
def test_weights_are_scaled_to_a_mean_of_one(read_problem, loans, scale):
    problem = read_problem(loans.assign(w=loans.w * scale), sample_weight="w")
    assert problem.sample_weight == pytest.approx(np.array(WEIGHTS) / 1.5)


def test_equal_weights_are_none(read_problem, loans):
    assert read_problem(loans.assign(w=2.5), sample_weight="w").sample_weight is None


def test_the_weights_are_no_feature_and_a_cost_remains_one(load, loans):
    keys = {"sample_weight": "w", "costs": {"fn": "amount"}}
    assert list(load(loans, **keys).features) == ["x", "amount"]
    assert list(in_python(loans, **keys).raw) == ["x", "amount"]


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_weights_can_be_a_vector(loans, form):
    dataset = in_python(loans.drop(columns="w"), form(WEIGHTS))
    assert dataset.problem.sample_weight == pytest.approx(np.array(WEIGHTS) / 1.5)
    assert list(dataset.features) == list(dataset.raw) == ["x", "amount"]


def test_a_row_without_a_target_takes_its_weight_and_cost_with_it(read_problem, loans):
    loans.loc[1, ["y", "w", "amount"]] = None
    problem = read_problem(loans, sample_weight="w", costs={"fn": "amount"})
    assert problem.sample_weight == pytest.approx(np.delete(WEIGHTS, 1) / 1.5)
    assert problem.cost_columns[0].values.tolist() == np.delete(AMOUNTS, 1).tolist()


def test_each_row_has_its_own_costs(read_problem, loans):
    problem = read_problem(loans, costs={"fn": "amount", "fp": 2})
    assert problem.row_costs(np.arange(6)).tolist() == [[[0, 2], [x, 0]] for x in AMOUNTS]


def test_a_listed_cost_can_name_a_dropped_column(load, loans):
    costs = [{"actual": "c", "predicted": "a", "cost": "Amount"}]
    dataset = load(loans.assign(y=list("abcabc")), costs=costs, drop=["amount"])
    assert dataset.problem.row_costs(np.arange(6))[:, 2, 0].tolist() == AMOUNTS
    assert "amount" not in dataset.features


def test_weights_and_costs_are_read_as_a_german_spreadsheet_writes_them(load, write):
    rows = ["x;w;amount;y", "0,3;0,5;1.200,50 €;no", "0,1;1,5;80,00 €;yes", "0,9;1;7,25 €;yes"]
    keys, text = {"sample_weight": "w", "costs": {"fn": "amount"}}, "\r\n".join(rows)
    for problem in (
        load(text, **keys).problem,
        as_predictions(write(text), **keys).partition.problem,
    ):
        assert problem.sample_weight == pytest.approx([0.5, 1.5, 1])
        assert problem.cost_columns[0].values.tolist() == [1200.5, 80, 7.25]


def test_costs_that_could_be_thousands_or_decimals_raise_a_caution(load, write):
    text = "x;amount;y\n0,3;1.200;no\n0,1;2.500;yes\n0,9;7.250;yes\n0,5;1.125;no\n"
    keys = {"costs": {"fn": "amount"}}
    for read in (load(text, drop=["amount"], **keys), as_predictions(write(text), **keys)):
        assert any('"amount"' in caution.message for caution in read.cautions)


@pytest.mark.parametrize(
    ("keys", "noun"), [({"sample_weight": "w"}, "weight"), ({"costs": {"fp": "w"}}, "cost")]
)
@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (-1.0, "has a negative {} in 1 row, first in row 3"),
        (np.nan, "has no {} in 1 row, first in row 3"),
        (np.inf, "has no {} in 1 row, first in row 3"),
        ("heavy", 'holds "heavy", which is no {}'),
    ],
)
def test_a_bad_cell_is_refused_with_its_place(read_problem, loans, keys, noun, cell, message):
    with pytest.raises(HarnessError, match=f'column "w".* {message.format(noun)}'):
        read_problem(loans.assign(w=[1.5, 2.0, 1.0, cell, 1.0, 3.0]), **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sample_weight": "amuont"}, 'no column "amuont". Did you mean "amount"'),
        ({"costs": {"fn": "amuont"}}, 'no column "amuont". Did you mean "amount"'),
        ({"sample_weight": "y"}, "target|truth"),
        ({"costs": {"fn": "y"}}, "names the (target|truth)"),
        ({"costs": {"fn": "2"}}, 'holds the text "2"'),
        ({"costs": {"fn": AMOUNTS}}, "add them to the data as a column"),
        ({"prevalence": 0}, "above 0 and below 1"),
        ({"prevalence": 1}, "above 0 and below 1"),
        ({"prevalence": 5}, "like 0.02 for 2%"),
        ({"prevalence": "2%"}, "prevalence cannot be '2%'"),
    ],
)
def test_bad_keys_are_refused(read_problem, loans, keys, message):
    with pytest.raises(HarnessError, match=message):
        read_problem(loans, **keys)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([0] * 6, 'every weight in "w" is 0'), ([1, 0, 2, 0, 3, 0], 'class "yes" has a weight of 0')],
)
def test_weights_that_leave_nothing_to_score_are_refused(read_problem, loans, weights, message):
    with pytest.raises(HarnessError, match=message):
        read_problem(loans.assign(w=weights), sample_weight="w")


def test_a_vector_of_weights_must_fit_the_rows(loans):
    with pytest.raises(HarnessError, match="X has 6 rows, but the sample_weight has the shape"):
        in_python(loans, WEIGHTS[:5])
    with pytest.raises(HarnessError, match="same index in different orders"):
        in_python(loans, loans.w.sort_values())


def test_the_prevalence_is_the_weighted_share_of_positives(read_problem, loans):
    problem = read_problem(loans, sample_weight="w", prevalence=0.02)
    weights = problem.scoring_weights(np.arange(6))
    assert np.average(loans.y == "yes", weights=weights) == pytest.approx(0.02)
    assert weights[1] / weights[3] == pytest.approx(1.5 / 4)


def test_a_prevalence_needs_two_classes(load, loans):
    with pytest.raises(HarnessError, match="prevalence needs one target with two classes"):
        load(loans.assign(y=list("abcabc")), prevalence=0.1)


@pytest.mark.parametrize(
    "ids",
    [
        ["007", "008", "010", "7", "100", "0"],
        ["=1+1", "é", "NA", "a,b", "1e5", "TRUE"],
        [2**53 + at for at in range(6)],
        [str(10**30 + at) for at in range(6)],
    ],
)
def test_ids_stay_as_they_were_written_and_are_no_feature(load, loans, ids):
    frame = loans.assign(code=ids)
    for dataset in (load(frame, row_id="code"), in_python(frame, row_id="code")):
        assert dataset.ids.tolist() == ids
        assert "code" not in dataset.features


def test_ids_come_from_the_detected_id_or_the_index(load, loans):
    ids = [17, 4, 99, 23, 8, 61]
    assert load(loans.assign(loan_id=ids)).ids.tolist() == ids
    assert in_python(loans.set_axis(list("abcdef"))).ids.tolist() == list("abcdef")
    assert load(loans).ids is None
    assert in_python(loans).ids is None


def test_ids_that_recur_or_are_missing_get_a_notice(load, loans):
    frame = loans.assign(code=["a", "b", "a", None, "c", "a"])
    notices = " ".join(load(frame, row_id="code").notices)
    assert '"code" is empty in 1 row.' in notices
    assert '"code" repeats an earlier id in 2 rows' in notices


@pytest.mark.parametrize(
    ("row_id", "message"),
    [("loan", 'no column "loan"'), ("y", "is the target"), (np.arange(6), "name of one column")],
)
def test_a_bad_row_id_is_refused(loans, row_id, message):
    with pytest.raises(HarnessError, match=message):
        in_python(loans, row_id=row_id)


@pytest.mark.parametrize("column", [2, "2", "amount"])
def test_a_column_of_costs_can_be_given_by_its_position(read_problem, loans, column):
    problem = read_problem(loans, costs={"fn": {"column": column}, "fp": 2})
    assert problem.cost_columns[0].values.tolist() == AMOUNTS
    assert problem.costs[0, 1] == 2


@pytest.mark.parametrize("cost", [{"column": -1}, {"column": 1.5}, {"col": 2}, {}, "2"])
def test_a_cost_that_is_no_column_shows_how_to_name_one(read_problem, loans, cost):
    with pytest.raises(HarnessError, match=r"\{column: \d\}"):
        read_problem(loans, costs={"fn": cost})


def test_a_saved_column_of_costs_wins_over_its_old_position(loans):
    saved = loans.rename(columns={"amount": "cost_3"})
    found = as_predictions(saved, costs={"fn": {"column": 3}})
    [costs] = found.partition.problem.cost_columns
    assert (costs.name, costs.values.tolist()) == ("3", AMOUNTS)


def test_new_rows_without_names_give_the_costs_of_the_right_column(load, loans):
    text = loans[["y", "amount", "x", "w"]].to_csv(index=False, header=False)
    dataset = load(text, target=0, drop=[1], costs={"fn": {"column": 1}})
    read = dataset.cost_reader.transform
    assert read(loans[["amount", "x", "w"]].to_numpy())["1"].tolist() == AMOUNTS
    with pytest.raises(HarnessError, match="2 unnamed columns"):
        read(loans[["x", "w"]].to_numpy())


def test_right_decisions_do_not_count_as_listed_errors(labelled):
    cells = ["aa", "bb", "cc", "ab", "ac", "bc"]
    costs = [{"actual": a, "predicted": p, "cost": 5 * (a != p)} for a, p in cells]
    assert "does not list costs 1" in " ".join(labelled("abc" * 4, costs=costs).notices)


@pytest.mark.parametrize(
    "keys", [{"sample_weight": "w"}, {"row_id": "w"}, {"costs": {"fn": "w"}}], ids=str
)
def test_any_key_may_name_a_saved_index(load, loans, keys):
    assert "w" in load(loans.set_index("w").to_parquet(), **keys).roles


def test_a_position_from_the_end_does_not_take_the_saved_index_for_weights(load, loans):
    saved = loans[["x", "y", "w"]].set_axis([3, 1, 5, 2, 9, 4]).rename_axis("id").to_parquet()
    assert load(saved, sample_weight=-1).roles["w"] == "weight"
