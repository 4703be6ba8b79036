"""From a table's columns to typed features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.plan import Plan
from harness.data.reader import Reader, as_csr
from harness.data.roles import Conventions, Typed, role_notices, type_column, uselessness
from harness.data.table import Table, check_size
from harness.errors import HarnessError, listing
from harness.options import Limits


@dataclass(frozen=True, eq=False)
class Features:
    """The features, with the role of every column of their table."""

    values: Any
    roles: dict[str, str]
    reader: Reader
    notices: list[str]


def make_features(table: Table, plan: Plan, usage: Conventions, limits: Limits) -> Features:
    notices = []
    if table.matrix is not None:
        if dense := [name for name in table.columns if name not in plan.apart]:
            check_size(8 * len(table) * len(table.names), f"{table.origin}, made dense,", limits)
            notices.append(f"The sparse data is made dense, to sit beside {listing(dense, 4)}.")
            table = table.densified(table.names)
        else:
            roles = {name: plan.apart.get(name, "numeric") for name in table.names}
            reader = _reader(table, plan, tuple(table.sparse_names), [])
            return Features(as_csr(table.matrix), roles, reader, role_notices(roles))

    roles, kept = {}, []
    for name in table.names:
        if name in plan.apart:
            roles[name] = plan.apart[name]
            continue
        cells, forced = table.columns[name], plan.forced.get(name)
        if not forced and _is_nested(cells):
            roles[name] = "nested"
            continue
        typed = type_column(name, cells, forced or table.declared.get(name), usage)
        useless = None if forced or table.complete else uselessness(typed)
        roles[name] = useless or typed.column.role
        if not useless:
            kept.append(typed)
            notices += typed.notices
    if not kept:
        left = listing(f"{name} ({role})" for name, role in roles.items())
        raise HarnessError(
            f"{table.origin} has no feature to learn from. Its columns: {left}.",
            "To keep a column, list it in dataset.numeric, dataset.categorical or dataset.text.",
        )
    values = pd.DataFrame({typed.column.name: typed.values for typed in kept})
    reader = _reader(table, plan, tuple(values.columns), kept)
    return Features(values, roles, reader, [*role_notices(roles), *notices])


def _is_nested(cells: pd.Series) -> bool:
    if not pd.api.types.is_object_dtype(cells.dtype):
        return False
    return any(isinstance(cell, list | tuple | dict | np.ndarray) for cell in cells.dropna()[:100])


def _reader(table: Table, plan: Plan, names: tuple[str, ...], kept: list[Typed]) -> Reader:
    inputs = tuple(name for name in table.names if name not in plan.target)
    offered = tuple(name for name in inputs if name not in plan.apart)
    layouts = [names, offered, inputs]
    if not table.complete:  # A caller's X never held the target, so a wider X is a mistake.
        layouts.append(table.names)
    columns = tuple(typed.column for typed in kept)
    return Reader(names=names, columns=columns, layouts=tuple(dict.fromkeys(layouts)))
