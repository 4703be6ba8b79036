"""Finding the column that a config value means."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from numbers import Integral, Real

import numpy as np

from harness.data.cells import quoted, spell
from harness.errors import HarnessError, listing, nearest

_YAML_WORDS = {True: {"true", "yes", "on"}, False: {"false", "no", "off"}}


def tidy_names(names: Iterable[object]) -> tuple[str, ...]:
    """Trim names, and mend blank and repeated ones as pandas does, so that its frames match.

    >>> tidy_names(["", " a ", "a"])
    ('Unnamed: 0', 'a', 'a.1')
    """
    trimmed = [_trimmed(name) or f"Unnamed: {at}" for at, name in enumerate(names)]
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


def _trimmed(name: object) -> str:
    text = spell(name).encode(errors="replace").decode().replace("\ufeff", "")
    return unicodedata.normalize("NFC", " ".join(text.split()))


def positional_names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def loosely(name: str) -> str:
    """Reduce a name to what stays when its case and the marks between its words change."""
    return re.sub(r"[\s_-]+(?=\w)(?<!^-)", "", _trimmed(name).casefold())


def spelled_as(value: object, texts: Sequence[str]) -> list[str]:
    """Return the texts that were `value` before YAML or the command line read them.

    >>> spelled_as(False, ["No", "Yes"]), spelled_as(8, ["010", "8", "9"])
    (['No'], ['010', '8'])
    """
    if isinstance(value, bool | np.bool_):
        return [text for text in texts if text.lower() in _YAML_WORDS[bool(value)]]
    if isinstance(value, Real):
        return [text for text in texts if text == spell(value) or value in _readings(text)]
    return [text for text in texts if text == str(value)]


def _readings(text: str) -> set[float]:
    readings = set[float]()
    with suppress(ValueError):
        readings.add(int(text) if text.isdigit() else float(text))
    with suppress(ValueError):
        readings.add(int(text, 8) if re.fullmatch(r"[+-]?0[0-7]+", text) else int(text, 0))
    return readings


def find_column(value: object, names: Sequence[str], origin: str, key: str) -> str:
    """Return the column that `value` names, or else the one at that position.

    `key` is the config key or the flag that gave the value.
    """
    found = spelled_as(value, names)
    if not found and isinstance(value, str):
        wanted = loosely(value)
        found = [name for name in names if loosely(name) == wanted]
    if len(found) == 1:
        return found[0]
    if found:
        raise HarnessError(
            f"{key} could mean any of {listing(map(quoted, found))} in {origin}.",
            "Give the name exactly, in quotes.",
        )
    whole = isinstance(value, Integral | str) and re.fullmatch(r"-?[0-9]{1,9}", str(value))
    if whole and -len(names) <= int(str(value)) < len(names):
        return names[int(str(value))]
    missed = f"{origin} has no column {quoted(value)}."
    if guesses := [] if whole else nearest(str(value), names):
        raise HarnessError(
            f"{missed} Did you mean {' or '.join(map(quoted, guesses))}?",
            f"Set it with {setting(key, guesses[0])}",
        )
    raise HarnessError(missed, f"Set {key} to one of its {len(names)}: {listing(names, 24)}")


def setting(key: str, value: str) -> str:
    """Write a flag or an override as it must be typed in a shell.

    >>> print(setting("dataset.target", "y"), setting("dataset.positive", ">50K"))
    dataset.target=y "dataset.positive='>50K'"
    """
    plain = re.fullmatch(r"[A-Za-z0-9_.+-]+", value)
    if key.startswith("--"):
        return f"{key} {value}" if plain else f"{key} '{value}'"
    return f"{key}={value}" if plain else f"\"{key}='{value}'\""
