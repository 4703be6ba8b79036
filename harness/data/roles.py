"""Which columns are the target, the group, the weights and so on, and which are dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.data.cells import as_text, factorize, quote
from harness.data.names import TARGET_NAMES, find_column, format_setting
from harness.data.table import RawTable
from harness.data.target import MANY_CLASSES
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions


@dataclass(frozen=True, kw_only=True)
class ColumnRoles:
    """The roles that the config or the source gives to columns, by their names in the table.

    Attributes:
        non_features: The role of each column that is no feature: "target", "group", "fold",
            "weight", "id", "dropped", or "time" if the time column is dropped too.
        forced: The roles in `dataset.numeric`, `.categorical`, `.date` and `.text`.
        notices: Which column is the target, where the user did not give its name.
    """

    target: tuple[str, ...]
    group: str | None
    time: str | None
    fold: str | None
    weight: str | None
    row_id: str | None
    non_features: Mapping[str, str]
    forced: Mapping[str, str]
    notices: tuple[str, ...]


def find_roles(table: RawTable, options: DatasetOptions) -> ColumnRoles:
    """Find the columns that the config names, and refuse roles that contradict each other."""

    def find(key: str) -> str | None:
        value = getattr(options, key)
        if value is None:
            return None
        return find_column(value, table.names, table.origin, f"dataset.{key}")

    target, notices = _find_target(table, options.target)
    group, time, fold = find("group"), find("time"), find("fold")
    weight, row_id = find("sample_weight"), find("row_id")
    if options.group_pattern is not None and group is None:
        raise HarnessError("dataset.group_pattern needs a column.", "Name it in dataset.group.")
    non_features = dict.fromkeys(_find_listed(table, options, "drop"), "dropped")
    if time is not None and time in non_features:
        non_features[time] = "time"
    if row_id is not None:
        non_features.setdefault(row_id, "id")
    named = {"weight": weight, "fold": fold, "group": group}
    non_features |= {name: role for role, name in named.items() if name is not None}
    for name in target:
        if name in non_features or name == time:
            role = non_features.get(name, "time")
            key = {"dropped": "drop", "weight": "sample_weight"}.get(role, role)
            key = "row_id" if name == row_id else key
            raise HarnessError(
                f"{quote(name)} is the target, and is named in dataset.{key} too.",
                f"Take it out of dataset.{key}.",
            )
        non_features[name] = "target"
    return ColumnRoles(
        target=target,
        group=group,
        time=time,
        fold=fold,
        weight=weight,
        row_id=row_id,
        non_features=non_features,
        forced=find_forced_roles(table, options),
        notices=tuple(notices),
    )


def _find_target(table: RawTable, given: object) -> tuple[tuple[str, ...], list[str]]:
    """Return the target's columns, with a notice where the user did not name them."""
    if given is not None:
        values = given if isinstance(given, list | tuple) else [given]
        names = [find_column(v, table.names, table.origin, "dataset.target") for v in values]
        if not names or len(set(names)) < len(names):
            raise HarnessError(f"dataset.target cannot be {given!r}.", "List each column once.")
        by_position = [str(value) for value in values] != names and isinstance(values[0], int)
        return tuple(names), [_describe_target(names)] if by_position else []
    found = table.target or tuple(name for name in table.names if name.lower() in TARGET_NAMES)
    if table.target or len(found) == 1:
        return found, [_describe_target(found)]
    candidates = found or _suggest_targets(table) or table.names
    raise HarnessError(
        f"{table.origin} does not say which column is the target. "
        f"Candidates: {listing(map(quote, candidates))}.",
        f"Name it, as in {format_setting('dataset.target', candidates[0])}",
    )


def _describe_target(names: Sequence[str]) -> str:
    notice = f"The target is {listing(map(quote, names), 6)} (dataset.target)."
    return RoutineNotice(notice, f"target {listing(map(quote, names), 2)}")


def _suggest_targets(table: RawTable) -> list[str]:
    """Return the columns with few distinct values: the fewest first, then from right to left."""
    sizes = {
        name: len(factorize(as_text(cells.iloc[:: len(cells) // 2000 + 1]))[1])
        for name, cells in reversed(list(table.columns.items()))
    }
    return sorted(
        (name for name in sizes if 2 <= sizes[name] <= MANY_CLASSES), key=sizes.__getitem__
    )


def find_forced_roles(table: RawTable, options: DatasetOptions) -> dict[str, str]:
    """Return the role of each column that the user listed as numeric, categorical and so on."""
    roles = dict[str, str]()
    for role in ("numeric", "categorical", "date", "text"):
        for name in _find_listed(table, options, role):
            if roles.setdefault(name, role) != role:
                raise HarnessError(
                    f"{quote(name)} is in both dataset.{roles[name]} and dataset.{role}.",
                    "Give it one role.",
                )
    return roles


def _find_listed(table: RawTable, options: DatasetOptions, key: str) -> list[str]:
    values = getattr(options, key)
    return [find_column(value, table.names, table.origin, f"dataset.{key}") for value in values]
