"""A Parquet file gives what the same frame in memory gives."""

import io
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.data import PredictionColumns, read_predictions
from harness.data.formats.arrow_internals import check_row_group, read_leaf
from harness.data.sources.memory import from_arrays
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits


def assert_same_as_in_memory(dataset, frame):
    expected = from_arrays(frame, "y", DatasetOptions(), Limits())
    assert dataset.roles == expected.roles
    pd.testing.assert_frame_equal(dataset.features, expected.features)


def test_decimals_keep_their_value_beside_decimal_commas(load, frame):
    amounts = [f"{2 + at % 7}.{13 + at:03}" for at in range(40)]
    frame["amount"] = [None, *map(Decimal, amounts[1:])]
    frame["rate"] = [f"{at % 9},5" for at in range(40)]
    features = load(frame.to_parquet()).features
    np.testing.assert_array_equal(features["amount"], [np.nan, *map(float, amounts[1:])])
    assert features["rate"].tolist()[:2] == [0.5, 1.5]


@pytest.mark.parametrize("start", [10**17, 10**25])
def test_long_decimal_keys_stay_apart(load, frame, start):
    frame["customer"] = [Decimal(start + at // 2) for at in range(40)]
    assert len(set(load(frame.to_parquet(), group="customer").problem.groups)) == 20


def test_structs_are_flattened_at_every_depth(load, frame):
    nested = [{"a": {"b": {"c": at % 5}, "d": "uv"[at % 2]}} for at in range(39)]
    dataset = load(frame.assign(s=[*nested, None]).to_parquet())
    flat = pd.json_normalize([*nested, {}]).add_prefix("s.")
    assert_same_as_in_memory(dataset, frame.join(flat[["s.a.b.c", "s.a.d"]]))


def test_categories_that_are_numbers_stay_categories(load, frame):
    frame["zone"] = pd.Categorical([10, 20, None, 30] * 10)
    frame["flag"] = pd.Categorical([True, False] * 20)
    dataset = load(frame.to_parquet())
    assert dataset.roles["zone"] == "categorical"
    assert_same_as_in_memory(dataset, frame)
    without_pandas = io.BytesIO()
    pq.write_table(pa.Table.from_pandas(frame).replace_schema_metadata(), without_pandas)
    assert_same_as_in_memory(load(without_pandas.getvalue()), frame)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([at % 20 for at in range(40)]),
        pd.Index([at // 2 for at in range(40)], name="patient"),
        pd.Index([at**2 for at in range(40)], name="customer"),
        pd.date_range("2024-01-01", periods=40),
        pd.MultiIndex.from_product([list("abcd"), range(10)], names=["site", None]),
        pd.RangeIndex(5, 45, name="line"),
    ],
    ids=range(6),
)
def test_a_saved_index_is_no_feature(load, frame, index):
    frame.index = index
    assert_same_as_in_memory(load(frame.to_parquet()), frame)
    assert_same_as_in_memory(load(frame.to_parquet(), target=-1), frame)


def test_an_index_of_ids_is_still_covered_by_the_fingerprint(load, frame):
    shuffled = frame.sample(frac=1, random_state=0)
    as_column = shuffled.assign(__index_level_0__=shuffled.index).to_parquet(index=False)
    assert load(shuffled.to_parquet()).fingerprint == load(as_column).fingerprint


def test_an_index_that_repeats_only_across_two_files_is_no_feature(load, write, frame):
    train, test = frame.set_axis(np.arange(40)[::-1] ** 2), frame.set_axis(np.arange(40) ** 2)
    for other in (test, frame):
        dataset = load(train.to_parquet(), test_path=write(other.to_parquet(), "test"))
        assert list(dataset.features) == ["age", "spend", "plan"]


def test_an_index_that_the_user_names_is_found(load, frame):
    frame["patient"] = [at // 4 for at in range(40)]
    data = frame.set_index(["y", "patient"]).to_parquet()
    expected = load(frame, group="patient").problem
    for found in (load(data, group="Patient"), load(data, target="y", group="patient")):
        assert found.problem.y_true.tolist() == expected.y_true.tolist()
        assert found.problem.groups.tolist() == expected.groups.tolist()
    assert load(data, numeric="patient").roles["patient"] == "numeric"
    by_position = load(frame.set_index("patient").to_parquet(), target=-1, group="patient")
    assert by_position.roles["y"] == "target"
    ranged = frame.rename_axis("line").to_parquet()
    assert load(ranged, time="line").time.tolist() == list(range(40))


@pytest.mark.parametrize(("name", "row"), [("id", None), ("case", "case")])
@pytest.mark.parametrize("index", [pd.RangeIndex(6), pd.Index([9, 3, 4, 1, 7, 20])], ids=range(2))
def test_an_index_pairs_the_rows_of_predictions(write, index, name, row):
    labels = {"truth": list("aaabbb"), "prediction": list("abbbba")}
    frame = pd.DataFrame(labels, index=index.rename(name))
    sources = {"a": write(frame.to_parquet(), "a"), "b": write(frame[::-1].to_parquet(), "b")}
    found = read_predictions(sources, PredictionColumns(row=row), DatasetOptions(), Limits())
    first, second = (one.y_pred.tolist() for one in found.predictions.values())
    assert first == second


def test_a_footer_that_contradicts_itself_is_refused(load, frame):
    # The column is declared as required, but its statistics count missing values.
    data = frame.to_parquet()
    damaged = data.replace(b"\x25\x02\x18\x03age", b"\x25\x00\x18\x03age")
    assert damaged != data
    with pytest.raises(HarnessError, match="damaged"):
        load(damaged)


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_leaf_of_a_nested_column_is_read_alone(batch_size):
    written = pa.BufferOutputStream()
    pq.write_table(pa.table({"x": [1, 2, 3], "s": [{"a": 1, "b": "t"}] * 3}), written)
    file = pq.ParquetFile(written.getvalue())
    assert hasattr(file, "reader"), "pyarrow has changed, and read_leaf now always falls back"
    public = {name: getattr(file, name) for name in ("schema", "iter_batches", "read_row_group")}
    for source in (file, SimpleNamespace(**public)):
        check_row_group(source, 0)
        batches = read_leaf(source, 0, 2, batch_size)
        assert [row for batch in batches for row in batch.to_pylist()] == [{"s": {"b": "t"}}] * 3
