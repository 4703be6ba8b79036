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


def test_a_group_is_one_with_and_without_a_final_zero(column):
    groups = column(["7", "7.0", "8.0", "8.0", "8.1", "9"], group="x").problem.groups
    assert groups.tolist() == ["7", "7", "8.0", "8.0", "8.1", "9"]


@pytest.mark.parametrize("drop", [[], ["t"]])
def test_a_doubt_about_the_order_of_time_is_given_once(load, drop):
    rows = (f"0{at}/02/2024,{at + 12}-01-2024,{'ab'[at % 2]}\n" for at in range(1, 7))
    dataset = load("t,other,y\n" + "".join(rows), time="t", drop=drop)
    assert [caution.code for caution in dataset.cautions] == ["ambiguous_column"]


def test_a_stored_time_that_is_listed_as_missing_is_refused(load, frame):
    with pytest.raises(HarnessError, match="has no value in 1 row"):
        load(frame.assign(t=[-999, *range(39)]).to_parquet(), time="t", missing=[-999])


def test_a_wider_test_file_without_a_header_is_a_caution(load, write):
    test = write("a,1,0.5\nb,2,0.7\n" * 2, "test.csv")
    dataset = load("a,0.5\nb,0.7\n" * 3, target=0, test_path=test)
    assert "matched from the left" in dataset.cautions[0].message
