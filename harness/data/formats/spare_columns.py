"""Columns that a file holds but does not offer as features.

They are a frame's saved index, and the attributes that a KEEL file lists as neither input nor
output. A reader marks them in `RawTable.declared_roles`, and no mark is left once they are settled.
"""

from collections.abc import Mapping
from dataclasses import replace

from harness.data.cells import quote
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import detect_useless, type_column
from harness.data.costs import list_cost_columns
from harness.data.keys import COLUMN_KEYS
from harness.data.names import TARGET_NAMES, find_spellings, normalise_name
from harness.data.table import RawTable
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions

INDEX = "index"
UNLISTED = "unlisted"

_REASONS = {INDEX: "the saved index", UNLISTED: "not in @inputs"}


def is_wanted(name: str, options: DatasetOptions) -> bool:
    """Tell whether a spare column is kept for the sake of its name."""
    if options.path is None:  # Predictions and scores have no features, and any name may be of use.
        return not name.startswith("__index_level_")
    return any(
        find_spellings(value, [name]) or normalise_name(str(value)) == normalise_name(name)
        for value in _list_column_references(options)
    )


def settle_spare_columns(table: RawTable, options: DatasetOptions) -> RawTable:
    """Remove the spare columns that would become features without being asked for."""
    spare = {name: role for name, role in table.declared_roles.items() if role in _REASONS}
    if not spare:
        return table
    declared = {name: role for name, role in table.declared_roles.items() if name not in spare}
    table = replace(table, declared_roles=declared).densify(spare)
    kept = {n for n in spare if is_wanted(n, options) or _is_useless(n, table, options)}
    usual = [name for name in table.names if name.lower() in TARGET_NAMES]
    if options.target is None and not table.target and len(usual) == 1:
        kept.add(usual[0])
    removed = [name for name in table.names if name in spare and name not in kept]
    names = [name for name in table.names if name not in removed]
    # In a frame, a position from the end does not count the index.
    positions = [value for value in _list_column_references(options) if isinstance(value, int)]
    if (from_end := min(positions, default=0)) < 0:
        index = [name for name in names if spare.get(name) == INDEX]
        names = [name for name in names if name not in index]
        names[from_end:from_end] = index
    columns = {name: table.columns[name] for name in names if name in table.columns}
    notices = [
        RoutineNotice(
            f"Left out, as {reason}: {listing(map(quote, own))}. To keep a column, give it a role."
        )
        for mark, reason in _REASONS.items()
        if (own := [name for name in removed if spare[name] == mark])
    ]
    return replace(table, names=tuple(names), columns=columns).with_notices(*notices)


def drop_unshared_spares(table: RawTable, other: RawTable) -> RawTable:
    """Remove the spare columns that the other file of a training and test pair lacks."""
    roles = table.declared_roles
    unshared = {name for name in roles if roles[name] in _REASONS and name not in other.names}
    table = table.densify(unshared)
    return replace(
        table,
        names=tuple(name for name in table.names if name not in unshared),
        columns={name: cells for name, cells in table.columns.items() if name not in unshared},
        declared_roles={name: role for name, role in roles.items() if name not in unshared},
    )


def _list_column_references(options: DatasetOptions) -> list[object]:
    values = (getattr(options, key) for key in COLUMN_KEYS)
    lists = (value if isinstance(value, list | tuple) else [value] for value in values)
    marked = options.missing if isinstance(options.missing, Mapping) else ()
    costs = list_cost_columns(options.costs)
    return [value for listed in (*lists, marked, costs) for value in listed if value is not None]


def _is_useless(name: str, table: RawTable, options: DatasetOptions) -> bool:
    """Tell whether a column will be left out anyway, as an ID for example.

    Such a column stays, because the fingerprints that saved runs hold cover it.
    """
    try:
        typed = type_column(name, table.columns[name], None, TableConventions(table, options))
    except HarnessError:
        return False
    return detect_useless(typed) is not None
