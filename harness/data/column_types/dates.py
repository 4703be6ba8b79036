"""Dates in their usual spellings. All are rewritten as ISO 8601, which pandas then reads."""

import numpy as np
import pyarrow.compute as pc

from harness.arrays import Array
from harness.compat import parse_iso_dates
from harness.data.cells import ArrowStrings, factorize, fullmatch, to_series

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


def leave_order_open(text: ArrowStrings) -> Array:
    """Tell for each cell whether its shape allows the day or the month to be first."""
    return fullmatch(text, _AMBIGUOUS)


def find_date_separator(date: str) -> str:
    """Return the mark between the day and the month of a date such as 01/02/2024."""
    return date.lstrip("0123456789")[0]


def find_proven_orders(text: ArrowStrings) -> dict[str, str]:
    """Return each order that some cell proves, such as dmy for 31/01/2024, with that cell."""
    text = text.filter(leave_order_open(text))
    day, month = r"(?:1[3-9]|2\d|3[01])", r"(?:0?[1-9]|1[0-2])"
    patterns = {"dmy": rf"{day}\D+{month}\D.*", "mdy": rf"{month}\D+{day}\D.*"}
    proofs = {order: fullmatch(text, pattern) for order, pattern in patterns.items()}
    return {order: str(text[int(at.argmax())]) for order, at in proofs.items() if at.any()}


def may_start_with_year(text: ArrowStrings, order: str) -> bool:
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
        afternoon = fullmatch(text, r".* (0\d|1[01]):.*pm")  # 14:30 PM needs no 12 hours added.
        text = pc.replace_substring_regex(text, " ?[ap]m$", "")
        text = pc.if_else(fullmatch(text, _ISO), text, None)
    dates = parse_iso_dates(to_series(pc.utf8_upper(text)))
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
