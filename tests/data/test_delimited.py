import bz2
import gzip

import pandas as pd
import pytest

from harness.errors import HarnessError
from harness.options import Limits


def lines(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def below_header(text, row):
    return text.replace("\n", f"\n{row}\n", 1)


TWINS = {
    "semicolon": lambda text: text.replace(",", ";"),
    "tab": lambda text: text.replace(",", "\t"),
    "pipe": lambda text: text.replace(",", "|"),
    "spaces": lambda text: lines(text, lambda line: "  " + line.replace(",", "   ")),
    "comma and space": lambda text: text.replace(",", ", "),
    "quoted": lambda text: lines(text, lambda line: '"' + line.replace(",", '", "') + '"'),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "titles": lambda text: "Customers, by plan\nExported today\n\n" + text,
    "padded titles": lambda text: "Customers,,,\nBy,Ann,,\n,,,\n" + text,
    "units row": lambda text: below_header(text, "years,EUR,,"),
    "dashes for units": lambda text: below_header(text, "-,-,,-"),
    "many comments": lambda text: "# exported\n" * 60 + text,
    "group names": lambda text: "Person,Account,,\n" + text,
    "empty rows": lambda text: below_header(text, "\n,,,\n  ") + "\n\n",
    "comment": lambda text: below_header(text, "# checked"),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "trailing separators below the header": lambda t: t.replace("\n", ",\n").replace("y,", "y", 1),
    "header again": lambda text: text + text.splitlines()[0],
    "total": lambda text: text + "Total,60000,,\n",
    "padded names": lambda text: text.replace("age,spend", " age , spend", 1),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_file_reads_as_its_clean_twin(load, write, frame, twin):
    text = frame.to_csv(index=False)
    clean, other = load(text), load(write(TWINS[twin](text), "no_extension"))
    pd.testing.assert_frame_equal(other.features, clean.features)
    assert other.fingerprint == clean.fingerprint
    assert "café" in other.features["plan"].cat.categories


@pytest.mark.parametrize(
    ("twin", "notice"),
    [
        ("semicolon", "semicolon-separated"),
        ("windows-1252", "cp1252"),
        ("titles", "Skipped 2 rows above the data"),
        ("empty rows", "Empty rows"),
        ("trailing separators", "ends of lines"),
        ("total", "dataset.skip_footer"),
        ("decimal comma", "comma marks decimals"),
    ],
)
def test_what_was_detected_is_said(load, frame, twin, notice):
    assert notice in " ".join(load(TWINS[twin](frame.to_csv(index=False))).notices)


@pytest.mark.parametrize("columns", [["age", "spend", "plan", "y"], ["plan", "y"], ["spend", "y"]])
def test_without_a_header_the_first_row_is_data(load, frame, columns):
    dataset = load(frame[columns].to_csv(index=False, header=False), target=-1)
    assert len(dataset.problem) == 40
    assert "no header" in dataset.notices[0]


def test_a_first_row_with_missing_values_is_data(load, frame):
    text = ",,plus,no\n" + frame.to_csv(index=False, header=False)
    assert len(load(text, target=3).problem) == 41
    assert len(load("age,spend,plan,y\n" + text).problem) == 41


def test_numbers_can_be_names(load, frame):
    dataset = load(frame.set_axis([2020, 2021, "plan", "y"], axis=1), target="y")
    assert list(dataset.features) == ["2020", "2021", "plan"]
    counted = load(
        frame.assign(plan=frame.age % 3, y=frame.age % 2).set_axis(range(4), axis=1), target=3
    )
    assert len(counted.problem) == 40


def test_repeated_names_are_numbered(load, frame):
    dataset = load(frame.rename(columns={"spend": "age"}))
    assert list(dataset.features) == ["age", "age.1", "plan"]
    assert "Repeated column names" in " ".join(dataset.notices)


def test_row_names_from_r_do_not_shift_the_columns(load, frame):
    dataset = load(frame.to_csv(index_label=False))
    assert dataset.features["age"].tolist() == frame["age"].tolist()


def test_every_guess_about_layout_has_an_override(load, frame):
    text = "1~2~3~4\n" + frame.to_csv(index=False, header=False, sep="~")
    keys = {"separator": "~", "skip_rows": 1, "skip_footer": 2, "header": True, "target": -1}
    dataset = load(text.encode("mac_roman"), encoding="mac_roman", format="delimited", **keys)
    assert len(dataset.problem) == 37
    assert "café" in dataset.features.iloc[:, 2].cat.categories


@pytest.mark.parametrize("closing", ["and so on", 'and so on"'])
def test_a_stray_quote_in_tab_separated_text_loses_no_row(load, closing):
    rows = [f"{'ham' if at % 3 else 'spam'}\tmessage number {at} here" for at in range(30)]
    rows[4], rows[9] = 'ham\t"well, he said', f"ham\t{closing}"
    dataset = load("\n".join(rows), target=0)
    assert dataset.features["1"].tolist() == [row.split("\t")[1] for row in rows]


def test_quoted_cells_hold_separators_quotes_and_lines(load, frame):
    frame["note"] = [f'a, "b" and\nline {at}; more' for at in range(40)]
    assert load(frame).features["note"].tolist() == frame["note"].tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        (bytes(range(256)) * 4, "binary file"),
        ("<!DOCTYPE html>\n<p>a,b</p>", "web page"),
        ("x,z,y\n1,2,a\n3,b\n4,5,a\n6,7,b\n", "line 3 of .* has 2 cells where 3"),
        ("x,z,y\n1,2,a\n3,4,b\n4,5,6,a\n6,7,b\n", "line 4 of .* has 4 cells"),
        ("x,z,y\n1,2,a\n3,4,b\n4,5,a\n6", "line 5 of .* has 1 cell"),
        ('x,y\n"a,b",1\n"c,0\nd,1\ne,0\n', "line 3 of .* opens a quote"),
        (gzip.compress(b"x,y\n1,a\n" * 99)[:-9], "compressed file"),
        ("x,y\né,a\né,b\n".encode() + b"\xff,a\n", "line 4 .* not valid utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_broken_file_is_refused_with_the_cause(load, content, cause):
    with pytest.raises(HarnessError, match=cause):
        load(content)


def test_a_missing_file_suggests_its_neighbour(load, write, frame):
    with pytest.raises(HarnessError, match=r"Did you mean .*churn\.csv"):
        load(write(frame, "churn.csv").with_name("chrun.csv"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_is_limited_after_unpacking_too(load, pack):
    with pytest.raises(HarnessError, match=r"limits\.megabytes"):
        load(pack(b"x,y\n" + b"1,a\n" * 300_000), Limits(megabytes=1))


def test_columns_and_classes_are_limited(load, frame):
    with pytest.raises(HarnessError, match=r"limits\.columns"):
        load(frame, Limits(columns=2))
    with pytest.raises(HarnessError, match=r"limits\.classes=3"):
        load(frame, Limits(classes=2), target="plan")
