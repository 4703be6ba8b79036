"""Dividing the rows into subgroups, for a data set and for predictions made elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.data import PredictionColumns, describe_rows, from_arrays, read_predictions
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits, Options, parse

N_ROWS = 120


@pytest.fixture(params=["feature", "dropped", "python", "predictions"])
def divide(request, load, write):
    """Return each row's subgroup of a column z, which is repeated to the length of the table."""

    def divide(cells, slices=("z",)):
        n_rows = max(N_ROWS, len(cells))
        z = pd.Series(cells).iloc[np.arange(n_rows) % len(cells)].reset_index(drop=True)
        frame = pd.DataFrame({"z": z, "x": np.linspace(0, 1, n_rows), "y": z.index % 2})
        columns = parse(Options, {"slices": slices}).slice_columns
        if request.param == "predictions":
            named = PredictionColumns(truth="y", score=("x",))
            sources, options = {"m": write(frame)}, DatasetOptions()
            details = read_predictions(sources, named, options, Limits(), slices=columns).details
        elif request.param == "python":
            details = describe_rows(from_arrays(frame, "y", DatasetOptions(), Limits()), columns)
        else:
            dataset = load(frame, drop=["z"] if request.param == "dropped" else [])
            details = describe_rows(dataset, columns)
        (slicing,) = details.slicings
        return pd.Categorical.from_codes(slicing.codes, slicing.subgroups)[: len(cells)]

    return divide


def test_numbers_are_cut_at_the_quartiles(divide):
    numbers = np.random.default_rng(0).normal(50, 20, N_ROWS)
    found = divide(numbers)
    assert found.codes.tolist() == pd.qcut(numbers, 4).codes.tolist()
    points = [float(name.split()[0]) for name in found.categories[1:]]
    assert np.digitize(numbers, points).tolist() == found.codes.tolist()


@pytest.mark.parametrize("slices", [{"z": [30, 60]}, [{"z": [60, 30]}], ["z", {"Z": [30, 60]}]])
def test_a_given_point_begins_its_subgroup(divide, slices):
    assert list(divide([29.9, 30, 59, 60, np.nan], slices)) == [
        *("under 30", "30 to under 60", "30 to under 60", "60 or more", "(missing)")
    ]


def test_a_column_of_mostly_zeros_still_gives_two_subgroups(divide):
    found = divide([0.0] * 110 + [1.5 * at for at in range(2, 12)])
    assert found.value_counts().to_dict() == {"under 3": 110, "3 or more": 10}


def test_dates_are_cut_at_the_quartiles(divide):
    days = pd.date_range("2024-01-01", periods=N_ROWS)
    found = divide(days)
    assert found.value_counts().tolist() == [30] * 4
    assert (found[29], found[90]) == ("before 2024-01-31", "2024-03-31 or later")


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2, 3, 10],
        [True, False],
        ["TRUE", "FALSE"],
        ["00501", "01234", "99999"],
        [f"{month:02}" for month in range(1, 13)],
        ["=1+1", "<b>", "é", "None"],
    ],
)
def test_each_of_a_few_values_is_a_subgroup_under_its_own_spelling(divide, cells):
    assert list(divide(cells)) == list(map(str, cells))


def test_spellings_of_one_boolean_are_one_subgroup(divide):
    assert list(divide(["TRUE", "false", "true"])) == ["TRUE", "false", "TRUE"]


def test_codes_are_numbers_once_they_are_cut(divide):
    assert list(divide(["08", "14"], {"z": [12]})) == ["under 12", "12 or more"]


def test_a_single_row_and_the_missing_values_are_subgroups(divide):
    found = divide(["f"] * 60 + ["m"] * 57 + ["other", None, "?"])
    assert found.value_counts().to_dict() == {"f": 60, "m": 57, "other": 1, "(missing)": 2}


@pytest.mark.parametrize(
    ("cells", "slices", "message"),
    [
        ([f"name{at}" for at in range(3000)], ["z"], '"z" has 3,000 values, and slices takes 50'),
        ([f"town{at % 2000}" for at in range(4000)], ["z"], '"z" has 2,000 values'),
        (np.arange(3000) + 100, ["z"], '"z" has 3,000 values'),
        ([1.5, 2.5], {"z": list(range(60))}, "at 60 points"),
        (["a", "b"], ["q"], 'no column "q"'),
        (["a", "b"], ["y"], "names the (target|truth)"),
        (["a", "b"], {"z": [1]}, "does not hold numbers"),
        ([1.5, 2.5], {"z": ["old"]}, "each with a list of numbers or null"),
        ([1.5, 2.5], [{"z": [2]}, {"z": [2.2]}], "in two ways"),
        ([1.5, 2.5], {"z": [9]}, 'all rows into one subgroup of "z": "under 9"'),
        (["a"], ["z"], "all rows into one subgroup"),
        ([None], ["z"], "which is empty"),
        (["a", "b"], [np.arange(N_ROWS)], "name of one column"),
    ],
)
def test_bad_slices_are_refused(divide, cells, slices, message):
    with pytest.raises(HarnessError, match=message):
        divide(cells, slices)


def test_a_recurring_id_is_not_cut_at_its_quartiles(load):
    rows = np.arange(400)
    dataset = load(pd.DataFrame({"patient_id": rows // 2, "x": rows % 7, "y": rows % 2}))
    with pytest.raises(HarnessError, match='"patient_id" has 200 values'):
        describe_rows(dataset, [("patient_id", None)])


def test_the_groups_and_a_forced_role_slice_by_each_value(load):
    rows = np.arange(80)
    frame = pd.DataFrame({"site": rows % 8, "ward": rows % 10, "x": rows % 7, "y": rows % 2})
    dataset = load(frame, group="site", drop=["ward"], categorical=["ward"])
    site, ward = describe_rows(dataset, [("site", None), ("ward", None)]).slicings
    assert (site.codes.tolist(), ward.codes.tolist()) == (list(rows % 8), list(rows % 10))


def test_markers_of_missing_values_apply_to_a_dropped_column(load):
    frame = pd.DataFrame({"age": [20, -999, 70, 40], "x": [1.5, 2, 3, 4], "y": [0, 1, 0, 1]})
    dataset = load(frame, drop=["age"], missing={"age": [-999]})
    (age,) = describe_rows(dataset, [("age", [50])]).slicings
    assert [age.subgroups[code] for code in age.codes] == [
        *("under 50", "(missing)", "50 or more", "under 50")
    ]


def test_a_column_of_a_sparse_matrix_slices():
    X = sparse.csr_matrix([[0, 1.5], [1, 2.5], [0, 0], [1, 1]])
    dataset = from_arrays(X, [0, 0, 1, 1], DatasetOptions(), Limits())
    assert describe_rows(dataset, [(0, None)]).slicings[0].codes.tolist() == [0, 1, 0, 1]
