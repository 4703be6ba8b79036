"""Detecting what a column holds: numbers, dates, categories, free text, or nothing of use."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Array
from harness.data.cells import (
    MISSING_MARKERS,
    NUMERIC_MISSING_MARKERS,
    ArrowStrings,
    as_text,
    clean,
    factorize,
    fullmatch,
    quote,
    spell,
    take_evenly,
    to_numpy,
    to_series,
    to_strings,
)
from harness.data.column_types.dates import (
    detect_date_order,
    find_proven_orders,
    look_like_dates,
    read_dates,
    to_naive_utc,
)
from harness.data.column_types.numbers import (
    MIN_SHARE,
    NumberStyle,
    detect_decimal_mark,
    detect_number_style,
    mask_infinite,
    read_numbers,
    read_plain_numbers,
)
from harness.data.column_types.parser import ColumnParser, as_floats, clean_categories
from harness.data.table import RawTable
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions
from harness.text import format_count

_FEW_VALUES = 10
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row|row.?(no|num|number|names?)|#)$)"
    r"|[a-z]I[dD]$|^Unnamed: 0$|^__index_level_\d+__$"
)


@dataclass(frozen=True)
class TypedColumn:
    """A column's typed values, the parser that gives them, and what had to be assumed."""

    parser: ColumnParser
    values: Any
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class TableConventions:
    """How one table writes its values, by the user's settings or by all its columns together."""

    table: RawTable
    options: DatasetOptions

    @cached_property
    def _texts(self) -> list[ArrowStrings]:
        columns = self.table.columns.values()
        return [as_text(cells) for cells in columns if isinstance(cells.dtype, pd.StringDtype)]

    @cached_property
    def decimal(self) -> str | None:
        """The table's decimal mark, or None if nothing shows it."""
        shown = self.options.decimal or detect_decimal_mark(self._texts, NUMERIC_MISSING_MARKERS)
        return shown or ("." if self.table.separator == "," else None)

    @cached_property
    def date_order(self) -> str | None:
        """The order of day and month that the table's dates prove, if they prove just one."""
        proven = {
            order for text in self._texts for order in find_proven_orders(take_evenly(text, 2000))
        }
        return proven.pop() if len(proven) == 1 else None

    @cached_property
    def missing_markers(self) -> frozenset[str] | None:
        """The markers in `dataset.missing`, in lower case, or None if the user gave none."""
        given = self.options.missing
        return None if given is None else frozenset(spell(v).strip().lower() for v in given)

    @cached_property
    def numeric_markers(self) -> frozenset[str]:
        """The markers among numbers and dates, where the user's add to the usual ones."""
        return NUMERIC_MISSING_MARKERS | (self.missing_markers or set())

    def place(self, name: str) -> str:
        """Name a column and its table, for a message."""
        return f"column {quote(name)} of {self.table.origin}"


def type_column(
    name: str, cells: pd.Series, role: str | None, conventions: TableConventions
) -> TypedColumn:
    """Type a column as `role`, or else as its cells suggest."""
    if cells.dtype.kind == "c":
        raise HarnessError(
            f"{conventions.place(name)} holds complex numbers.", "Split it into two real columns."
        )
    if role is None and isinstance(cells.dtype, pd.CategoricalDtype):
        role = "categorical"
    if role in (None, "date") and cells.dtype.kind == "M":
        parser = ColumnParser(name=name, role="date", missing_markers=NUMERIC_MISSING_MARKERS)
        return TypedColumn(parser, to_naive_utc(cells))
    if role in (None, "numeric") and (numbers := as_floats(cells)) is not None:
        parser = ColumnParser(
            name=name, role="numeric", missing_markers=conventions.numeric_markers
        )
        return TypedColumn(parser, parser.parse(cells) if conventions.missing_markers else numbers)
    text = as_text(cells)
    if role in (None, "numeric") and (typed := _try_numbers(name, text, bool(role), conventions)):
        return typed
    if role in (None, "date") and (typed := _try_dates(name, text, bool(role), conventions)):
        return typed
    return _type_words(name, text, role, conventions)


