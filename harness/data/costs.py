"""From `dataset.costs` to a matrix."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from harness.arrays import Floats
from harness.data.cells import quote
from harness.data.labels import find_label
from harness.errors import HarnessError

_FORMS = "Write {fn: 5, fp: 1}, or a list such as [{actual: bad, predicted: good, cost: 5}]."


def cost_matrix(costs: Any, classes: Sequence[str], positive: int | None) -> Floats | None:
    """Return `matrix[actual, predicted]`. An unlisted error costs 1, a right decision 0.

    >>> cost_matrix({"fn": 5}, ["bad", "good"], positive=0).tolist()
    [[0.0, 5.0], [1.0, 0.0]]
    """
    if costs is None:
        return None
    if isinstance(costs, Mapping) and costs:
        cells = _read_binary_costs(costs, len(classes), positive)
    elif isinstance(costs, list | tuple) and costs:
        cells = _read_listed_costs(costs, classes)
    else:
        raise HarnessError(f"dataset.costs cannot be {costs!r}.", _FORMS)
    matrix = 1 - np.eye(len(classes))
    for place, cost in cells.items():
        if isinstance(cost, bool) or not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
            raise HarnessError(
                f"dataset.costs holds the cost {cost!r}.",
                "Give numbers of 0 or more. State a gain as the cost of missing it.",
            )
        matrix[place] = cost
    if not matrix.any():
        raise HarnessError("every cost in dataset.costs is 0.", "Give some error a cost.")
    return matrix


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
