import numpy as np
import pandas as pd
import pytest

from harness.compat import TEXT_DTYPE
from harness.data import read_table
from harness.errors import HarnessError
from harness.notices import condense_notices
from harness.options import DatasetOptions, Limits


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1,234.5", "1,000", "7"], [1234.5, 1000, 7]),
        (["1 234,5", "1\xa0000", "7"], [1234.5, 1000, 7]),
        (["1.234.567", "1.000", "7"], [1234567, 1000, 7]),
        (["1.234", "2.500", "7"], [1.234, 2.5, 7]),
        (["12%", "7.5 %", "0%"], [12, 7.5, 0]),
        (["$40", "-$1,200.50", "($3)"], [40, -1200.5, -3]),
        (["3 kg", "4.5 kg", "\u22121 kg"], [3, 4.5, -1]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        *(
            (["1.5", marker, "2"], [1.5, np.nan, 2])
            for marker in ["", "?", " ?", "NA", "n/a", "-", "inf", "#DIV/0!"]
        ),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, numbers):
    values = column(cells * 2).features["x"]
    assert values.dtype == float
    np.testing.assert_array_equal(values, numbers * 2)


@pytest.mark.parametrize("cells", [["1,234", "2,500"], ["1,5", "2.5"]])
def test_a_doubtful_decimal_mark_is_refused(column, cells):
    with pytest.raises(HarnessError, match=r"(?s)column \"x\".*dataset\.decimal"):
        column(cells * 2)


def test_the_decimal_mark_comes_from_the_user_or_from_other_columns(column, load):
    assert column(["1,234", "2,500"], decimal=",").features["x"].tolist() == [1.234, 2.5]
    assert column(["1,234", "2,500"], decimal=".").features["x"].tolist() == [1234, 2500]
    assert load("a;b;y\n1.234;0,5;u\n2.500;1,5;v\n").features["a"].tolist() == [1234, 2500]


def test_a_stray_word_among_numbers_is_missing_and_is_said(column):
    dataset = column([*np.arange(30) / 4, "oops"])
    assert dataset.features["x"].isna().sum() == 1
    notice = 'Missing values in "x": 1 cell with no number, such as "oops" (dataset.categorical).'
    assert notice in dataset.notices


@pytest.mark.parametrize(
    "cells", [["1", "2", "3+"], ["3G", "4G"], ["1.2.10", "1.3.11"], ["45-67-89", "45-67-88"]]
)
def test_codes_are_categories(column, cells):
    assert column(cells * 4).features["x"].tolist() == cells * 4


def test_a_category_can_be_called_none_or_na(column):
    assert column(["None", "Some", "NA"] * 2).features["x"].isna().sum() == 2
    assert column(["EU", "APAC", "NA"] * 2).features["x"].isna().sum() == 0
    assert column(["None", "Some", "NA"] * 2, missing=[]).features["x"].isna().sum() == 0
    assert column([1, -999, 3] * 2, missing=[-999]).features["x"].isna().sum() == 2


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%d %b %Y"),
        *("%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%dT%H:%M:%SZ"),
        *("%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M:%S.%f"),
    ],
)
def test_dates_are_read_in_any_usual_spelling(column, spelling):
    dates = pd.to_datetime(["2024-02-01 00:30", "2023-12-31 12:05", "1999-05-13 19:00"])
    values = column([*dates.strftime(spelling), ""]).features["x"]
    assert values[:3].tolist() == list(dates if "%M" in spelling else dates.normalize())
    assert values.isna().tolist() == [False, False, False, True]


def test_offsets_are_brought_to_utc(column):
    values = column(["2024-01-01T12:00+02:00", "2024-01-01 12:00 -0530"]).features["x"]
    assert values.dt.strftime("%H:%M").tolist() == ["10:00", "17:30"]


@pytest.mark.parametrize(
    "cells", [["01/02/2024", "03/04/2024"], ["13/02/2024", "02/13/2024"], ["24-01-05", "24-02-27"]]
)
def test_day_and_month_are_never_swapped_in_silence(column, cells):
    with pytest.raises(HarnessError, match=r"dataset\.date_order"):
        column(cells)