def _try_numbers(
    name: str, raw: ArrowStrings, forced: bool, conventions: TableConventions
) -> TypedColumn | None:
    """Type a column as numeric. Unless `forced`, return None if it holds something else."""
    markers = conventions.numeric_markers
    parser = ColumnParser(name=name, role="numeric", missing_markers=markers)
    text, numbers = raw, None if conventions.missing_markers else read_plain_numbers(raw)
    if numbers is None:
        preview = clean(take_evenly(raw, 300), markers).drop_null()
        is_word = fullmatch(preview, r"\D*") & ~fullmatch(preview, r"true|false|\pN.*")
        if not forced and len(preview) and (is_word.all() or look_like_dates(preview).mean() > 0.5):
            return None
        text = clean(raw, markers)
        numbers = read_plain_numbers(text)
    # A plain 1.234 can mean 1234 only in a table whose decimal mark may be a comma.
    comma_possible = conventions.table.separator == ";" or conventions.decimal == ","
    if numbers is not None and not (comma_possible and _may_be_thousands(text)):
        if conventions.options.decimal != "," or not (mask_infinite(numbers) % 1 > 0).any():
            return TypedColumn(parser, mask_infinite(numbers))
    elif numbers is not None and conventions.decimal != ",":
        assumed = f"In {quote(name)} the point marks decimals (dataset.decimal)."
        return TypedColumn(
            parser, mask_infinite(numbers), (assumed,) if conventions.decimal is None else ()
        )

    codes, text = factorize(text)
    may_be_number = fullmatch(take_evenly(text, 300), r".{0,5}\pN.{0,40}|true|false")
    if not forced and may_be_number.mean() < 0.5:
        return None
    given, place = conventions.options.decimal, conventions.place(name)
    style = detect_number_style(text, given=given, likely=conventions.decimal, place=place)
    values = read_numbers(text, style)
    unreadable, counts = np.isnan(values), np.bincount(codes[codes >= 0], minlength=len(text))
    if given:
        # Numbers with the other decimal mark must be refused or reported, not become categories.
        with_other_mark = read_numbers(text, NumberStyle("," if given == "." else "."))
        forced = forced or not np.isnan(with_other_mark[unreadable]).all()
    if not forced and not _is_mostly_numeric(text, unreadable, counts, style):
        return None
    parser = replace(parser, number_style=style, coerce_errors=bool(unreadable.any()))
    notices = _describe_style(name, text, values, style)
    notices += _report_unreadable(name, text, unreadable, counts, "number", conventions)
    return TypedColumn(parser, np.append(values, np.nan)[codes], tuple(notices))


def _may_be_thousands(text: ArrowStrings) -> bool:
    """Tell whether plain numbers all read as well with points between thousands."""
    pattern = r"[+-]?(\d+|[1-9]\d{0,2}\.\d{3})"
    if not fullmatch(text[:20].drop_null(), pattern).all():
        return False
    pointed = text.filter(pc.match_substring(text, "."))
    return bool(len(pointed) and fullmatch(pointed, pattern).all())


def _is_mostly_numeric(
    text: ArrowStrings, unreadable: Array, counts: Array, style: NumberStyle
) -> bool:
    """Judge a column by its distinct cells, and by `counts`, the number of rows with each."""
    many = (~unreadable).sum() > _FEW_VALUES
    if not unreadable.any():
        # 3G and 4G are names, but 3 kg and 4 kg are amounts.
        return bool(many or not style.unit.isalpha() or fullmatch(text, ".* .*").all())
    words = unreadable.sum() <= 3 and fullmatch(text.filter(unreadable), r"\D*").all()
    return bool(many and (words or counts[~unreadable].sum() >= MIN_SHARE * counts.sum()))


def _describe_style(name: str, text: ArrowStrings, values: Array, style: NumberStyle) -> list[str]:
    marked = fullmatch(text, ".*[,.].*" if style.decimal == "," else ".*,.*") & ~np.isnan(values)
    notices = []
    if marked.any():
        decimal, thousands = ("comma", "point") if style.decimal == "," else ("point", "comma")
        notices.append(f"A {decimal} marks decimals and a {thousands} thousands (dataset.decimal).")
    if style.unit:
        notices.append(f"{quote(name)} is read as numbers, without its {quote(style.unit)}.")
    return notices


def _report_unreadable(
    name: str,
    text: ArrowStrings,
    unreadable: Array,
    counts: Array,
    noun: str,
    conventions: TableConventions,
) -> list[str]:
    """Give a notice of cells that became missing, or refuse a column in which all did."""
    if not unreadable.any():
        return []
    examples = listing(map(quote, text.filter(unreadable)[:3].to_pylist()))
    if unreadable.all():
        raise HarnessError(
            f"{conventions.place(name)} holds no {noun}s, but cells such as {examples}.",
            "Check dataset.numeric, dataset.date, dataset.decimal and dataset.date_order.",
        )
    count = format_count(int(counts[unreadable].sum()), "cell")
    return [
        f"Missing values in {quote(name)}: {count} with no {noun}, such as {examples} "
        "(dataset.categorical)."
    ]


