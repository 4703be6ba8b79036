"""Telling what a column holds: numbers, dates, categories, free text, or nothing of use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Array
from harness.data import cells as cell
from harness.data.cells import GAPS, NUMBER_GAPS, Text, as_text, cleaned, matches, quoted, sample
from harness.data.column import Column, levels_of, native_numbers
from harness.data.dates import date_order, date_orders, look_like_dates, naive, read_dates
from harness.data.numbers import (
    MOSTLY,
    NumberStyle,
    decimal_mark,
    finite,
    number_style,
    plain_numbers,
    read_numbers,
)
from harness.data.table import Table
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions

_FEW = 10
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row|row.?(no|num|number|names?)|#)$)"
    r"|[a-z]I[dD]$|^Unnamed: 0$|^__index_level_\d+__$"
)


@dataclass(frozen=True)
class Typed:
    """A column, its values, and what had to be assumed to get them."""

    column: Column
    values: Any
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Conventions:
    """How one table spells things: what the user said, and what its columns show together."""

    table: Table
    options: DatasetOptions

    @cached_property
    def _texts(self) -> list[Text]:
        columns = self.table.columns.values()
        return [as_text(cells) for cells in columns if isinstance(cells.dtype, pd.StringDtype)]

    @cached_property
    def decimal(self) -> str | None:
        shown = self.options.decimal or decimal_mark(self._texts, NUMBER_GAPS)
        return shown or ("." if self.table.separator == "," else None)

    @cached_property
    def order(self) -> str | None:
        proven = {order for text in self._texts for order in date_orders(sample(text, 2000))}
        return proven.pop() if len(proven) == 1 else None

    @cached_property
    def missing(self) -> frozenset[str] | None:
        given = self.options.missing
        return None if given is None else frozenset(cell.spell(v).strip().lower() for v in given)

    def place(self, name: str) -> str:
        return f"column {quoted(name)} of {self.table.origin}"


def type_column(name: str, cells: pd.Series, role: str | None, usage: Conventions) -> Typed:
    """Type a column as `role`, or else as its cells suggest."""
    if cells.dtype.kind == "c":
        raise HarnessError(
            f"{usage.place(name)} holds complex numbers.", "Split it into two real columns."
        )
    if role is None and isinstance(cells.dtype, pd.CategoricalDtype):
        role = "categorical"
    if role in (None, "date") and cells.dtype.kind == "M":
        return Typed(Column(name=name, role="date", gaps=NUMBER_GAPS), naive(cells))
    if role in (None, "numeric") and (numbers := native_numbers(cells)) is not None:
        column = Column(name=name, role="numeric", gaps=NUMBER_GAPS | (usage.missing or set()))
        return Typed(column, column.read(cells) if usage.missing else numbers)
    text = as_text(cells)
    if role in (None, "numeric") and (typed := _as_numbers(name, text, bool(role), usage)):
        return typed
    if role in (None, "date") and (typed := _as_dates(name, text, bool(role), usage)):
        return typed
    return _as_words(name, text, role, usage)


def _as_numbers(name: str, raw: Text, forced: bool, usage: Conventions) -> Typed | None:
    gaps = NUMBER_GAPS | (usage.missing or set())
    column = Column(name=name, role="numeric", gaps=gaps)
    text, numbers = raw, None if usage.missing else plain_numbers(raw)
    if numbers is None:
        glimpse = cleaned(sample(raw, 300), gaps).drop_null()
        wordy = matches(glimpse, r"\D*") & ~matches(glimpse, r"true|false|\pN.*")
        if not forced and len(glimpse) and (wordy.all() or look_like_dates(glimpse).mean() > 0.5):
            return None
        text = cleaned(raw, gaps)
        numbers = plain_numbers(text)
    # Only where a comma may mark decimals can a plain 1.234 be anything else.
    doubt = usage.table.separator == ";" or usage.decimal == ","
    if numbers is not None and not (doubt and _may_be_thousands(text)):
        if usage.options.decimal != "," or not (finite(numbers) % 1 > 0).any():
            return Typed(column, finite(numbers))
    elif numbers is not None and usage.decimal != ",":
        unsure = usage.decimal is None
        notices = [f"In {quoted(name)} the point marks decimals (dataset.decimal)."] * unsure
        return Typed(column, finite(numbers), tuple(notices))

    codes, text = cell.distinct(text)
    if not forced and matches(sample(text, 300), r".{0,5}\pN.{0,40}|true|false").mean() < 0.5:
        return None
    given, place = usage.options.decimal, usage.place(name)
    style = number_style(text, given=given, likely=usage.decimal, place=place)
    values = read_numbers(text, style)
    strays, counts = np.isnan(values), np.bincount(codes[codes >= 0], minlength=len(text))
    if given and (read_numbers(text, NumberStyle(".,".replace(given, ""))) > -np.inf)[strays].any():
        forced = True  # So that the other mark is refused or reported, and makes no categories.
    if not forced and not _numeric_enough(text, strays, counts, style):
        return None
    column = replace(column, style=style, lenient=bool(strays.any()))
    notices = _style_notices(name, text, values, style)
    notices += _stray_notices(name, text, strays, counts, "number", usage)
    return Typed(column, np.append(values, np.nan)[codes], tuple(notices))


def _may_be_thousands(text: Text) -> bool:
    """Tell whether plain numbers all read as well with points between thousands."""
    pattern = r"[+-]?(\d+|[1-9]\d{0,2}\.\d{3})"
    if not matches(text[:20].drop_null(), pattern).all():
        return False
    pointed = text.filter(pc.match_substring(text, "."))
    return bool(len(pointed) and matches(pointed, pattern).all())


def _numeric_enough(text: Text, strays: Array, counts: Array, style: NumberStyle) -> bool:
    many = (~strays).sum() > _FEW
    if not strays.any():
        # 3G and 4G are names, but 3 kg and 4 kg are amounts.
        return bool(many or not style.unit.isalpha() or matches(text, ".* .*").all())
    words = strays.sum() <= 3 and matches(text.filter(strays), r"\D*").all()
    return bool(many and (words or counts[~strays].sum() >= MOSTLY * counts.sum()))


def _style_notices(name: str, text: Text, values: Array, style: NumberStyle) -> list[str]:
    marked = matches(text, ".*[,.].*" if style.decimal == "," else ".*,.*") & ~np.isnan(values)
    notices = []
    if marked.any():
        decimal, thousands = ("comma", "point") if style.decimal == "," else ("point", "comma")
        notices.append(f"A {decimal} marks decimals and a {thousands} thousands (dataset.decimal).")
    if style.unit:
        notices.append(f"{quoted(name)} is read as numbers, without its {quoted(style.unit)}.")
    return notices


def _stray_notices(
    name: str, text: Text, strays: Array, counts: Array, noun: str, usage: Conventions
) -> list[str]:
    if not strays.any():
        return []
    examples = listing(map(quoted, text.filter(strays)[:3].to_pylist()))
    if strays.all():
        raise HarnessError(
            f"{usage.place(name)} holds no {noun}s, but cells such as {examples}.",
            "Check dataset.numeric, dataset.date, dataset.decimal and dataset.date_order.",
        )
    count = cell.counted(int(counts[strays].sum()), "cell")
    return [
        f"Gaps in {quoted(name)}: {count} with no {noun}, such as {examples} (dataset.categorical)."
    ]


def _as_dates(name: str, raw: Text, forced: bool, usage: Conventions) -> Typed | None:
    gaps = NUMBER_GAPS | (usage.missing or set())
    glimpse = cleaned(sample(raw, 300), gaps).drop_null()
    if not forced and len(glimpse) and look_like_dates(glimpse).mean() < MOSTLY:
        return None
    codes, text = cell.distinct(cleaned(raw, gaps))
    counts = np.bincount(codes[codes >= 0], minlength=len(text))

    def covers(readable: Array) -> bool:
        return forced or bool(counts[readable].sum() >= MOSTLY * counts.sum())

    given = usage.options.date_order
    either = np.fmin(read_dates(text, given or "dmy"), read_dates(text, given or "mdy"))
    if not given and not covers(~np.isnat(either)):
        return None  # Codes such as 45-67-89 have the shape of dates.
    order = date_order(text, given=given, likely=usage.order, place=usage.place(name))
    values = read_dates(text, order) if order else either
    strays = np.isnat(values)
    if not order and not covers(~strays):
        return None
    notices = _stray_notices(name, text, strays, counts, "date", usage)
    if order:
        first = {"d": "day", "m": "month", "y": "year"}[order[0]]
        notices.append(f"Dates in {quoted(name)} have the {first} first (dataset.date_order).")
    column = Column(name=name, role="date", gaps=gaps, order=order, lenient=bool(strays.any()))
    return Typed(column, np.append(values, np.datetime64("NaT", "us"))[codes], tuple(notices))


def _as_words(name: str, text: Text, role: str | None, usage: Conventions) -> Typed:
    codes, spellings = cell.distinct(text)
    gaps = usage.missing
    if gaps is None:
        gaps = frozenset() if name in usage.table.declared else _word_gaps(spellings)
    if role == "text" or (role is None and _is_prose(spellings, len(text))):
        column = Column(name=name, role="text", gaps=gaps)
        return Typed(column, cell.text_series(cleaned(text, gaps)).array)
    values = cell.strings(levels_of(spellings, gaps))
    levels = pc.unique(values.drop_null()).sort()
    places = cell.numpy(pc.fill_null(pc.index_in(values, levels), -1))
    codes = np.append(places, -1)[codes]
    blanks = levels.filter(pc.is_in(levels, cell.strings(["None", "NA", "N/A", "null"])))
    blank = str(blanks[0]) if len(blanks) == 1 and (codes >= 0).all() else None
    column = Column(
        name=name, role="categorical", gaps=gaps, levels=tuple(levels.to_pylist()), blank=blank
    )
    notices = []
    if words := cleaned(spellings.filter(places < 0)).drop_null().to_pylist():
        notices.append(f"{listing(map(quoted, sorted(set(words))))} marks a gap (dataset.missing).")
    plain = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(levels[:1000], "NFKC")), ".")
    if len(pc.unique(plain)) < len(plain):
        notices.append(f"{quoted(name)} has categories that are spelled nearly alike, kept apart.")
    categories = pd.Index(cell.text_series(levels))
    return Typed(column, pd.Categorical.from_codes(codes, categories), tuple(notices))


def _word_gaps(spellings: Text) -> frozenset[str]:
    # Among codes such as EU and APAC, NA is a place.
    others = cleaned(spellings[:300], GAPS).drop_null().to_pylist()
    codes = all(re.fullmatch("[A-Z]{2,5}", other) for other in others)
    return GAPS - {"na"} if codes and not {"YES", "NO"} <= set(others) else GAPS


def _is_prose(spellings: Text, rows: int) -> bool:
    if len(spellings) <= min(100, rows / 2):
        return False
    glimpse = pc.utf8_trim_whitespace(sample(spellings, 300))
    # Chinese, Japanese and Thai put no spaces between words.
    words = pc.count_substring_regex(glimpse, r"\s+|[\p{Han}\p{Hiragana}\p{Thai}]{2}")
    return bool(cell.numpy(words).mean() >= 1.5)


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def uselessness(typed: Typed) -> str | None:
    """Return "empty", "constant" or "id" for a column that nothing can be learned from."""
    values, column = typed.values, typed.column
    keys = values.codes if column.role == "categorical" else values
    gaps = np.asarray(pd.isna(values))
    if gaps.all():
        return "empty"
    if not gaps.any() and (keys == keys[0]).all():
        return "constant"
    filled, named = int((~gaps).sum()), is_id_name(column.name)
    if column.role == "categorical":
        enough = named or filled >= max(_FEW, len(gaps) / 2)
        return "id" if enough and len(column.levels) >= MOSTLY * filled else None
    if column.role != "numeric":
        return None
    numbers = values[~gaps]
    counting = filled >= _FEW and filled >= MOSTLY * (numbers.max() - numbers.min() + 1)
    if not (named or counting) or (numbers % 1).any():
        return None
    return "id" if len(pd.unique(numbers)) >= (MOSTLY if named else 1) * filled else None


def role_notices(roles: Mapping[str, str]) -> list[str]:
    """Sum up the features' roles, and the columns that were left out."""

    def having(role: str) -> list[str]:
        return [name for name, held in roles.items() if held == role]

    kinds = [
        f"{len(names):,} {role}" + ("" if role == "numeric" else f" ({listing(names, 4)})")
        for role in ("numeric", "categorical", "date", "text")
        if (names := having(role))
    ]
    notices = [f"Features: {', '.join(kinds)} (dataset.numeric, .categorical, .date, .text)."]
    reasons = {"id": "ID", "constant": "constant", "empty": "empty", "nested": "nested"}
    left = [f"{listing(having(role), 6)} ({why})" for role, why in reasons.items() if having(role)]
    if left:
        notices.append(f"Left out: {'; '.join(left)}. To keep a column, give it a role.")
    if having("dropped"):
        notices.append(f"Dropped: {listing(having('dropped'), 6)} (dataset.drop).")
    return notices
