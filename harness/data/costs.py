"""From `dataset.costs` to a matrix, and to the columns of the costs that differ by row."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from harness.arrays import Floats
from harness.data.cells import quote
from harness.data.labels import find_label, is_number
from harness.errors import HarnessError
from harness.problem import CostColumn

_FORMS = "Write {fn: 5, fp: 1}, or a list such as [{actual: bad, predicted: good, cost: 5}]."


ReadCosts = Callable[[str], tuple[str, Floats]]
"""Finds the column that a cost names, and returns its exact name and its value in each row."""


def name_cost_column(name: str) -> str:
    """Return the name under which a run's predictions hold a column of costs."""
    return f"cost_{name}"


def list_cost_columns(costs: Any) -> list[str]:
    """Return the columns that costs are to be read from, each by its name or its position."""
    values = list(costs.values()) if isinstance(costs, Mapping) else []
    if isinstance(costs, list | tuple):
        values = [item.get("cost") for item in costs if isinstance(item, Mapping)]
    return [column for value in values if (column := _parse_column(value)) is not None]


def _parse_column(cost: Any) -> str | None:
    """Return the column that a cost names, or None for an amount.

    A number could be either, even in quotes, so a position must be written as {column: 4}.

    >>> [_parse_column(cost) for cost in ("amount", {"column": 4}, 4, "4")]
    ['amount', '4', None, None]
    """
    if not isinstance(cost, Mapping):
        return cost if isinstance(cost, str) and not is_number(cost.strip()) else None
    column = cost.get("column")
    is_position = isinstance(column, Integral) and not isinstance(column, bool)
    if len(cost) > 1 or not (is_position or isinstance(column, str)) or _is_from_end(column):
        raise HarnessError(
            f"dataset.costs cannot hold {cost!r}.",
            "Name a column as in {column: amount}, or by its position from 0, as in {column: 4}.",
        )
    return str(column)


def _is_from_end(column: object) -> bool:
    return bool(re.fullmatch("-[0-9]+", str(column)))


def read_costs(
    costs: Any, classes: Sequence[str], positive: int | None, read_column: ReadCosts
) -> tuple[Floats | None, tuple[CostColumn, ...]]:
    """Return `matrix[actual, predicted]` and the costs by row, whose means the matrix holds.

    An unlisted error costs 1, and a right decision 0.
    """
    if costs is None:
        return None, ()
    if isinstance(costs, Mapping) and costs:
        cells = _read_binary_costs(costs, len(classes), positive)
    elif isinstance(costs, list | tuple) and costs:
        cells = _read_listed_costs(costs, classes)
    else:
        raise HarnessError(f"dataset.costs cannot be {costs!r}.", _FORMS)
    matrix, columns = 1 - np.eye(len(classes)), []
    for place, cost in cells.items():
        if (column := _parse_column(cost)) is not None:
            columns.append(CostColumn(*place, *read_column(column)))
            cost = float(columns[-1].values.mean())
        matrix[place] = _require_cost(cost)
    if not matrix.any():
        raise HarnessError("every cost in dataset.costs is 0.", "Give some error a cost.")
    return matrix, tuple(columns)


def has_unlisted_errors(costs: Sequence[Any], classes: Sequence[str]) -> bool:
    """Tell whether a list of costs leaves some error at its default cost."""
    n_errors = sum(actual != predicted for actual, predicted in _read_listed_costs(costs, classes))
    return n_errors < len(classes) * (len(classes) - 1)


def _require_cost(cost: Any) -> float:
    if isinstance(cost, str):
        raise HarnessError(
            f"dataset.costs holds the text {quote(cost)}.",
            f"Write an amount without quotes, or a column as {{column: {cost}}}.",
        )
    if isinstance(cost, Collection):
        raise HarnessError(
            "dataset.costs holds several values as one cost.",
            "For costs that differ by row, add them to the data as a column, and give its name.",
        )
    if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
        raise HarnessError(
            f"dataset.costs holds the cost {cost!r}.",
            "Give columns or numbers of 0 or more. State a gain as the cost of missing it.",
        )
    return float(cost)


def _read_binary_costs(
    costs: Mapping[str, Any], n_classes: int, positive: int | None
) -> dict[tuple[int, int], Any]:
    if unknown_keys := [key for key in costs if key not in ("fn", "fp", "tp", "tn")]:
        raise HarnessError(f"dataset.costs has the unknown key {quote(unknown_keys[0])}.", _FORMS)
    if positive is None:
        raise HarnessError(
            f"fn and fp in dataset.costs need two classes, and there are {n_classes}.",
            "List the costs instead: [{actual: a, predicted: b, cost: 5}, ...]",
        )
    pos, neg = positive, 1 - positive
    places = {"fn": (pos, neg), "fp": (neg, pos), "tp": (pos, pos), "tn": (neg, neg)}
    return {places[key]: cost for key, cost in costs.items()}


def _read_listed_costs(costs: Sequence[Any], classes: Sequence[str]) -> dict[tuple[int, int], Any]:
    cells = {}
    for item in costs:
        if not isinstance(item, Mapping) or set(item) != {"actual", "predicted", "cost"}:
            raise HarnessError(f"dataset.costs cannot hold {item!r}.", _FORMS)
        actual, predicted = (
            find_label(item[side], classes, side) for side in ("actual", "predicted")
        )
        if (actual, predicted) in cells:
            raise HarnessError(
                f"dataset.costs lists actual {quote(classes[actual])}, "
                f"predicted {quote(classes[predicted])} twice.",
                "Keep one of the entries.",
            )
        cells[actual, predicted] = item["cost"]
    return cells