@pytest.mark.parametrize(("order", "months"), [("dmy", [2, 4]), ("mdy", [1, 3])])
def test_the_date_order_can_be_given(column, order, months):
    dataset = column(["01/02/2024", "03/04/2024"], date_order=order)
    assert dataset.features["x"].dt.month.tolist() == months


def test_useless_columns_are_left_out_and_said(load, frame):
    extra = {"n": range(1, 41), "code": [f"K{at}" for at in range(40)], "one": 1, "void": None}
    dataset = load(frame.assign(user_id=np.arange(40) ** 2, **extra))
    assert list(dataset.features) == ["age", "spend", "plan"]
    assert "user_id, n, code (ID); one (constant); void (empty)" in " ".join(dataset.notices)


def test_every_role_can_be_given(load, frame):
    frame = frame.assign(n=range(40), day=20240101 + np.arange(40) % 9)
    keys = {"numeric": "n", "categorical": "age", "text": "plan", "date": "day", "drop": "spend"}
    types = load(frame, **keys).features.dtypes.to_dict()
    assert types == {"age": "category", "plan": TEXT_DTYPE, "n": float, "day": "datetime64[us]"}
    with pytest.raises(HarnessError, match="holds no numbers"):
        load(frame, numeric="plan")


def test_prose_is_text_and_many_levels_are_one_column(column):
    assert column([f"we met on day {at}" for at in range(30)]).roles["x"] == "text"
    features = column([f"town{at % 3000}" for at in range(9000)]).features
    assert features.shape == (9000, 2)
    assert len(features["x"].cat.categories) == 3000


def test_read_table_keeps_every_column(write):
    path = write("set;fold;a;b\niris;0;0,95;1\nwine;1;n/a;1\nglass;2;0,7;1\n")
    table = read_table(path, DatasetOptions(), Limits())
    assert list(table.select_dtypes("number")) == ["fold", "a", "b"]
    np.testing.assert_array_equal(table["a"], [0.95, np.nan, 0.7])
    assert table["set"].tolist() == ["iris", "wine", "glass"]
    assert table.attrs["cautions"] == ()


def test_read_table_passes_on_the_cautions_of_rows_and_columns(case):
    for number, code in ((7, "ambiguous_row"), (10, "ambiguous_column")):
        table = read_table(case(number), DatasetOptions(), Limits())
        assert [caution.code for caution in table.attrs["cautions"]] == [code]


def test_routine_notices_make_one_line(load, frame):
    dataset = load(frame.assign(n=range(40), plan=["NA", "a", "b", "c"] * 10), target="y")
    assert condense_notices(dataset.notices) == [
        'positive class "yes"; features: 2 numeric, 1 categorical; left out: n (ID). '
        "The report has the details."
    ]


@pytest.mark.parametrize(("bare", "n_cautions"), [("0.28", 1), ("28", 0), ("0", 0), ("0.5%", 0)])
def test_a_share_among_percentages_is_a_caution(column, bare, n_cautions):
    dataset = column(["73%", bare, "19%", "86%"])
    assert sum("no % sign" in caution.message for caution in dataset.cautions) == n_cautions


def test_pm_adds_nothing_to_an_hour_of_the_afternoon(column):
    times = ["14:30 PM", "2:30 PM", "12:30 PM", "12:30 AM", "11:30:05 pm"]
    dates = column([f"2024-01-05 {time}" for time in times]).features.x
    assert (dates.dt.hour.tolist(), set(dates.dt.day)) == ([14, 14, 12, 0, 23], {5})


def test_new_rows_without_names_are_not_shifted_by_an_absent_target(load):
    dataset = load("a,0.5,101.5,1\nb,0.7,108.5,1\n" * 3, target=0)
    assert dataset.reader.transform([[0.6, 105, 1]]).to_numpy().tolist() == [[0.6, 105]]
