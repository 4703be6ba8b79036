"""Whatever a file holds, it gives a sound result or a HarnessError."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.data import PredictionColumns, read_predictions
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

seeded = settings(max_examples=60, suppress_health_check=list(HealthCheck))

ROWS = [(at * 1.5, f"{at + 10}/01/2024", "uv"[at % 2], "ab"[at // 4]) for at in range(8)]
FRAME = pd.DataFrame(ROWS, columns=["x", "d", "c", "y"])
ARFF = "@relation r\n@attribute x real\n@attribute c {u,v}\n@attribute y {a,'b'}\n@data\n"
BOOK = io.BytesIO()
FRAME.to_excel(BOOK, index=False)
SAMPLES = {
    "csv": FRAME.to_csv(index=False).encode(),
    "quoted": FRAME.to_csv(index=False, sep=";", decimal=",", quoting=csv.QUOTE_ALL).encode(),
    "spaces": FRAME.to_csv(index=False, header=False, sep=" ").encode(),
    "gzip": gzip.compress(FRAME.to_csv(index=False).encode(), mtime=0),
    "jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "parquet": FRAME.to_parquet(),
    "excel": BOOK.getvalue(),
    "arff": (ARFF + "1,u,a\n?,'v',b\n3,u,b\n").encode(),
    "sparse arff": (ARFF + "{0 1,2 b}\n{1 v}\n{0 3}\n").encode(),
    "libsvm": b"+1 1:0.5 3:2\n-1 2:1\n+1 1:3\n-1 qid:1 3:1e3\n",
}
MARKS = [*"\n\r\t ,;|\"'\\{}[]:%#?@-.019eé\0", "", "NA", "inf", "null", "1e999", "9" * 25, "\n\n"]
PIECES = st.sampled_from([mark.encode() for mark in MARKS]) | st.binary(max_size=3)
EDITS = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from([0, 1, 2, 9, 60]), PIECES), max_size=5
)


def edited(data, edits):
    for place, length, piece in edits:
        at = place % (len(data) + 1)
        data = data[:at] + piece + data[at + length :]
    return data


def check(load, data, **keys):
    try:
        dataset = load(data, target=keys.pop("target", -1), **keys)
    except HarnessError:
        return
    problem = dataset.problem
    assert dataset.features.shape[0] == len(problem) == len(problem.row_numbers)
    assert problem.y_true.min() >= 0
    assert problem.y_true.max() < len(problem.classes) == len(set(problem.classes))


@pytest.mark.parametrize("kind", SAMPLES)
@seeded
@given(edits=EDITS)
def test_a_damaged_file_loads_or_is_refused(load, kind, edits):
    check(load, edited(SAMPLES[kind], edits), target=None if kind == "libsvm" else -1)


@pytest.mark.parametrize("kind", [None, "delimited", "arff", "libsvm", "jsonl", "excel", "parquet"])
@seeded
@given(data=st.binary() | st.lists(PIECES, max_size=40).map(b"".join))
def test_any_bytes_load_or_are_refused(load, kind, data):
    check(load, data, format=kind)


@seeded
@given(edits=EDITS)
def test_damaged_predictions_load_or_are_refused(write, edits):
    rows = (f"{at % 4},{at // 4},{at % 2},{'ab'[at % 4 // 2]},a,0.25,0.75\n" for at in range(8))
    data = ("row,repeat,fold,truth,prediction,score_a,score_b\n" + "".join(rows)).encode()
    sources = {"one": write(edited(data, edits), "one"), "two": write(data, "two")}
    for count in (1, 2):
        try:
            some = dict(list(sources.items())[:count])
            found = read_predictions(some, PredictionColumns(), DatasetOptions(), Limits())
        except HarnessError:
            continue
        assert all((np.diff(split.test) > 0).all() for split in found.partition.splits)
        for one in found.predictions.values():
            assert one.y_score is None or np.isfinite(one.y_score).all()


@seeded
@given(
    numbers=st.lists(st.floats(-1e9, 1e9), min_size=6, max_size=6),
    words=st.lists(st.text("ab ,;|\t\"'\né", max_size=8), min_size=6, max_size=6),
    separator=st.sampled_from(",;\t|"),
)
def test_what_pandas_writes_is_read_back(load, numbers, words, separator):
    frame = pd.DataFrame({"x": numbers, "w": [f"a{word}b" for word in words], "y": list("uvuvuv")})
    features = load(frame.to_csv(index=False, sep=separator), numeric="x", text="w").features
    assert features["x"].tolist() == numbers
    assert features["w"].tolist() == frame["w"].tolist()
