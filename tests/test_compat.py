"""What differs between versions of pandas and pyarrow. `make test-lowest` runs these too."""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from harness import compat
from harness.data.cells import to_series, to_strings
from harness.data.fingerprint import fingerprint


def make_text(*cells):
    return to_series(to_strings(cells))


def test_dates_keep_their_year_and_their_own_offset():
    dates = {
        "2020-01-01 10:00+02:00": "2020-01-01T08:00",
        "2020-01-01 10:00": "2020-01-01T10:00",
        "2020-01-02 10:00:00-0130": "2020-01-02T11:30",
        "2020-01-02": "2020-01-02",
        "2020-03": "2020-03-01",
        "2020-01-01T10:00:00.123456789Z": "2020-01-01T10:00:00.123456",
        "9999-12-31 23:00+01": "9999-12-31T22:00",
        "0001-01-01": "0001-01-01",
        "1600-02-29": "1600-02-29",
        "1500-02-29": "NaT",
        "2020-02-30": "NaT",
        None: "NaT",
    }
    right = np.array(list(dates.values()), "datetime64[us]")
    np.testing.assert_array_equal(compat.parse_iso_dates(make_text(*dates)), right, strict=True)


def test_dates_in_a_format_keep_their_year():
    found = compat.parse_dates(
        make_text("31/12/9999", "01/02/2020", "30/02/2020", None), "%d/%m/%Y"
    )
    right = [datetime(9999, 12, 31), datetime(2020, 2, 1), None, None]
    assert compat.to_naive_utc(found).tolist() == right
    assert found.dtype == "datetime64[us, UTC]"


@pytest.mark.parametrize("arrow_composes", {False, compat._ARROW_COMPOSES})
def test_accents_are_composed(monkeypatch, arrow_composes):
    monkeypatch.setattr(compat, "_ARROW_COMPOSES", arrow_composes)
    text = to_strings(["cafe\u0301", "caf\u00e9", "\uff11", "", None])
    assert compat.normalize_unicode(text, "NFC").to_pylist() == ["café", "café", "\uff11", "", None]
    assert compat.normalize_unicode(text, "NFKC").to_pylist() == ["café", "café", "1", "", None]


def test_a_missing_value_does_not_become_text():
    frame = compat.arrow_to_frame(pa.table({"x": ["nan", None]}))
    for cells in (frame.x, compat.infer_text(pd.Series(["nan", None]))):
        assert cells.dtype == compat.TEXT_DTYPE
        assert cells.isna().tolist() == [False, True]
    assert compat.make_text_index(["nan", None]).isna().tolist() == [False, True]


def test_only_text_is_taken_for_text():
    assert compat.holds_text(pd.Series(["007", None]))
    assert not compat.holds_text(pd.Series(["007", 7]))
    assert not compat.holds_text(pd.Series(["007"], dtype="category"))


def test_text_has_the_fingerprint_that_saved_runs_hold():
    frame = pd.DataFrame({"a": make_text("x", None), "b": pd.Categorical(["y", None])})
    assert fingerprint(frame) == "e1ed344ba48be321fd9a862daa4d36cb"
