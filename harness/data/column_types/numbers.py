"""Numbers as people write them: 1,5 and 1.234,5 and $40 and (12) and 12 kg."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array, Floats
from harness.compat import normalize_unicode
from harness.data.cells import (
    NUMERIC_MISSING_MARKERS,
    ArrowStrings,
    clean,
    fullmatch,
    is_present,
    take_evenly,
    to_numpy,
)
from harness.data.column_types.lists import look_like_lists

MIN_SHARE = 0.9
"""The share of a column's cells that must be numbers or dates for it to get that type."""

FEW_VALUES = 10
"""With no more distinct numbers than this, a column may well hold codes."""

NumberParts = dict[str, ArrowStrings]
"""The sign, the digits, the unit and so on of each of some cells."""

OTHER_MARK = {".": ",", ",": "."}

_SYMBOL = r"[$€£¥₹%]|[A-Z]{1,2}\$"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<prefix>{_SYMBOL}|(?:USD|EUR|GBP|CHF) |) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>(?:[eE][+-]?\d+)?)(?P<minus>-?)"
    rf" ?(?P<suffix>{_SYMBOL}|[\pL°][\pL/°]{{0,7}}\d?\.?|)(?P<close>\)?)$"
)
# The digits of a number, with any marks between thousands, by its decimal mark.
_DIGITS = {
    ".": r"(\d+|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+",
    ",": r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?|,\d+",
}


@dataclass(frozen=True)
class NumberStyle:
    """How a column writes its numbers.

    Attributes:
        decimal: The decimal mark.
        unit: The symbol or word beside them, which is removed: 12% is 12.
        thousands_points: Whether the numbers are whole, with points between thousands: 1.234.
    """

    decimal: str = "."
    unit: str = ""
    thousands_points: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class MarkEvidence:
    """What each of some cells shows about the decimal mark.

    Attributes:
        is_number: Whether it is a number with either mark.
        proves: For each mark, whether it is a number only with that one, as 1,5 and 1.234.567 are
            with the comma.
        is_open: Whether it is a number with both, but not the same one, as 1.234 is.
        has_mark: For each mark, whether its digits hold that mark.
    """

    is_number: Array
    proves: dict[str, Array]
    is_open: Array
    has_mark: dict[str, Array]


