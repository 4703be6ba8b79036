import json

import numpy as np
import pandas as pd
import pytest

from harness.errors import HarnessError
from harness.options import Limits


@pytest.fixture
def workbook(tmp_path, frame):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Please cite us"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="All", index=False, startrow=2, startcol=1)
        frame[:20].to_excel(book, sheet_name="2024", index=False)
        book.sheets["All"]["A1"] = "Customers"
    return path


def test_the_data_sheet_is_found_and_said(load, workbook, frame):
    dataset = load(workbook)
    assert dataset.fingerprint == load(frame).fingerprint
    assert 'sheet "All"' in dataset.notices[0]


def test_a_sheet_can_be_named(load, workbook):
    assert len(load(workbook, sheet=2024).problem) == 20
    with pytest.raises(HarnessError, match="Notes, All, 2024"):
        load(workbook, sheet="Data")


def test_stored_numbers_are_not_taken_for_thousands(load, tmp_path):
    cells = {"a": [1.234, 2.345, 3.456, 1.234], "b": ["1,5", "2,5", "1,5", "3"], "y": list("abab")}
    pd.DataFrame(cells).to_excel(tmp_path / "book.xlsx", index=False)
    assert load(tmp_path / "book.xlsx").features.iloc[0].tolist() == [1.234, 1.5]


def test_parquet_and_json_read_as_csv_does(load, frame):
    frame["day"] = pd.date_range("2024-01-01", periods=40)
    frame["active"] = frame["age"] % 3 == 0
    frame.loc[3, ["spend", "plan"]] = None
    texts = frame.astype({"day": str})
    twins = [
        frame.to_parquet(),
        texts.to_json(orient="records", lines=True),
        "// exported\n" + texts.to_json(orient="records", indent=2),
    ]
    assert {load(twin).fingerprint for twin in twins} == {load(frame).fingerprint}


def test_json_objects_are_flattened_and_lists_left_out(load):
    rows = [{"a": {"b": at % 4}, "tags": [at], "y": at % 2} for at in range(8)]
    dataset = load("\n".join(map(json.dumps, rows)))
    assert dataset.roles == {"a.b": "numeric", "tags": "nested", "y": "target"}


def test_a_key_of_another_format_is_not_ignored_in_silence(load, frame):
    assert "dataset.sheet does not apply" in " ".join(load(frame, sheet="a").notices)


HEADER = """% a comment
@RELATION r
@attribute 'the size' REAL
@attribute kind { 'big, red' , NA, "it's" }
@attribute outcome {unused, None, 'so so'}
@DATA
"""


def test_arff_values_are_taken_as_declared(load):
    rows = "1.5 , 'big, red' , None\n?,NA,'so so' % why\n2,'it\\'s',None\n3,?,'so so'\n4,NA,?\n"
    dataset = load(HEADER + rows)
    assert dataset.problem.classes == ("None", "so so")
    assert "no rows: unused" in " ".join(dataset.notices)
    np.testing.assert_array_equal(dataset.features["the size"], [1.5, np.nan, 2, 3])
    assert dataset.features["kind"].tolist()[:3] == ["big, red", "NA", "it's"]
    assert dataset.features["kind"].isna().tolist() == [False, False, False, True]


def test_what_sparse_arff_omits_is_zero_or_the_first_value(load):
    dataset = load(HEADER + "{0 2, 2 None}\n{1 NA}\n{}\n{0 ?, 1 NA, 2 None}\n")
    np.testing.assert_array_equal(dataset.features["the size"], [2, 0, 0, np.nan])
    assert dataset.features["kind"].tolist() == ["big, red", "NA", "big, red", "NA"]
    assert dataset.labels[dataset.problem.y_true].tolist() == ["None", "unused", "unused", "None"]


def test_sparse_arff_stays_sparse_and_may_be_multilabel(load):
    header = "@relation 'r: -C 2'\n" + "".join(f"@attribute {name} {{0,1}}\n" for name in "abc")
    dataset = load(header + "@attribute d numeric\n@data\n{0 1,3 2.5}\n{1 1,2 1}\n{0 1,1 1}\n")
    assert dataset.features.toarray().tolist() == [[0, 2.5], [1, 0], [0, 0]]
    assert dataset.problem.y_true.tolist() == [[1, 0], [0, 1], [1, 1]]


def test_arff_dates_follow_their_pattern(load):
    text = '@relation r\n@attribute d date "dd/MM/yyyy"\n@attribute c {a,b}\n@data\n'
    dataset = load(text + "01/02/2024,a\n03/04/2024,b\n")
    assert dataset.features["d"].dt.month.tolist() == [2, 4]


LIBSVM = "+1 1:0.5 3:2 # a note\n-1 2:1\n+1\n-1 1:4\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + "1,NA,None\n2,small,None\n", 'line 8 .* "small"'),
        (HEADER + "1,NA\n", "line 7 .* 2 values where 3"),
        (HEADER + "x,NA,None\n", "line 7 .* a number"),
        (HEADER + "1,NA,None,{2}\n", "line 7 .* weight"),
        (HEADER + "{7 1}\n", "line 7 .* index"),
        (LIBSVM + "+1 1:x\n", "line 5 .* not libsvm"),
        ('{"x": 1, "y": "a"}\n{"x": 2, "y"\n{"x": 3}\n', "line 2 .* JSON"),
        (b"PAR1\0\0\0", "Parquet"),
        (b"PK\x03\x04\0\0\0", "workbook"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_by_its_place(load, content, cause):
    with pytest.raises(HarnessError, match=cause):
        load(content)


def test_libsvm_keeps_its_labels_and_stays_sparse(load):
    dataset = load(LIBSVM)
    assert dataset.features.format == "csr"
    assert dataset.features.toarray().tolist() == [[0.5, 0, 2], [0, 1, 0], [0, 0, 0], [4, 0, 0]]
    assert (dataset.problem.classes, dataset.labels.tolist()) == (("-1", "+1"), [-1, 1])


def test_libsvm_files_share_one_base_and_width(load, write):
    dataset = load(LIBSVM, test_path=write("1 0:7 1:8\n-1 5:9\n", "test"))
    assert dataset.features[[0, 4, 5]].toarray().tolist() == [
        [0, 0.5, 0, 2, 0, 0],
        [7, 8, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 9],
    ]
    assert dataset.folds.tolist() == [-1, -1, -1, -1, 0, 0]


def test_libsvm_may_list_several_labels(load):
    assert load("1,2 1:1\n2 2:1\n 1:3\n").problem.y_true.tolist() == [[1, 1], [0, 1], [0, 0]]


def test_a_huge_libsvm_index_meets_the_limit(load):
    with pytest.raises(HarnessError, match=r"limits\.columns"):
        load("1 2000000000:1\n0 1:1\n", Limits())
