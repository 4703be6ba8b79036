import numpy as np
import pytest

from harness.errors import HarnessError


def test_groups_come_from_a_column_or_a_part_of_it(load, frame):
    frame["who"] = [f"s{at // 4}_{at % 4}" for at in range(40)]
    dataset = load(frame, group="who", group_pattern="(.+)_")
    assert dataset.problem.groups.tolist() == [f"s{at // 4}" for at in range(40)]
    assert dataset.roles["who"] == "group"
    assert "who" not in dataset.features


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"group": "plan", "group_pattern": "b"}, "misses"),
        ({"group": "plan", "group_pattern": "("}, "malformed"),
        ({"group_pattern": "a"}, "needs a column"),
        ({"group": "y"}, "is the target"),
        ({"group": "partial"}, "first in row 1"),
        ({"time": "partial"}, "first in row 1"),
        ({"time": "plan"}, "neither numbers nor dates"),
        ({"drop": ["age", "spend", "plan", "partial"]}, "no feature"),
    ],
)
def test_unusable_structure_is_refused(load, frame, keys, cause):
    with pytest.raises(HarnessError, match=cause):
        load(frame.assign(partial=[1, None] * 20), **keys)


def test_time_sorts_by_date_and_not_by_text(column):
    time = column(["13/01/2024", "01/02/2024", "31/12/2023"], time="x").time
    assert np.argsort(time).tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("cells", "folds"),
    [
        ([10, 2, 2, 10], [1, 0, 0, 1]),
        (["Train", "test"] * 2, [-1, 0] * 2),
        ([-1, 0, 1, 1], [-1, 0, 1, 1]),
    ],
)
def test_given_folds_are_numbered_from_zero(column, cells, folds):
    assert column(cells, fold="x").folds.tolist() == folds


def test_a_test_file_follows_the_main_one_and_is_matched_by_name(load, write, frame):
    test = write(frame[30:].iloc[:, ::-1].to_parquet(), "test.parquet")
    dataset = load(frame[:30], test_path=test)
    assert dataset.features.equals(load(frame).features)
    assert dataset.folds.tolist() == [-1] * 30 + [0] * 10
    assert dataset.problem.row_numbers.tolist() == list(range(40))


def test_a_test_file_needs_the_same_columns_and_labels(load, write, frame):
    with pytest.raises(HarnessError, match=r"lacks columns .*: y"):
        load(frame, test_path=write(frame.drop(columns="y"), "test.csv"))
    with pytest.raises(HarnessError, match="Spell the labels alike"):
        load(frame, test_path=write(frame.assign(y=[0, 1] * 20), "test.csv"))
