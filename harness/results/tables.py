"""The columns of every table, and tables as CSV."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

_PLACE = {"dataset": str, "protocol": str}
COLUMNS: dict[str, dict[str, type]] = {
    "estimates": _PLACE
    | {"classifier": str, "metric": str, "value": float, "low": float, "high": float}
    | {"method": str, "note": str},
    "comparisons": _PLACE
    | {"metric": str, "a": str, "b": str, "difference": float, "low": float, "high": float}
    | {"test": str, "statistic": float, "df": float, "p": float, "p_adjusted": float}
    | {"deciding": bool, "verdict": str, "fragile": bool, "note": str, "detectable": float},
    "folds": {"classifier": str, "repeat": int, "fold": int, "metric": str, "value": float}
    | _PLACE,
    "classes": {"classifier": str, "class": str, "metric": str}
    | {"value": float, "low": float, "high": float, "rows": int, "note": str}
    | _PLACE,
    "thresholds": {"classifier": str, "threshold": float, "tpr": float, "fpr": float}
    | {"precision": float, "f1": float, "error_rate": float, "cost": float}
    | _PLACE,
    "fits": {"classifier": str, "repeat": int, "fold": int, "seconds": float}
    | {"train_accuracy": float, "threshold": float, "chosen": str}
    | _PLACE,
    "ranks": {"protocol": str, "metric": str, "classifier": str, "mean_rank": float}
    | {"wins": int, "ties": int, "losses": int, "datasets": int},
}
"""Further columns of numbers follow where they apply, such as the bootstrap's `b632`."""

ACROSS = "(all)"
"""The `dataset` of comparisons that run over several data sets."""

PANEL_TABLES = ("estimates", "comparisons", "folds", "classes", "thresholds", "fits")

# What a spreadsheet would run as a formula gets a leading apostrophe; a signed number is safe.
_FORMULA = re.compile(r"'*(?![+-][\d.]+$)[=+\-@\t\r]")


def table(
    name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame = (), **fixed: str
) -> pd.DataFrame:
    """Build the named table. A number that is left out is NaN, and text is empty."""
    given: dict[str, Any]
    if isinstance(rows, pd.DataFrame):
        given, size = {column: values.array for column, values in rows.items()}, len(rows)
    else:
        rows = list(rows)
        keys = dict.fromkeys(chain.from_iterable(rows))
        given, size = {key: [row.get(key) for row in rows] for key in keys}, len(rows)
    given |= {column: [value] * size for column, value in fixed.items()}
    kinds = COLUMNS[name] | {column: float for column in given if column not in COLUMNS[name]}
    columns = {c: _typed(given.get(c, [None] * size), kind) for c, kind in kinds.items()}
    return pd.DataFrame(columns, copy=False)


def _typed(values: Any, kind: type) -> Any:
    if kind is not str:
        return np.array(values, dtype=kind)
    texts = pd.array(values, dtype="str")
    return texts.fillna("") if texts.isna().any() else texts


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    _retexted(frame, lambda text: f"'{text}" if _FORMULA.match(text) else text).to_csv(
        path, index=False, lineterminator="\n"
    )


def read_csv(name: str, path: Path) -> pd.DataFrame:
    # Arrow reads a float back exactly as it was written.
    types = {column: pa.string() for column, kind in COLUMNS[name].items() if kind is str}
    parsing = csv.ParseOptions(newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=types)
    frame = csv.read_csv(path, parse_options=parsing, convert_options=converting).to_pandas()
    return _retexted(
        table(name, frame), lambda text: text.removeprefix("'") if _FORMULA.match(text) else text
    )


def _retexted(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    texts = (column for _, column in frame.items() if pd.api.types.is_string_dtype(column))
    changed = {
        column.name: column.replace(edits)
        for column in texts
        if (edits := {text: new for text in column.unique() if (new := change(text)) != text})
    }
    return frame.assign(**changed)
