import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.compat import TEXT_DTYPE
from harness.data import from_arrays
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

X = np.column_stack([np.arange(12), np.ones(12), np.arange(12) % 5 / 2])
Y = np.arange(12) % 2


def build(X, y, groups=None, time=None, folds=None, **keys):
    options = DatasetOptions(**keys)
    return from_arrays(X, y, options, Limits(), groups=groups, time=time, folds=folds)


def test_nothing_of_a_numeric_array_is_dropped():
    dataset = build(X, Y)
    np.testing.assert_array_equal(dataset.features, X)
    assert dataset.raw is X


@pytest.mark.parametrize(
    "values", [[10, 9], [True, False], [1.0, 0.0], ["10", "9"], ["b", "B"], ["yes ", "no"]]
)
@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_labels_are_the_callers_own_in_numpys_order(values, form):
    dataset = build(X, form(values * 6))
    assert repr(dataset.labels.tolist()) == repr(np.unique(values).tolist())
    assert dataset.labels[dataset.problem.y_true].tolist() == values * 6


def test_raw_keeps_its_type_without_dropped_rows_and_columns(frame):
    frame = frame.assign(who=np.arange(40) // 4, n=range(40)).set_axis(range(100, 140))
    frame.loc[101, "y"] = None
    dataset = build(frame, "y", groups="who", drop=("spend",))
    pd.testing.assert_frame_equal(dataset.raw, frame.drop(index=101)[["age", "plan", "n"]])
    assert list(dataset.features) == ["age", "plan"]


def test_texts_and_sparse_matrices_keep_their_form():
    texts = [f"this is note {at}" for at in range(12)]
    dataset = build(texts, [None, *Y[1:]])
    assert dataset.raw == texts[1:]
    assert dataset.features.dtypes.tolist() == [TEXT_DTYPE]
    dataset = build(sparse.coo_array(X), Y, drop=(-1,))
    assert dataset.features.format == dataset.raw.format == "csr"
    np.testing.assert_array_equal(dataset.raw.toarray(), X[:, :2])


def test_vectors_shape_the_splits_and_make_no_features():
    dataset = build(X, Y, groups=np.arange(12) // 3, time=-np.arange(12), folds=[0, 1, 2] * 4)
    assert dataset.features.shape == (12, 3)
    assert dataset.problem.groups[-1] == "3"
    assert dataset.time.argmin() == 11
    assert dataset.folds.tolist() == [0, 1, 2] * 4


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, pd.DataFrame])
def test_a_matrix_is_a_multilabel_target(form):
    y_true = np.column_stack([Y, np.arange(12) % 3 == 0])
    np.testing.assert_array_equal(build(X, form(y_true)).problem.y_true, y_true)


@pytest.mark.parametrize(
    ("arguments", "keys", "cause"),
    [
        ((X, Y[1:]), {}, "12 rows"),
        ((X, Y), {"target": 0}, "twice"),
        ((X, Y), {"path": "a.csv"}, "does not apply"),
        ((np.zeros((12, 2, 2)), Y), {}, "as a table"),
        ((X + 1j, Y), {}, "complex"),
        ((pd.DataFrame(X), pd.Series(Y)[::-1]), {}, "different orders"),
    ],
)
def test_bad_arguments_are_refused(arguments, keys, cause):
    with pytest.raises(HarnessError, match=cause):
        build(*arguments, **keys)


def test_any_changed_cell_changes_the_fingerprint(load, frame):
    extra = {"n": range(40), "day": "2024-01-01", "note": [f"a b c {at}" for at in range(40)]}
    frame = frame.assign(who=np.arange(40) // 4, **extra)
    changes = {"age": 99, "spend": 0.01, "plan": "new", "y": "maybe", "who": 0, "n": 77}
    changes |= {"day": "2024-01-02", "note": "a b c"}
    frames = [frame, frame.assign(spend=np.nextafter(frame.spend, 0))]
    for name, value in changes.items():
        frames.append(frame.copy())
        frames[-1].loc[39, name] = value
    assert len({load(one, group="who").fingerprint for one in frames}) == len(frames)
    assert len({build(one, "y", groups="who").fingerprint for one in frames}) == len(frames)


def test_what_only_raw_shows_changes_the_fingerprint(frame):
    twins = [frame, frame.assign(plan=frame.plan + " "), frame.astype({"age": float})]
    assert len({build(twin, "y").fingerprint for twin in twins}) == 3


def test_the_fingerprint_is_the_same_in_another_process(load, write, frame):
    path = write(frame)
    code = (
        "import sys; from harness.data import load_dataset; from harness.options import *;"
        "print(load_dataset(DatasetOptions(path=sys.argv[1]), Limits(), 1).fingerprint,"
        "'sklearn' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert printed.split() == [load(path).fingerprint, "False"]


MESSY = """ Size ;day;zip;garage;ok;n;y
1,5;13/01/2024;007;None;TRUE;3;a
n/a;01/02/2024;120;Big;FALSE;-;b
1.200,25;;007;Small;TRUE;5;a
"""


def test_a_reader_types_new_rows_as_in_training(load, write):
    dataset = load(MESSY, categorical="zip")
    reader, raw = pickle.loads(pickle.dumps(dataset.reader)), pd.read_csv(write(MESSY), sep=";")
    for twin in (raw, raw.iloc[:, ::-1].assign(more=1), raw.to_numpy()[:, :-1], dataset.features):
        pd.testing.assert_frame_equal(reader.transform(twin), dataset.features)
    assert reader.transform(raw[1:2])["day"].dt.month.tolist() == [2]
    assert reader.transform(raw.assign(garage="Huge"))["garage"].tolist() == ["Huge"] * 3


def test_a_reader_refuses_what_it_would_misread(load, frame):
    reader = load(frame).reader
    with pytest.raises(HarnessError, match=r"lacks columns .*: spend"):
        reader.transform(frame.drop(columns="spend"))
    with pytest.raises(HarnessError, match='"old" in row 0'):
        reader.transform(frame.assign(age="old"))
    with pytest.raises(HarnessError, match="2 unnamed columns"):
        reader.transform(np.zeros((1, 2)))
    reader = load("a;b;y\n1.234;0,5;u\n2.500;1,5;v\n").reader
    with pytest.raises(HarnessError, match="thousands"):
        reader.transform(pd.DataFrame({"a": [1.234], "b": ["0,5"]}))


def test_a_reader_of_sparse_features_gives_sparse_ones():
    reader = build(sparse.csr_matrix(X), Y).reader
    for raw in (X, sparse.csc_matrix(X)):
        np.testing.assert_array_equal(reader.transform(raw).toarray(), X)
