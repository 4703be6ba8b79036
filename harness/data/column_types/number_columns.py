"""Typing a column as numbers: whether it holds them, and which mark its decimals have."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.cautions import Caution
from harness.data.cells import ArrowStrings, clean, factorize, fullmatch, quote, take_evenly
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.dates import look_like_dates
from harness.data.column_types.lists import (
    have_lone_options,
    is_no_number,
    look_like_lists,
    may_be_lists,
)
from harness.data.column_types.numbers import (
    FEW_VALUES,
    MIN_SHARE,
    OTHER_MARK,
    MarkEvidence,
    NumberStyle,
    detect_unit,
    find_bare_shares,
    find_mark_evidence,
    mask_infinite,
    read_parts,
    read_plain_numbers,
    split_parts,
)
from harness.data.column_types.parser import ColumnParser
from harness.data.column_types.typed_column import (
    Remark,
    TypedColumn,
    describe_cells,
    is_over_a_tenth,
    report_unreadable,
)
from harness.data.column_types.word_columns import type_words
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.text import format_count

_MARK_NAMES = {".": "point", ",": "comma"}
_SET_DECIMAL = "Set dataset.decimal to \"','\" or \"'.'\""
_FIX = f"{_SET_DECIMAL}, or list the column in dataset.categorical."
_MAY_BE_NUMBER = r".{0,5}\pN.{0,40}|true|false"


def try_numbers(
    name: str, raw: ArrowStrings, stored: Floats, forced: bool, conventions: TableConventions
) -> TypedColumn | None:
    """Type a column as numeric. Unless `forced`, return None if it holds something else.

    `stored` has the fractions that the source holds as numbers, and NaN for the other cells. A
    column that only resembles numbers is returned as categories, with a remark that says why.
    """
    markers = conventions.numeric_markers(name)
    parser = ColumnParser(name=name, role="numeric", missing_markers=markers)
    is_written = np.isnan(stored)
    text, numbers = raw, read_plain_numbers(raw)
    if numbers is None:
        preview = clean(take_evenly(raw, 300), markers).drop_null()
        is_word = fullmatch(preview, r"\D*") & ~fullmatch(preview, r"true|false|\pN.*")
        if not forced and len(preview) and (is_word.all() or look_like_dates(preview).mean() > 0.5):
            return None
        text = clean(raw, markers)
        numbers = read_plain_numbers(text)
    if numbers is not None and not _may_have_decimal_comma(text, numbers, is_written, conventions):
        return TypedColumn(parser, mask_infinite(np.where(is_written, numbers, stored)))

    text = clean(raw, markers) if text is raw else text
    codes, spellings = factorize(text)
    if not forced:
        previews = (take_evenly(cells, 300) for cells in (spellings, text.drop_null()))
        if all(fullmatch(preview, _MAY_BE_NUMBER).mean() < 0.5 for preview in previews):
            return None
        if look_like_lists(spellings) and not _prefers_decimal_comma(spellings, conventions):
            typed = type_words(name, raw, "categorical", conventions)
            return typed.with_remarks([_describe_lists(name, spellings, conventions)])

    counts = np.bincount(codes[is_written & (codes >= 0)], minlength=len(spellings))
    parts = split_parts(spellings)
    evidence = find_mark_evidence(parts["digits"].filter(counts > 0))
    written, counts = spellings.filter(counts > 0), counts[counts > 0]
    decimal, remarks = _choose_mark(name, written, counts, evidence, stored, conventions)
    has_points, has_commas = (evidence.has_mark[mark].any() for mark in ".,")
    is_grouped = decimal == "," and has_points and not has_commas and is_written.all()
    style = NumberStyle(decimal, detect_unit(parts), thousands_points=bool(is_grouped))
    values = np.append(read_parts(spellings, parts, style), np.nan)[codes]
    values = np.where(is_written, values, stored)
    unreadable = np.isnan(values) & (codes >= 0)

    contested = bool(evidence.proves[OTHER_MARK[decimal]].any())
    # Numbers that the user's mark cannot read must be reported, and not become categories.
    forced = forced or (contested and conventions.options.decimal is not None)
    if not forced and not _is_mostly_numeric(text, codes, unreadable, style):
        return _type_spoiled_numbers(name, raw, text, values, unreadable, conventions)
    parser = replace(parser, number_style=style, coerce_errors=bool(unreadable.any()))
    remarks += _describe_style(name, evidence, style)
    if decimal == "," and not forced and conventions.options.decimal is None:
        remarks += _doubt_decimal_comma(name, spellings, conventions)
    place = conventions.place(name)
    if (is_bare := find_bare_shares(text, values, style)).any():
        message = (
            f"In {place}, 40% is read as 40, but cells such as {describe_cells(text, is_bare)} "
            "have no % sign and stay as they are. If they are shares, write all cells in one way."
        )
        remarks.append(Caution("ambiguous_column", message))
    remarks += report_unreadable(parser, text, unreadable, place, contested=contested)
    return TypedColumn(parser, values).with_remarks(remarks)


def _may_have_decimal_comma(
    text: ArrowStrings, numbers: Floats, is_written: Array, conventions: TableConventions
) -> bool:
    """Tell whether the points in plain numbers, such as 1.234, may be no decimal marks."""
    given = conventions.options.decimal
    if given == "," and (mask_infinite(numbers[is_written]) % 1 > 0).any():
        return True
    if given == "." or not is_written.all():
        return False
    if not (given or conventions.table.separator == ";" or "," in conventions.proven_marks):
        return False
    pattern = r"[+-]?(\d+|[1-9]\d{0,2}\.\d{3})"
    if not fullmatch(text[:20].drop_null(), f"{pattern}|\\D*").all():
        return False
    pointed = text.filter(pc.match_substring(text, "."))
    return bool(len(pointed) and fullmatch(pointed, pattern).all())


def _choose_mark(
    name: str,
    written: ArrowStrings,
    counts: Ints,
    evidence: MarkEvidence,
    stored: Floats,
    conventions: TableConventions,
) -> tuple[str, list[Remark]]:
    """Choose the decimal mark of a column's distinct text cells, which `counts` rows hold."""
    place, given = conventions.place(name), conventions.options.decimal
    n_proofs = {mark: int(counts[proves].sum()) for mark, proves in evidence.proves.items()}
    is_numeric = evidence.is_number.sum() >= MIN_SHARE * len(written)
    if given:
        own = OTHER_MARK[given]
        if n_proofs[given] or not is_over_a_tenth(n_proofs[own], counts.sum()):
            return given, []
        message = (
            f"dataset.decimal is not applied to {place}. Its cells, such as "
            f"{describe_cells(written, evidence.proves[own])}, have a decimal {_MARK_NAMES[own]}, "
            f"and {n_proofs[own]:,} of {counts.sum():,} would have become missing."
        )
        if not evidence.is_open.any():
            return own, [message]
        check = f"Check that {describe_cells(written, evidence.is_open)} have decimals too."
        return own, [Caution("ambiguous_column", f"{message} {check}")]
    if is_numeric and all(n_proofs.values()):
        return _settle_mixed_marks(written, counts, evidence, place), []
    if any(n_proofs.values()):
        mark = max(n_proofs, key=n_proofs.__getitem__)
        return mark, _doubt_few_proofs(mark, written, counts, evidence, place, conventions)
    open_commas = evidence.is_open & evidence.has_mark[","]
    if not np.isnan(stored).all() and not open_commas.any():
        return ".", []  # Beside stored fractions, 1.234 is one more.
    likely = conventions.likely_mark
    if is_numeric and open_commas.any() and not likely:
        cell = quote(written[int(open_commas.argmax())])
        raise HarnessError(f"{place} holds {cell}: the comma may mark decimals or thousands.", _FIX)
    return likely or ".", _describe_guess(name, written, evidence, conventions)


