"""Column names: tidying them, and finding the one that a config value means."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from numbers import Integral, Real

import numpy as np

from harness.data.cells import quote, spell
from harness.errors import HarnessError, listing, nearest

YAML_WORDS = {True: {"true", "yes", "on"}, False: {"false", "no", "off"}, None: {"null", "~"}}
"""In lower case, the words that YAML reads as each of these values."""

TARGET_NAMES = ("target", "label", "class", "y")
"""In lower case, the names that make a column the target where none is named."""

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row|row.?(no|num|number|names?)|#)$)"
    r"|[a-z]I[dD]$|^Unnamed: 0$|^__index_level_\d+__$"
)


def tidy_names(names: Iterable[object]) -> tuple[str, ...]:
    """Trim names, and mend blank and repeated ones as pandas does, so that its frames match.

    >>> tidy_names(["", " a ", "a"])
    ('Unnamed: 0', 'a', 'a.1')
    """
    trimmed = [_trim(name) or f"Unnamed: {at}" for at, name in enumerate(names)]
    taken, copies, tidy = set(trimmed), dict[str, int](), []
    for name in trimmed:
        unique = name
        while name in copies and unique in taken:
            copies[name] += 1
            unique = f"{name}.{copies[name]}"
        copies.setdefault(name, 0)
        taken.add(unique)
        tidy.append(unique)
    return tuple(tidy)


def _trim(name: object) -> str:
    text = spell(name).encode(errors="replace").decode().replace("\ufeff", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def positional_names(n_columns: int) -> tuple[str, ...]:
    """Name columns that have no header "0", "1" and so on."""
    return tuple(map(str, range(n_columns)))


def normalise_name(name: str) -> str:
    """Fold a name's case and drop its spaces, underscores and hyphens, for loose matching."""
    return re.sub(r"[\s_-]+(?=\w)(?<!^-)", "", _trim(name).casefold())


def is_id_name(name: str) -> bool:
    """Tell whether a column's name, such as user_id or Unnamed: 0, suggests an ID."""
    return bool(_ID_NAME.search(name))


def is_index_name(name: str) -> bool:
    """Tell whether a column's name is one that pandas gives a saved index."""
    return bool(re.fullmatch(r"index|Unnamed: 0|__index_level_\d+__", name))


def find_spellings(value: object, texts: Sequence[str]) -> list[str]:
    """Return the texts that YAML or the command line would have read as `value`.

    >>> find_spellings(False, ["No", "Yes"]), find_spellings(8, ["010", "8", "9"])
    (['No'], ['010', '8'])
    """
    if isinstance(value, bool | np.bool_):
        return [text for text in texts if text.lower() in YAML_WORDS[bool(value)]]
    if isinstance(value, Real):
        return [
            text for text in texts if text == spell(value) or value in _parse_as_yaml_might(text)
        ]
    return [text for text in texts if text == str(value)]


def _parse_as_yaml_might(text: str) -> set[float]:
    readings = set[float]()
    with suppress(ValueError):
        readings.add(int(text) if text.isdigit() else float(text))
    with suppress(ValueError):
        readings.add(int(text, 8) if re.fullmatch(r"[+-]?0[0-7]+", text) else int(text, 0))
    return readings


def find_column(
    value: object, names: Sequence[str], origin: str, key: str, *, is_value: bool = True
) -> str:
    """Return the column that `value` names, or else the one at that position.

    `key` is the config key or the flag that gave the value. Without `is_value`, the column is
    only a part of that key's value, so an error cannot spell out the whole setting.
    """
    if isinstance(value, Collection) and not isinstance(value, str | bytes | tuple):
        raise HarnessError(
            f"{key} takes the name of one column, and was given several values.",
            "If they are the rows' values, add them to the data as a column, and give its name.",
        )
    found = find_spellings(value, names)
    if not found and isinstance(value, str):
        wanted = normalise_name(value)
        found = [name for name in names if normalise_name(name) == wanted]
    if len(found) == 1:
        return found[0]
    if found:
        raise HarnessError(
            f"{key} could mean any of {listing(map(quote, found))} in {origin}.",
            "Give the name exactly, in quotes.",
        )
    whole = isinstance(value, Integral | str) and re.fullmatch(r"-?[0-9]{1,9}", str(value))
    if whole and -len(names) <= int(str(value)) < len(names):
        return names[int(str(value))]
    missed = f"{origin} has no column {quote(value)}."
    if guesses := [] if whole else nearest(str(value), names):
        raise HarnessError(
            f"{missed} Did you mean {' or '.join(map(quote, guesses))}?",
            f"Set it with {format_setting(key, guesses[0])}" if is_value else f"Correct {key}.",
        )
    fix = f"Set {key} to" if is_value else f"In {key}, name"
    raise HarnessError(missed, f"{fix} one of its {len(names)}: {listing(names, 24)}")


def format_setting(key: str, value: str) -> str:
    """Write a flag or an override as it must be typed in a shell.

    >>> print(format_setting("dataset.target", "y"), format_setting("dataset.positive", ">50K"))
    dataset.target=y "dataset.positive='>50K'"
    """
    plain = re.fullmatch(r"[A-Za-z0-9_.+-]+", value)
    if key.startswith("--"):
        return f"{key} {value}" if plain else f"{key} '{value}'"
    return f"{key}={value}" if plain else f"\"{key}='{value}'\""