def read_plain_numbers(text: ArrowStrings) -> Floats | None:
    """Read cells in plain notation such as -1.5e3, fast. Return None if any cell is not."""
    try:
        # A failing cast is slow on a long column, so let it fail on a few cells first.
        text[:20].cast(pa.float64())
        return to_numpy(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def mask_infinite(numbers: Floats) -> Floats:
    """Turn infinities into NaN."""
    return np.where(np.isfinite(numbers), numbers, np.nan)


def read_numbers(text: ArrowStrings, style: NumberStyle) -> Floats:
    """Read cleaned cells, with NaN for what is no number in this style."""
    if style.decimal == "." and (plain := read_plain_numbers(text)) is not None:
        return mask_infinite(plain)
    return read_parts(text, split_parts(text), style)


def read_parts(text: ArrowStrings, parts: NumberParts, style: NumberStyle) -> Floats:
    """Read cells that `split_parts` has split, with NaN for what is no number in this style."""
    units = _extract_units(parts)
    signs = sum(fullmatch(parts[sign], "[-(]") for sign in ("open", "sign", "inner", "minus"))
    valid = fullmatch(parts["digits"], _DIGITS[style.decimal]) & (signs <= 1)
    valid &= fullmatch(parts["open"], r"\(") == fullmatch(parts["close"], r"\)")
    valid &= to_numpy(pc.is_in(units, pa.array(["", style.unit], units.type)))
    digits = pc.replace_substring_regex(parts["digits"], rf"[^\d{style.decimal}]", "")
    digits = _join(pc.replace_substring(digits, ",", "."), parts["power"])
    numbers = to_numpy(pc.if_else(valid, digits, None).cast(pa.float64()))
    numbers = np.where(signs, -numbers, numbers)
    numbers[fullmatch(text, "true")], numbers[fullmatch(text, "false")] = 1, 0
    return mask_infinite(numbers)


def split_parts(text: ArrowStrings) -> NumberParts:
    """Split each cell into the named groups of _PARTS, which are null where it is no number."""
    if not to_numpy(pc.string_is_ascii(text.drop_null())).all():
        # This turns full-width digits and the many kinds of space into the plain ones.
        text = pc.replace_substring_regex(normalize_unicode(text, "NFKC"), "[\u2212\u2013]", "-")
        text = pc.replace_substring(text, "\u2019", "'")
    found = pc.extract_regex(pc.utf8_trim(text, "'\""), _PARTS)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _join(left: ArrowStrings, right: ArrowStrings) -> ArrowStrings:
    return pc.binary_join_element_wise(left, right, pa.scalar("", left.type))


def _extract_units(parts: NumberParts) -> ArrowStrings:
    return pc.utf8_trim_whitespace(_join(parts["prefix"], parts["suffix"]))


def find_mark_evidence(digits: ArrowStrings) -> MarkEvidence:
    """Try both decimal marks on the digits of each cell."""
    point, comma = (fullmatch(digits, _DIGITS[mark]) for mark in ".,")
    has_mark = {mark: fullmatch(digits, f".*[{mark}].*") for mark in ".,"}
    return MarkEvidence(
        is_number=point | comma,
        proves={".": point & ~comma, ",": comma & ~point},
        is_open=point & comma & (has_mark["."] | has_mark[","]),
        has_mark=has_mark,
    )


def find_proven_marks(columns: Sequence[ArrowStrings]) -> set[str]:
    """Return the decimal marks that columns of numbers prove. Words and lists prove none."""
    previews = [take_evenly(text, 200) for text in columns]
    if not previews:
        return set()
    # All columns are matched at once, since a table may have many thousands.
    cells = pa.concat_arrays(previews)
    with_points = cells.filter(pc.greater(pc.count_substring(cells, "."), 1))
    has_thousands = pc.any(pc.match_substring_regex(with_points, r"\d\.\d{3}\.\d{3}")).as_py()
    if not (has_thousands or pc.any(pc.match_substring(cells, ",")).as_py()):
        parts = (clean(cells[start : start + 10_000]) for start in range(0, len(cells), 10_000))
        fraction = r"[+-]?(\d*\.(\d\d?|\d{4,})|0\.\d+)"
        return {"."} if any(fullmatch(part, fraction).any() for part in parts) else set()
    cells = clean(cells, NUMERIC_MISSING_MARKERS)
    owners = np.repeat(np.arange(len(previews)), [len(preview) for preview in previews])

    def count(mask: Array) -> Array:
        return np.bincount(owners[mask], minlength=len(previews))

    def holds_lists(at: int) -> bool:
        return look_like_lists(clean(columns[at], NUMERIC_MISSING_MARKERS).drop_null().unique())

    evidence = find_mark_evidence(split_parts(cells)["digits"])
    is_address = fullmatch(cells, r"\d+(\.\d+){3}")  # An IP address proves nothing.
    n_proofs = {mark: count(proves & ~is_address) for mark, proves in evidence.proves.items()}
    is_numeric = 2 * count(evidence.is_number) > count(is_present(cells))
    marks = set()
    for mark, other in OTHER_MARK.items():
        proving = np.flatnonzero(is_numeric & (n_proofs[mark] > n_proofs[other])).tolist()
        if not all(map(holds_lists, proving)):
            marks.add(mark)
    return marks


def find_bare_shares(text: ArrowStrings, values: Floats, style: NumberStyle) -> Array:
    """Mark the cells such as 0.4 among percentages, which may mean 40% as well as 0.4%."""
    if style.unit != "%":
        return np.zeros(len(values), bool)
    return np.asarray((values > 0) & (values <= 1) & ~fullmatch(text, ".*[%\uff05].*"))


def detect_unit(parts: NumberParts) -> str:
    """Return the usual unit of a column's distinct cells, or an empty string."""
    counts = Counter(take_evenly(_extract_units(parts).drop_null(), 2000).to_pylist())
    total = counts.total()
    del counts[""]
    if not counts:
        return ""
    unit, count = counts.most_common(1)[0]
    # A word beside only some numbers may scale them, as in 5k beside 300.
    return str(unit) if count >= MIN_SHARE * total or not any(map(str.isalpha, unit)) else ""
