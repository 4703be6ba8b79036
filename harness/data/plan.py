"""The columns that the config names, and what it asks of each."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.data.cells import quoted
from harness.data.names import find_column
from harness.data.table import Table
from harness.data.target import find_target
from harness.errors import HarnessError
from harness.options import DatasetOptions


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Columns by their names in the table.

    Attributes:
        apart: The roles of the columns that are no features.
        forced: The roles that the user gave to features.
    """

    target: tuple[str, ...]
    group: str | None
    time: str | None
    fold: str | None
    apart: Mapping[str, str]
    forced: Mapping[str, str]
    notices: tuple[str, ...]


def make_plan(table: Table, options: DatasetOptions) -> Plan:
    def find(key: str) -> str | None:
        value = getattr(options, key)
        if value is None:
            return None
        return find_column(value, table.names, table.origin, f"dataset.{key}")

    target, notices = find_target(table, options.target)
    group, time, fold = find("group"), find("time"), find("fold")
    if options.group_pattern is not None and group is None:
        raise HarnessError("dataset.group_pattern needs a column.", "Name it in dataset.group.")
    apart = dict.fromkeys(_listed(table, options, "drop"), "dropped")
    if time is not None and time in apart:
        apart[time] = "time"
    apart |= {name: role for role, name in (("fold", fold), ("group", group)) if name is not None}
    for name in target:
        if name in apart or name == time:
            key = apart.get(name, "time").replace("dropped", "drop")
            raise HarnessError(
                f"{quoted(name)} is the target, and is named in dataset.{key} too.",
                f"Take it out of dataset.{key}.",
            )
        apart[name] = "target"
    return Plan(
        target=target,
        group=group,
        time=time,
        fold=fold,
        apart=apart,
        forced=forced_roles(table, options),
        notices=tuple(notices),
    )


def forced_roles(table: Table, options: DatasetOptions) -> dict[str, str]:
    roles = dict[str, str]()
    for role in ("numeric", "categorical", "date", "text"):
        for name in _listed(table, options, role):
            if roles.setdefault(name, role) != role:
                raise HarnessError(
                    f"{quoted(name)} is in both dataset.{roles[name]} and dataset.{role}.",
                    "Give it one role.",
                )
    return roles


def _listed(table: Table, options: DatasetOptions, key: str) -> list[str]:
    values = getattr(options, key)
    return [find_column(value, table.names, table.origin, f"dataset.{key}") for value in values]
