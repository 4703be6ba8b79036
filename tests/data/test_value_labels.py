"""The files of Stata, SPSS and SAS."""

import datetime
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from harness.errors import HarnessError

CASES = Path(__file__).with_name("cases")
SOLD = {1: "kept", 2: "sold"}


@pytest.fixture(params=["sav", "zsav", "dta"])
def labelled_file(request, tmp_path):
    """Write columns with value labels, in each format that holds them itself."""

    def labelled_file(columns, labels, name="data"):
        frame, path = pd.DataFrame(columns), tmp_path / name
        if request.param == "dta":
            pyreadstat.write_dta(frame, path, variable_value_labels=labels)
        else:
            compress = request.param == "zsav"
            pyreadstat.write_sav(frame, path, variable_value_labels=labels, compress=compress)
        return path

    return labelled_file


def find_codes(dataset):
    return [caution.code for caution in dataset.cautions]


def test_a_stata_file_reads_as_pandas_reads_it(load):
    path = CASES / "19-stata.dta"
    assert load(path).fingerprint == load(pd.read_stata(path)).fingerprint


def test_labels_name_classes_and_categories(load, labelled_file):
    columns = {"zone": [1, 2, 3, 4, 5, 1], "y": [1, 2] * 3}
    path = labelled_file(columns, {"zone": {1: "NA", 2: "1,5", 3: "east", 4: "east"}, "y": SOLD})
    dataset = load(path)
    assert dataset.labels[dataset.problem.y_true].tolist() == ["kept", "sold"] * 3
    assert dataset.features["zone"].tolist() == ["NA", "1,5", "east (3)", "east (4)", "5", "NA"]
    assert load(path, numeric="zone").features["zone"].tolist() == columns["zone"]


def test_a_few_labels_leave_numbers_as_they_are(load, labelled_file):
    columns = {"mood": [1, 2, 3, 4, 5, 3], "age": [31, 45, 999, 31, 60, 52], "y": [1, 2] * 3}
    path = labelled_file(columns, {"mood": {1: "bad", 5: "good"}, "age": {999: "refused"}})
    dataset = load(path)
    assert dataset.features.to_dict("list") == {key: columns[key] for key in ("mood", "age")}
    (caution,) = (one for one in dataset.cautions if one.code == "labelled_codes")
    assert 'amounts: 999 ("refused") in "age".' in caution.message
    mended = load(path, missing=[999])
    assert np.isnan(mended.features["age"][2])
    assert "labelled_codes" not in find_codes(mended) + find_codes(load(path, numeric="age"))


def test_a_test_file_is_read_by_the_labels_of_both_files(load, labelled_file):
    columns = {"x": [1.5, 2, 3, 2], "y": [1, 2] * 2}
    train, test = labelled_file(columns, {"y": SOLD}), labelled_file(columns, {}, "test")
    dataset = load(train, test_path=test)
    assert dataset.labels[dataset.problem.y_true].tolist() == [SOLD[1], SOLD[2]] * 4
    assert load(train, test_path=test, numeric="y").problem.classes == ("1", "2")
    swapped = labelled_file(columns, {"y": {1: SOLD[2], 2: SOLD[1]}}, "swapped")
    with pytest.raises(HarnessError, match='the code 1 of "y"'):
        load(train, test_path=swapped)


def test_keys_and_new_rows_may_hold_the_codes(load, labelled_file):
    columns = {"q": [1, 2, 9, 1, 2, 1], "y": [0, 1, 1, 1, 0, 9]}
    labels = {"q": {1: "a", 2: "b", 9: "refused"}, "y": {0: "well", 1: "ill", 9: "unknown"}}
    path = labelled_file(columns, labels)
    for missing in ([9], {"q": [9], "y": [9]}):
        dataset = load(path, missing=missing, positive=1)
        assert (dataset.problem.classes, dataset.problem.positive) == (("ill", "well"), 0)
        new = dataset.reader.transform(pd.DataFrame({"q": [2.0, 9.0, 1.0]})).q
        assert new.cat.codes.tolist() == [1, -1, 0]
    binary = labelled_file({"x": [1.5, 2, 3], "y": [0, 1, 1]}, {"y": {0: "well", 1: "ill"}}, "two")
    assert load(binary).problem.positive == 0


