"""Numbers as people write them: 1,5 and 1.234,5 and $40 and (12) and 12 kg."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Floats
from harness.data.cells import (
    ArrowStrings,
    clean,
    fullmatch,
    is_present,
    quote,
    take_evenly,
    to_numpy,
)
from harness.errors import HarnessError

MIN_SHARE = 0.9
"""The share of a column's cells that must be numbers or dates for it to get that type."""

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
    parts = _split_parts(text)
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


def _split_parts(text: ArrowStrings) -> dict[str, ArrowStrings]:
    """Split each cell into the named groups of _PARTS, which are null where it is no number."""
    if not to_numpy(pc.string_is_ascii(text.drop_null())).all():
        # This turns full-width digits and the many kinds of space into the plain ones.
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[\u2212\u2013]", "-")
        text = pc.replace_substring(text, "\u2019", "'")
    found = pc.extract_regex(pc.utf8_trim(text, "'\""), _PARTS)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _join(left: ArrowStrings, right: ArrowStrings) -> ArrowStrings:
    return pc.binary_join_element_wise(left, right, pa.scalar("", left.type))


def _extract_units(parts: dict[str, ArrowStrings]) -> ArrowStrings:
    return pc.utf8_trim_whitespace(_join(parts["prefix"], parts["suffix"]))


def detect_decimal_mark(columns: Iterable[ArrowStrings], markers: Collection[str]) -> str | None:
    """Return the decimal mark that a table's numbers prove, or None for neither or both."""
    previews = [take_evenly(text, 200) for text in columns]
    if not previews:
        return None
    cells = clean(pa.concat_arrays(previews), markers)
    cells = cells.filter(~fullmatch(cells, r"\d+(\.\d+){3}"))  # An IP address proves nothing.
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        if fullmatch(cells, r"[+-]?(\d*\.(\d\d?|\d{4,})|0\.\d+)").any():
            return "."
        if not fullmatch(cells, r".*\d\.\d{3}\.\d{3}.*").any():
            return None
    digits = _split_parts(cells)["digits"]
    point, comma = (fullmatch(digits, _DIGITS[mark]) for mark in ".,")
    shown = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return shown[0] if len(shown) == 1 else None


def detect_number_style(
    text: ArrowStrings, *, given: str | None, likely: str | None, place: str
) -> NumberStyle:
    """Find the style in which most of the cleaned cells are numbers.

    `given` is the user's decimal mark, and `likely` the one that the rest of the table suggests.
    """
    parts = _split_parts(text)
    digits, unit = parts["digits"], _detect_unit(_extract_units(parts))
    point, comma = (fullmatch(digits, _DIGITS[mark]) for mark in ".,")
    numeric = (point | comma).sum() >= MIN_SHARE * is_present(text).sum()
    fix = "Set dataset.decimal to \"','\" or \"'.'\", or list the column in dataset.categorical."
    if given:
        decimal = given
    elif numeric and (point & ~comma).any() and (comma & ~point).any():
        one, other = (quote(text[int(only.argmax())]) for only in (point & ~comma, comma & ~point))
        raise HarnessError(f"{place} mixes decimal marks: {one} and {other}.", fix)
    elif point.sum() != comma.sum():
        decimal = "." if point.sum() > comma.sum() else ","
    elif numeric and not likely and (doubtful := point & fullmatch(digits, ".*,.*")).any():
        cell = quote(text[int(doubtful.argmax())])
        raise HarnessError(f"{place} holds {cell}: the comma may mark decimals or thousands.", fix)
    else:
        decimal = likely or "."
    commas, points = (fullmatch(digits, f".*[{mark}].*").any() for mark in ",.")
    return NumberStyle(
        decimal, unit, thousands_points=bool(decimal == "," and points and not commas)
    )


def _detect_unit(units: ArrowStrings) -> str:
    """Return the column's usual unit, or an empty string."""
    counts = Counter(take_evenly(units.drop_null(), 2000).to_pylist())
    total = counts.total()
    del counts[""]
    if not counts:
        return ""
    unit, count = counts.most_common(1)[0]
    # A word beside only some numbers may scale them, as in 5k beside 300.
    return str(unit) if count >= MIN_SHARE * total or not any(map(str.isalpha, unit)) else ""
