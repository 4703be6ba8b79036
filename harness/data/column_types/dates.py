"""Dates in their usual spellings. All are rewritten as ISO 8601, which pandas then reads."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Array
from harness.data.cells import ArrowStrings, factorize, fullmatch, quote, to_series
from harness.errors import HarnessError

_DATE_DTYPE = "datetime64[us]"

_MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_CLOCK = r"((?:(?:t|,? |, at | at )\d\d?:\d\d.{0,24})?)"
_SEPARATOR = "[-/., ]{1,2}"

_ISO = r"\d{4}-\d\d(?:-\d\d(?:[t ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d(?::?\d\d)?)?)?)?"
# Dates in which the day or the month may be first. 1.2.10 is left out, as it is likely a version.
_AMBIGUOUS = rf"(?:\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d){_CLOCK}"
_THREE_NUMBERS = rf"(\d\d?){_SEPARATOR}(\d\d?){_SEPARATOR}{_YEAR}{_CLOCK}"
_ORDERS = {"dmy": r"\3-\2-\1\4", "mdy": r"\3-\1-\2\4", "ymd": r"\1-\2-\3\4"}
# Unambiguous spellings, each with its rewriting as year-month-day.
_SPELLINGS = {
    rf"(\d{{4}})[-/.年](\d\d?|{_MONTH})[-/.月](\d\d?)日?{_CLOCK}": r"\1-\2-\3\4",
    rf"{_WEEKDAY}{_DAY}(?:{_SEPARATOR})?({_MONTH})(?:{_SEPARATOR})?{_YEAR}{_CLOCK}": r"\3-\2-\1\4",
    rf"{_WEEKDAY}({_MONTH}){_SEPARATOR}{_DAY}{_SEPARATOR}{_YEAR}{_CLOCK}": r"\3-\1-\2\4",
    rf"({_MONTH}){_SEPARATOR}(\d{{4}})": r"\2-\1-1",
}
# Applied in this order, these turn year-month-day and a time into strict ISO 8601.
_REPAIRS = {
    **{f"-{month}-": f"-{number}-" for number, month in enumerate(_MONTHS, start=1)},
    r"^(69|[7-9]\d)-": r"19\1-",
    r"^(\d\d)-": r"20\1-",
    r"^(\d{4})-(\d)-": r"\1-0\2-",
    r"^(\d{4}-\d\d)-(\d)(\D|$)": r"\1-0\2\3",
    r"^(.{10})(?:t|,? at |,? )(\d)": r"\1 \2",
    r"^(.{10}) (\d):": r"\1 0\2:",
    r" ?(?:utc|gmt|z)$": "+00:00",
    r" ([+-]\d\d:?\d\d)$": r"\1",
    r" 12(:[\d:.]+) ?([ap]m)$": r" 00\1\2",
}


def look_like_dates(text: ArrowStrings) -> Array:
    """Tell for each cell whether it has the shape of a date. It may still be no valid one."""
    return fullmatch(text, "|".join([_ISO, _AMBIGUOUS, *_SPELLINGS]))


def find_proven_orders(text: ArrowStrings) -> dict[str, str]:
    """Return each order that some cell proves, such as dmy for 31/01/2024, with that cell."""
    text = text.filter(fullmatch(text, _AMBIGUOUS))
    late = r"(?:1[3-9]|2\d|3[01])"
    proofs = {"dmy": fullmatch(text, rf"{late}\D.*"), "mdy": fullmatch(text, rf"\d+\D+{late}\D.*")}
    return {order: str(text[int(at.argmax())]) for order, at in proofs.items() if at.any()}


def detect_date_order(
    text: ArrowStrings, *, given: str | None, likely: str | None, place: str
) -> str | None:
    """Tell whether day or month comes first, or return None where no cell leaves that open.

    `given` is the user's order, and `likely` the one that the table's other dates prove.
    """
    text = text.filter(fullmatch(text, _AMBIGUOUS))
    if not len(text):
        return None
    if given:
        return given
    fix = "Set dataset.date_order to dmy, mdy or ymd, or list the column in dataset.drop."
    proven = find_proven_orders(text)
    if len(proven) > 1:
        cells = " and ".join(map(quote, proven.values()))
        raise HarnessError(f"{place} holds both {cells}, so day and month have no one order.", fix)
    if order := next(iter(proven), likely):
        if _may_start_with_year(text, order):
            raise HarnessError(
                f"{place} holds {quote(text[0])}: the year may be first or last.", fix
            )
        return order
    if fullmatch(text, r"\d+\..*").all():
        return "dmy"  # No country writes the month first with points.
    raise HarnessError(f"{place} holds {quote(text[0])}: the day or the month may be first.", fix)


def _may_start_with_year(text: ArrowStrings, order: str) -> bool:
    """Tell whether dates such as 24-01-15 lie closer together when the year is taken first."""
    if not fullmatch(text, r"\d\d\D\d\d\D\d\d(\D.*)?").all():
        return False
    # A cell that is no date makes the span NaT, and the comparison false.
    return bool(np.ptp(read_dates(text, "ymd")) < np.ptp(read_dates(text, order)))


def read_dates(text: ArrowStrings, order: str | None) -> Array:
    """Read cleaned cells as UTC times, with NaT for what is no date."""
    codes, text = factorize(text)
    afternoon = np.zeros(len(text), bool)
    if not fullmatch(text, _ISO).all():
        text = _rewrite_as_iso(text, order)
        afternoon = fullmatch(text, ".*pm")
        text = pc.replace_substring_regex(text, " ?[ap]m$", "")
        text = pc.if_else(fullmatch(text, _ISO), text, None)
    cells = to_series(pc.utf8_upper(text))
    dates = to_naive_utc(pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True))
    dates = np.where(afternoon, dates + np.timedelta64(12, "h"), dates)
    return np.asarray(np.append(dates, np.datetime64("NaT", "us"))[codes])


def _rewrite_as_iso(text: ArrowStrings, order: str | None) -> ArrowStrings:
    text = pc.utf8_lower(text)
    spellings = {**_SPELLINGS, r"(\d{4})(\d\d)(\d\d)": r"\1-\2-\3"}
    if order:
        spellings = {_THREE_NUMBERS: _ORDERS[order], **spellings}
    else:
        text = pc.if_else(fullmatch(text, _AMBIGUOUS), None, text)
    rewrites = {f"^{pattern}$": iso for pattern, iso in spellings.items()} | _REPAIRS
    for pattern, replacement in rewrites.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def to_naive_utc(dates: pd.Series) -> Array:
    """Convert times to microseconds in UTC, so that their dtype does not depend on the source."""
    if dates.dt.tz is not None:
        dates = dates.dt.tz_convert("UTC").dt.tz_localize(None)
    return np.asarray(dates.to_numpy(dtype=_DATE_DTYPE, na_value=np.datetime64("NaT", "us")))