def _doubt_few_proofs(
    mark: str,
    written: ArrowStrings,
    counts: Ints,
    evidence: MarkEvidence,
    place: str,
    conventions: TableConventions,
) -> list[Remark]:
    """Warn where a cell or two give many others an unusual reading, a thousand times apart."""
    n_proofs, n_open = counts[evidence.proves[mark]].sum(), counts[evidence.is_open].sum()
    has_points, separator = (
        (evidence.is_open & evidence.has_mark["."]).any(),
        conventions.table.separator,
    )
    is_unusual = (
        (has_points or separator == ",") if mark == "," else not has_points and separator == ";"
    )
    if n_proofs > 2 or n_open < 5 * n_proofs or not is_unusual:
        return []
    message = (
        f"In {place}, the {_MARK_NAMES[mark]} was taken to mark decimals only because of "
        f"{describe_cells(written, evidence.proves[mark])}. That decides how {n_open:,} cells "
        f"such as {quote(written[int(evidence.is_open.argmax())])} are read. {_SET_DECIMAL} to "
        "settle it."
    )
    return [Caution("ambiguous_column", message)]


def _prefers_decimal_comma(spellings: ArrowStrings, conventions: TableConventions) -> bool:
    """Tell whether the user or another column shows cells such as 1,3 to be numbers after all."""
    if any(map(is_no_number, spellings.to_pylist())):
        return False
    if given := conventions.options.decimal:
        return given == ","
    has_commas = conventions.table.separator != "," and conventions.proven_marks == {","}
    return has_commas and not have_lone_options(spellings)