def test_spss_codes_that_are_declared_missing_are_missing(load, tmp_path):
    columns = {"x": [1.5, -9, 97, 4, 5], "s": list("uvxuv"), "y": [1, 2, 1, 2, 9]}
    pyreadstat.write_sav(
        pd.DataFrame(columns),
        tmp_path / "t",
        variable_value_labels={"y": SOLD | {9: "no answer"}, "s": {"u": "up", "v": "down"}},
        missing_ranges={"x": [{"lo": 90, "hi": 99}, -9], "s": ["x"], "y": [9]},
    )
    dataset = load(tmp_path / "t")
    assert dataset.problem.classes == ("kept", "sold")
    assert "missing_target" in find_codes(dataset)
    np.testing.assert_array_equal(dataset.features["x"], [1.5, np.nan, np.nan, 4])
    assert dataset.features["s"].dropna().to_dict() == {0: "up", 1: "down", 3: "up"}


def test_statas_extended_missing_values_are_missing(load, tmp_path):
    frame = pd.DataFrame({"x": [1.5, "a", 3.0, "b"], "y": [1, 2] * 2})
    pyreadstat.write_dta(frame, tmp_path / "t", missing_user_values={"x": ["a", "b"]})
    np.testing.assert_array_equal(load(tmp_path / "t").features["x"], [1.5, np.nan, 3, np.nan])


def test_sas_takes_its_labels_from_the_catalog_beside_it(load, tmp_path):
    with zipfile.ZipFile(CASES / "sas-with-catalog.zip") as archive:
        archive.extractall(tmp_path)
    path = tmp_path / "houses.sas7bdat"
    for dataset in (load(path), load(CASES / "sas-with-catalog.zip")):
        assert dataset.labels[dataset.problem.y_true].tolist() == ["kept", "sold"] * 3
        np.testing.assert_array_equal(dataset.features["size"], [0, 1.5, np.nan, 4.5, 6, 7.5])
        assert dataset.features["town"].isna().tolist() == [False, False, True] * 2
    (tmp_path / "formats.sas7bcat").unlink()
    assert load(path).problem.classes == ("1", "2")


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_stored_types_hold_beside_decimal_commas(load, tmp_path, writer):
    columns = {
        "x": [1.234, 2.013, 3.456, 0.0],
        "rate": ["1,5", "2,5", "1,5", "3"],
        "day": [datetime.date(2024, month, 1) for month in (1, 2, 3, 4)],
        "hour": [datetime.time(hour) for hour in (1, 2, 3, 1)],
        "y": list("abab"),
    }
    getattr(pyreadstat, writer)(pd.DataFrame(columns), tmp_path / "t")
    features = load(tmp_path / "t").features
    assert features["x"].tolist() == columns["x"]
    assert features["day"].dt.date.tolist() == columns["day"]
    assert features["hour"].tolist() == [3600, 7200, 10800, 3600]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_a_file_that_is_cut_short_is_refused(load, tmp_path, frame, writer):
    getattr(pyreadstat, writer)(frame, tmp_path / "t")
    with pytest.raises(HarnessError, match="cut short"):
        load((tmp_path / "t").read_bytes()[:-301])


def test_a_transport_file_of_two_data_sets_is_refused(load, tmp_path, frame):
    pyreadstat.write_xport(frame, tmp_path / "t", file_format_version=5)
    data = (tmp_path / "t").read_bytes()
    with pytest.raises(HarnessError, match="2 data sets"):
        load(data + data[240:])


@pytest.mark.parametrize("platform", sorted({sys.platform, "darwin"}))
def test_a_header_that_would_crash_the_library_is_refused(load, tmp_path, monkeypatch, platform):
    elsewhere = SimpleNamespace(platform=platform, executable=sys.executable, path=sys.path)
    monkeypatch.setattr("harness.data.formats.readstat.sys", elsewhere)
    frame = pd.DataFrame({"x": [1.5, 2], "y": [1, 2]})
    pyreadstat.write_sav(frame, tmp_path / "t", variable_value_labels={"y": SOLD})
    data = (tmp_path / "t").read_bytes()
    # This record says that the labels belong to variable 2. There is no variable 99.
    record = np.array([4, 1, 2], "<i4").tobytes()
    with pytest.raises(HarnessError, match="its header is not valid"):
        load(data.replace(record, record[:8] + b"c\0\0\0"))
    assert load(data).features["x"].tolist() == [1.5, 2]


def test_an_old_stata_file_may_need_its_encoding_named(load, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2, 4, 2], "y": ["да", "нет"] * 2})
    frame["y"] = [word.encode("cp1251").decode("latin-1") for word in frame["y"]]
    frame.to_stata(tmp_path / "t", write_index=False)
    assert load(tmp_path / "t", encoding="cp1251").problem.classes == ("да", "нет")
