"""The formatting of numbers and of users' text, which every output shares."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

UNDEFINED = "-"
"""What stands in place of an undefined number."""

# Control codes, line breaks, changes of writing direction, and what XML and UTF-8 cannot hold.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_controls(text: str) -> str:
    r"""Spell out control characters, which a terminal or a browser would obey and not show.

    >>> print(escape_controls("\x1b[31mred\n"))
    \x1b[31mred\n
    """
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def format_number(value: float, digits: int = 3, *, signed: bool = False) -> str:
    """Round a number. A difference keeps its sign however small, since that tells who leads.

    >>> format_number(0.97654), format_number(math.nan), format_number(-0.0001)
    ('0.977', '-', '0.000')
    >>> format_number(-0.0001, signed=True)
    '-0.000'
    """
    if math.isnan(value):
        return UNDEFINED
    return f"{value:+.{digits}f}" if signed and abs(value) > 1e-12 else f"{value:z.{digits}f}"


def format_threshold(value: float) -> str:
    """Round a threshold so that one near 0 or 1 does not read as 0 or 1.

    >>> [format_threshold(value) for value in (1 / 6, 0.0, 0.0000312, 0.999962)]
    ['0.167', '0.000', '3.12e-05', '0.999962']
    """
    if 0 < abs(value) < 0.01:
        return f"{value:.3g}"
    return format_number(value, 1 - math.floor(math.log10(1 - value)) if 0.99 < value < 1 else 3)


def digits_for(width: float) -> int:
    """Return 3 decimals, or more if the ends of an interval of this width would look equal."""
    return min(6, max(3, math.ceil(-math.log10(width / 2)))) if 0 < width < 1 else 3


def format_interval(low: float, high: float, digits: int = 3, *, signed: bool = False) -> str:
    """Write an interval as "[low, high]", or as nothing if it is undefined."""
    if math.isnan(low):
        return ""
    ends = (format_number(end, digits, signed=signed) for end in (low, high))
    return f"[{', '.join(ends)}]"


def format_p_value(p: float, alpha: float) -> str:
    """Write a p-value with enough digits to show on which side of alpha it lies.

    >>> [format_p_value(p, 0.05) for p in (0.114, 0.0021, 0.04996, 1e-9)]
    ['p = 0.11', 'p = 0.002', 'p = 0.04996', 'p < 0.001']
    """
    if p < 0.001:
        return "p < 0.001" if alpha >= 0.001 else f"p = {p:.2e}"
    fewest = 2 if p >= 0.1 else 3
    digits = next((n for n in range(fewest, 12) if (round(p, n) < alpha) == (p < alpha)), 12)
    return f"p = {format_number(p, digits)}"


def format_percent(share: float) -> str:
    """Write a share as a percentage, with enough digits that it is not rounded to 0% or 100%.

    >>> format_percent(0.3726), format_percent(0.0017), format_percent(0.9983)
    ('37%', '0.17%', '99.83%')
    """
    edge = 100 * min(share, 1 - share)
    digits = 1 - math.floor(math.log10(edge)) if 0 < edge < 1 else 0
    return f"{share:.{digits}%}"


def format_level(share: float) -> str:
    """Write a confidence level as a percentage, as in "95%" or "99.9%"."""
    return f"{100 * share:g}%"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Write a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_rows(count: float) -> str:
    """Round a mean number of rows. A few are not rounded to none.

    >>> [format_rows(count) for count in (1234.4, 12.0, 5.62, 3.0, 0.042, 0.0)]
    ['1,234', '12', '5.6', '3', '0.042', '0']
    """
    return f"{count:.2g}" if count < 9.95 else f"{count:,.0f}"


def name_column(name: str) -> str:
    """Say that a bare number, as in a file without a header, stands for a column.

    >>> name_column("9"), name_column("sex")
    ('column 9', 'sex')
    """
    return f"column {name}" if name.isdecimal() else name


def join_words(items: Iterable[str], most: int = 6) -> str:
    """List items as in a sentence. If there are more than `most`, the last ones are counted.

    >>> join_words("abc"), join_words("abcdef", most=3)
    ('a, b and c', 'a, b and 4 others')
    """
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def join_names(names: Iterable[str]) -> str:
    """Join classifiers' names for a sentence. Beyond four, the rest are counted."""
    return join_words(names, most=4)


def clip_text(text: str, width: int) -> str:
    """Take the middle out of a long text, since names differ mostly at their ends."""
    if len(text) <= width:
        return text
    return f"{text[: (width - 1) // 2]}…{text[-(width // 2) :]}"


def truncate_text(text: str, width: int) -> str:
    """Take the end off a long text.

    >>> truncate_text("a long sentence", 9)
    'a long...'
    """
    return text if len(text) <= width else f"{text[: width - 3]}..."


def shorten_names(names: Sequence[str], width: int) -> list[str]:
    """Clip names so that they stay distinct: by where they differ, or else by their position.

    >>> shorten_names(["tree", "forest (trees=100, depth=8)", "forest (trees=200, depth=8)"], 19)
    ['tree', 'fores…(trees=100, …', 'fores…(trees=200, …']
    """
    whole = [escape_controls(name) for name in names]
    short = [clip_text(name, width) for name in whole]
    for text in {text for text in short if short.count(text) > 1}:
        alike = [index for index, other in enumerate(short) if other == text]
        letters = zip_longest(*(whole[index] for index in alike))
        shared = next((at for at, column in enumerate(letters) if len(set(column)) > 1), 0)
        head, middle = width // 3 - 1, width - width // 3 - 1
        start = max(head, shared - middle + 5)
        for index in alike:
            short[index] = f"{whole[index][:head]}…{whole[index][start : start + middle]}…"
    return [
        text if short.count(text) == 1 else f"{clip_text(name, width - 4)} #{position}"
        for position, (name, text) in enumerate(zip(whole, short, strict=True), 1)
    ]


def natural_order(name: str) -> tuple[list[str | int], str]:
    """Return a sort key under which the numbers in names go by value.

    >>> sorted(["tree (depth=10)", "tree (depth=2)", "knn"], key=natural_order)
    ['knn', 'tree (depth=2)', 'tree (depth=10)']
    """
    parts = re.split("([0-9]{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