def _doubt_decimal_comma(
    name: str, spellings: ArrowStrings, conventions: TableConventions
) -> list[Remark]:
    """Warn of numbers such as 1,2 that could be lists, above all among decimal points."""
    has_points = conventions.table.separator == "," or "." in conventions.proven_marks
    if not (look_like_lists(spellings) or (has_points and may_be_lists(spellings))):
        return []
    example = next(cell for cell in spellings.to_pylist() if "," in cell)
    message = (
        f"In {conventions.place(name)}, {quote(example)} is read as a number. If such cells are "
        "lists of choices, list the column in dataset.categorical, and otherwise in "
        "dataset.numeric."
    )
    return [Caution("ambiguous_column", message)]


def _settle_mixed_marks(
    written: ArrowStrings, counts: Ints, evidence: MarkEvidence, place: str
) -> str:
    """Return the mark of a column that proves both, if one proof is only a few mangled cells.

    A spreadsheet in the wrong locale makes 427.135.110 of 427.13511. Such a cell has no decimals.
    """
    for mark, other in OTHER_MARK.items():
        n_decimals = counts[evidence.proves[mark] & evidence.has_mark[mark]].sum()
        against = evidence.proves[other]
        n_against = counts[against].sum()
        are_mangled = not (against & evidence.has_mark[other]).any()
        outnumbers = n_decimals > n_against if evidence.is_open.any() else n_decimals >= n_against
        if are_mangled and outnumbers and not is_over_a_tenth(n_against, counts.sum()):
            return mark
    one, another = (quote(written[int(proves.argmax())]) for proves in evidence.proves.values())
    raise HarnessError(f"{place} mixes decimal marks: {one} and {another}.", _FIX)


def _describe_guess(
    name: str, written: ArrowStrings, evidence: MarkEvidence, conventions: TableConventions
) -> list[Remark]:
    """Say how cells such as 1.234 were read, where their column does not prove its mark."""
    if not evidence.is_open.any():
        return []
    at = int(evidence.is_open.argmax())
    mark = "," if evidence.has_mark[","][at] else "."
    proven, separator = conventions.proven_marks, conventions.table.separator
    if mark == ".":
        is_usual = "," not in proven
    else:
        is_usual = bool(proven) and (proven == {","} or separator != ";")
        if separator == ",":
            is_usual = proven != {","}
    reading, other = "decimals", "thousands"
    if mark != (conventions.likely_mark or "."):
        reading, other = other, reading
    if is_usual:
        notice = f"In {quote(name)} the {_MARK_NAMES[mark]} marks {reading} (dataset.decimal)."
        return [] if proven else [RoutineNotice(notice)]
    message = (
        f"In {conventions.place(name)}, the {_MARK_NAMES[mark]} in {quote(written[at])} was taken "
        f"to mark {reading}, but no cell there rules out {other}. {_SET_DECIMAL} to settle it."
    )
    return [Caution("ambiguous_column", message)]