def _try_dates(
    name: str, raw: ArrowStrings, forced: bool, conventions: TableConventions
) -> TypedColumn | None:
    """Type a column as dates. Unless `forced`, return None if it holds something else."""
    markers = conventions.numeric_markers
    preview = clean(take_evenly(raw, 300), markers).drop_null()
    if not forced and len(preview) and look_like_dates(preview).mean() < MIN_SHARE:
        return None
    codes, text = factorize(clean(raw, markers))
    counts = np.bincount(codes[codes >= 0], minlength=len(text))

    def covers(readable: Array) -> bool:
        return forced or bool(counts[readable].sum() >= MIN_SHARE * counts.sum())

    given = conventions.options.date_order
    either = np.fmin(read_dates(text, given or "dmy"), read_dates(text, given or "mdy"))
    if not given and not covers(~np.isnat(either)):
        return None  # Codes such as 45-67-89 have the shape of dates.
    order = detect_date_order(
        text, given=given, likely=conventions.date_order, place=conventions.place(name)
    )
    values = read_dates(text, order) if order else either
    unreadable = np.isnat(values)
    if not order and not covers(~unreadable):
        return None
    notices = _report_unreadable(name, text, unreadable, counts, "date", conventions)
    if order:
        first = {"d": "day", "m": "month", "y": "year"}[order[0]]
        notices.append(f"Dates in {quote(name)} have the {first} first (dataset.date_order).")
    parser = ColumnParser(
        name=name,
        role="date",
        missing_markers=markers,
        date_order=order,
        coerce_errors=bool(unreadable.any()),
    )
    return TypedColumn(parser, np.append(values, np.datetime64("NaT", "us"))[codes], tuple(notices))


def _type_words(
    name: str, text: ArrowStrings, role: str | None, conventions: TableConventions
) -> TypedColumn:
    """Type a column as free text or as categories."""
    codes, spellings = factorize(text)
    markers = conventions.missing_markers
    if markers is None:
        markers = (
            frozenset() if name in conventions.table.declared_roles else _choose_markers(spellings)
        )
    if role == "text" or (role is None and _is_prose(spellings, len(text))):
        parser = ColumnParser(name=name, role="text", missing_markers=markers)
        return TypedColumn(parser, to_series(clean(text, markers)).array)
    values = to_strings(clean_categories(spellings, markers))
    categories = pc.unique(values.drop_null()).sort()
    positions = to_numpy(pc.fill_null(pc.index_in(values, categories), -1))
    codes = np.append(positions, -1)[codes]
    na_like = categories.filter(pc.is_in(categories, to_strings(["None", "NA", "N/A", "null"])))
    na_category = str(na_like[0]) if len(na_like) == 1 and (codes >= 0).all() else None
    parser = ColumnParser(
        name=name,
        role="categorical",
        missing_markers=markers,
        categories=tuple(categories.to_pylist()),
        na_category=na_category,
    )
    notices = []
    if words := clean(spellings.filter(positions < 0)).drop_null().to_pylist():
        shown = listing(map(quote, sorted(set(words))))
        notices.append(f"{shown} marks a missing value (dataset.missing).")
    plain = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(categories[:1000], "NFKC")), ".")
    if len(pc.unique(plain)) < len(plain):
        notices.append(f"{quote(name)} has categories that are spelled nearly alike, kept apart.")
    categories = pd.Index(to_series(categories))
    return TypedColumn(parser, pd.Categorical.from_codes(codes, categories), tuple(notices))


def _choose_markers(spellings: ArrowStrings) -> frozenset[str]:
    """Return a column's missing-value markers. Among codes such as EU and APAC, NA is a place."""
    others = clean(spellings[:300], MISSING_MARKERS).drop_null().to_pylist()
    all_codes = all(re.fullmatch("[A-Z]{2,5}", other) for other in others)
    if all_codes and not {"YES", "NO"} <= set(others):
        return MISSING_MARKERS - {"na"}
    return MISSING_MARKERS


def _is_prose(spellings: ArrowStrings, n_rows: int) -> bool:
    """Tell free text from categories: it has many distinct cells, of several words each."""
    if len(spellings) <= min(100, n_rows / 2):
        return False
    preview = pc.utf8_trim_whitespace(take_evenly(spellings, 300))
    # Chinese, Japanese and Thai put no spaces between words.
    words = pc.count_substring_regex(preview, r"\s+|[\p{Han}\p{Hiragana}\p{Thai}]{2}")
    return bool(to_numpy(words).mean() >= 1.5)


def is_id_name(name: str) -> bool:
    """Tell whether a column's name, such as user_id or Unnamed: 0, suggests an ID."""
    return bool(_ID_NAME.search(name))


def detect_useless(typed: TypedColumn) -> str | None:
    """Return "empty", "constant" or "id" for a column that nothing can be learned from."""
    values, parser = typed.values, typed.parser
    keys = values.codes if parser.role == "categorical" else values
    is_missing = np.asarray(pd.isna(values))
    if is_missing.all():
        return "empty"
    if not is_missing.any() and (keys == keys[0]).all():
        return "constant"
    n_present, has_id_name = int((~is_missing).sum()), is_id_name(parser.name)
    if parser.role == "categorical":
        enough = has_id_name or n_present >= max(_FEW_VALUES, len(is_missing) / 2)
        return "id" if enough and len(parser.categories) >= MIN_SHARE * n_present else None
    if parser.role != "numeric":
        return None
    numbers = values[~is_missing]
    span = numbers.max() - numbers.min() + 1
    counts_rows = n_present >= _FEW_VALUES and n_present >= MIN_SHARE * span
    if not (has_id_name or counts_rows) or (numbers % 1).any():
        return None
    distinct_share = MIN_SHARE if has_id_name else 1
    return "id" if len(pd.unique(numbers)) >= distinct_share * n_present else None
