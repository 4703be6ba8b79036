"""Numbers as people write them: 1,5 and 1.234,5 and $40 and (12) and 12 kg."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Floats
from harness.data.cells import Text, cleaned, matches, numpy, present, quoted, sample
from harness.errors import HarnessError

MOSTLY = 0.9
"""The share of a column's cells that must be numbers or dates for the others to count as gaps."""

_SYMBOL = r"[$€£¥₹%]|[A-Z]{1,2}\$"
_PARTS = (
    rf"^(?P<open>\(?)(?P<sign>[+-]?)(?P<prefix>{_SYMBOL}|(?:USD|EUR|GBP|CHF) |) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>(?:[eE][+-]?\d+)?)(?P<minus>-?)"
    rf" ?(?P<suffix>{_SYMBOL}|[\pL°][\pL/°]{{0,7}}\d?\.?|)(?P<close>\)?)$"
)
_DIGITS = {
    ".": r"(\d+|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+",
    ",": r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?|,\d+",
}


@dataclass(frozen=True)
class NumberStyle:
    """How a column writes its numbers.

    Attributes:
        unit: The symbol or word beside them, which is cut off: 12% is 12.
        grouped: Whether points part the thousands of whole numbers, as in 1.234.
    """

    decimal: str = "."
    unit: str = ""
    grouped: bool = False


def plain_numbers(text: Text) -> Floats | None:
    """Read cells that are all written as a program writes them. This is the fast path."""
    try:
        # A failing cast is slow on a long column, so let it fail on a few cells first.
        text[:20].cast(pa.float64())
        return numpy(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def finite(numbers: Floats) -> Floats:
    return np.where(np.isfinite(numbers), numbers, np.nan)


def read_numbers(text: Text, style: NumberStyle) -> Floats:
    """Read cleaned cells, with NaN for what is no number in this style."""
    if style.decimal == "." and (plain := plain_numbers(text)) is not None:
        return finite(plain)
    parts = _parts(text)
    units = _units(parts)
    signs = sum(matches(parts[sign], "[-(]") for sign in ("open", "sign", "inner", "minus"))
    valid = matches(parts["digits"], _DIGITS[style.decimal]) & (signs <= 1)
    valid &= matches(parts["open"], r"\(") == matches(parts["close"], r"\)")
    valid &= numpy(pc.is_in(units, pa.array(["", style.unit], units.type)))
    digits = pc.replace_substring_regex(parts["digits"], rf"[^\d{style.decimal}]", "")
    digits = _joined(pc.replace_substring(digits, ",", "."), parts["power"])
    numbers = numpy(pc.if_else(valid, digits, None).cast(pa.float64()))
    numbers = np.where(signs, -numbers, numbers)
    numbers[matches(text, "true")], numbers[matches(text, "false")] = 1, 0
    return finite(numbers)


def _parts(text: Text) -> dict[str, Text]:
    if not numpy(pc.string_is_ascii(text.drop_null())).all():
        # This turns full-width digits and the many kinds of space into the plain ones.
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[\u2212\u2013]", "-")
        text = pc.replace_substring(text, "\u2019", "'")
    found = pc.extract_regex(pc.utf8_trim(text, "'\""), _PARTS)
    return dict(zip((field.name for field in found.type), found.flatten(), strict=True))


def _joined(left: Text, right: Text) -> Text:
    return pc.binary_join_element_wise(left, right, pa.scalar("", left.type))


def _units(parts: dict[str, Text]) -> Text:
    return pc.utf8_trim_whitespace(_joined(parts["prefix"], parts["suffix"]))


def decimal_mark(columns: Iterable[Text], gaps: Collection[str]) -> str | None:
    """Return the mark that a table's numbers show beyond doubt, if they show just one."""
    samples = [sample(text, 200) for text in columns]
    if not samples:
        return None
    cells = cleaned(pa.concat_arrays(samples), gaps)
    cells = cells.filter(~matches(cells, r"\d+(\.\d+){3}"))  # An IP address proves nothing.
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        if matches(cells, r"[+-]?(\d*\.(\d\d?|\d{4,})|0\.\d+)").any():
            return "."
        if not matches(cells, r".*\d\.\d{3}\.\d{3}.*").any():
            return None
    digits = _parts(cells)["digits"]
    point, comma = (matches(digits, _DIGITS[mark]) for mark in ".,")
    shown = [mark for mark, only in ((".", point > comma), (",", comma > point)) if only.any()]
    return shown[0] if len(shown) == 1 else None


def number_style(text: Text, *, given: str | None, likely: str | None, place: str) -> NumberStyle:
    """Find the style in which most of the cleaned cells are numbers.

    `given` is the user's decimal mark, and `likely` the one that the rest of the table suggests.
    """
    parts = _parts(text)
    digits, unit = parts["digits"], _unit(_units(parts))
    point, comma = (matches(digits, _DIGITS[mark]) for mark in ".,")
    numeric = (point | comma).sum() >= MOSTLY * present(text).sum()
    fix = "Set dataset.decimal to \"','\" or \"'.'\", or list the column in dataset.categorical."
    if given:
        decimal = given
    elif numeric and (point > comma).any() and (comma > point).any():
        one, other = (quoted(text[int(only.argmax())]) for only in (point > comma, comma > point))
        raise HarnessError(f"{place} mixes decimal marks: {one} and {other}.", fix)
    elif point.sum() != comma.sum():
        decimal = "." if point.sum() > comma.sum() else ","
    elif numeric and not likely and (doubtful := point & matches(digits, ".*,.*")).any():
        cell = quoted(text[int(doubtful.argmax())])
        raise HarnessError(f"{place} holds {cell}: the comma may mark decimals or thousands.", fix)
    else:
        decimal = likely or "."
    commas, points = (matches(digits, f".*[{mark}].*").any() for mark in ",.")
    return NumberStyle(decimal, unit, grouped=bool(decimal == "," and points and not commas))


def _unit(units: Text) -> str:
    counts = Counter(sample(units.drop_null(), 2000).to_pylist())
    total = counts.total()
    del counts[""]
    if not counts:
        return ""
    unit, count = counts.most_common(1)[0]
    # A word beside only some numbers may scale them, as in 5k beside 300.
    return str(unit) if count >= MOSTLY * total or not any(map(str.isalpha, unit)) else ""
