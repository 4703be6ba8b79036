"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.data.cells import series_of
from harness.data.names import tidy_names
from harness.data.table import Table, check_size, check_width
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

KEYS = ("encoding",)

_BETWEEN = r"(?:[\s,]|(?:#|//|```).*+)*+"
_FIX = 'Write one object for each row, such as {"age": 41, "churned": "no"}.'


def fits(text: str) -> bool:
    return bool(re.match(rf'{_BETWEEN}(\[\s*)?\{{\s*"', text[:4096]))


def read(text: str, path: Path, options: DatasetOptions, limits: Limits) -> Table:
    records = list(_records(text, path))
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys) - 1, str(path), limits)
    check_size(8 * len(keys) * len(records), f"{path}, as a table,", limits)
    names = tidy_names(keys)
    columns = (series_of([record.get(key) for record in records]) for key in keys)
    return Table(origin=str(path), names=names, columns=dict(zip(names, columns, strict=True)))


def _records(text: str, path: Path) -> Iterator[dict[str, Any]]:
    decoder, opening, end = json.JSONDecoder(), re.compile(f"{_BETWEEN}(.)"), 0
    while found := opening.match(text, end):
        start = found.start(1)
        try:
            value, end = decoder.raw_decode(text, start)
            records = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in records):
                raise ValueError("it is no object")
            yield from map(_flat, records)
        except (ValueError, RecursionError) as error:
            # A line that is cut short shows its fault only on the next one.
            fault = getattr(error, "pos", start) if text[start] == "[" else start
            line = text.count("\n", 0, fault) + 1
            reason = getattr(error, "msg", error)
            raise HarnessError(
                f"line {line} of {path} is not a row of JSON: {reason}.", _FIX
            ) from None


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Lift the members of nested objects, as pandas.json_normalize does."""
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat.update({f"{key}.{inner}": cell for inner, cell in _flat(value).items()})
        else:
            flat[key] = value
    return flat