def _is_mostly_numeric(
    text: ArrowStrings, codes: Ints, unreadable: Array, style: NumberStyle
) -> bool:
    """Judge a column by its cells and `codes`, their indices among the distinct ones."""
    readable = (codes >= 0) & ~unreadable
    many = np.count_nonzero(np.bincount(codes[readable])) > FEW_VALUES
    if not unreadable.any():
        # 3G and 4G are names, but 3 kg and 4 kg are amounts.
        return bool(many or not style.unit.isalpha() or fullmatch(text.drop_null(), ".* .*").all())
    strays = text.filter(unreadable).unique()
    are_words = len(strays) <= 3 and fullmatch(strays, r"\D*").all()
    return bool(many and (are_words or readable.sum() >= MIN_SHARE * (codes >= 0).sum()))


def _type_spoiled_numbers(
    name: str,
    raw: ArrowStrings,
    text: ArrowStrings,
    values: Floats,
    unreadable: Array,
    conventions: TableConventions,
) -> TypedColumn | None:
    """Type as words a column that a few cells keep from being numeric, and name those cells."""
    n_strays, n_present = int(unreadable.sum()), len(text) - text.null_count
    n_distinct = len(np.unique(values[~np.isnan(values)]))
    # Among a few numbers, a frequent single word is likely one more code.
    are_notes = fullmatch(text.filter(unreadable), r"\D+ \D+").all()
    most = n_present / 5 if n_distinct > FEW_VALUES or are_notes else max(n_present / 10, 1)
    if n_distinct < 2 or n_present < 5 or not 0 < n_strays <= most:
        return None
    count, examples = format_count(n_strays, "cell"), describe_cells(text, unreadable)
    message = (
        f"The {conventions.place(name)} is not read as numbers, because of {count} among "
        f"{n_present:,}: {examples}. List it in dataset.numeric to make such cells missing, or "
        "else in dataset.categorical."
    )
    typed = type_words(name, raw, None, conventions)
    return typed.with_remarks([Caution("ambiguous_column", message)])


def _describe_lists(name: str, spellings: ArrowStrings, conventions: TableConventions) -> Remark:
    """Say that cells such as 1,2 are categories: in a caution if the table allows 1.2 too."""
    lists = [cell for cell in spellings.to_pylist() if "," in cell]
    reading = f"holds lists of choices, such as {quote(lists[0])}, and is read as categories"
    has_points = conventions.proven_marks == {"."} or conventions.options.decimal == "."
    is_clear = conventions.table.separator == "," and have_lone_options(spellings)
    if has_points or is_clear or any(map(is_no_number, lists)):
        notice = f"{quote(name)} {reading} (dataset.numeric)."
        return RoutineNotice(notice, f"lists of choices in {quote(name)}")
    message = (
        f"The {conventions.place(name)} {reading}. If they are numbers, list it in "
        "dataset.numeric, and otherwise in dataset.categorical."
    )
    return Caution("ambiguous_column", message)


def _describe_style(name: str, evidence: MarkEvidence, style: NumberStyle) -> list[str]:
    notices = list[str]()
    decimal, thousands = style.decimal, OTHER_MARK[style.decimal]
    is_marked = evidence.has_mark[","] | evidence.has_mark[thousands]
    if (is_marked & (evidence.proves[decimal] | evidence.is_open)).any():
        notice = (
            f"A {_MARK_NAMES[decimal]} marks decimals and a {_MARK_NAMES[thousands]} thousands "
            "(dataset.decimal)."
        )
        brief = "decimal commas" if decimal == "," else "commas between thousands"
        notices.append(RoutineNotice(notice, brief))
    if style.unit:
        notice = f"{quote(name)} is read as numbers, without its {quote(style.unit)}."
        notices.append(RoutineNotice(notice, "units removed"))
    return notices
