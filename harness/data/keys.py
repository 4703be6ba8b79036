"""Which `dataset.*` keys each source uses, so that none is ignored in silence."""

from collections.abc import Collection, Mapping
from dataclasses import fields

from harness.data.cells import quote
from harness.data.roles import ColumnRoles
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions

# How a file is laid out. Each format lists those that it uses in its own KEYS.
LAYOUT_KEYS = {
    *("format", "encoding", "separator", "quoting", "header", "header_rows"),
    *("skip_rows", "skip_footer", "sheet", "member", "index_base"),
}
# How cells and labels are written.
SPELLING_KEYS = {"missing", "decimal", "date_order", "merge_labels", "missing_labels"}
# The keys whose values are columns, by name or by position.
COLUMN_KEYS = (
    *("target", "group", "time", "fold", "sample_weight", "row_id"),
    *("drop", "numeric", "categorical", "date", "text"),
)
# The keys that every source of a data set takes.
COMMON_KEYS = SPELLING_KEYS | {
    *COLUMN_KEYS,
    *("name", "positive", "costs", "group_pattern", "prevalence"),
}
# The further keys of each source.
SOURCE_KEYS = {
    "builtin": set[str](),
    "file": {"path", "test_path", *LAYOUT_KEYS},
    "synthetic": {"rows", "features", "informative", "classes", "weights", "separation", "noise"},
    "openml": {"id", "version"},
    "loader": {"loader"},
}


def given_keys(options: DatasetOptions) -> list[str]:
    """Return the keys that differ from their defaults, other than `source`."""
    values = ((field, getattr(options, field.name)) for field in fields(options))
    return [
        field.name
        for field, value in values
        if field.name != "source"
        and (value is not None if field.default is None else value != field.default)
    ]


def refuse_unused(options: DatasetOptions, used: Collection[str], source_name: str) -> None:
    """Refuse a key that was set but is not in `used`. `source_name` is for the message."""
    for key in given_keys(options):
        if key not in used:
            owner = next((source for source, keys in SOURCE_KEYS.items() if key in keys), None)
            raise HarnessError(
                f"dataset.{key} does not apply to {source_name}.",
                f"Leave it out, or use it with dataset={owner}." if owner else "Leave it out.",
            )


def refuse_final_path(final_path: str | None, source_name: str) -> None:
    """Refuse a file of final test rows for data that is not read from a file itself."""
    if final_path is not None:
        raise HarnessError(
            f"final_test.path does not apply to {source_name}.",
            "Set final_test.size, or use it with dataset=file.",
        )


def describe_idle_keys(
    table: RawTable, roles: ColumnRoles, role_of: Mapping[str, str], options: DatasetOptions
) -> list[str]:
    """Name the keys that this data gives nothing to act on. `role_of` has each column's role."""
    written = {role_of[name] for name, cells in table.columns.items() if cells.dtype.kind == "O"}
    reasons = {}
    if options.decimal and not written & {"numeric", "time"}:
        reasons["decimal"] = "no feature holds numbers as text"
    if options.date_order and not written & {"date", "time"}:
        reasons["date_order"] = "no feature holds dates as text"
    if not options.merge_labels and len(roles.target) > 1:
        reasons["merge_labels"] = "the target has several labels"
    notices = [f"dataset.{key} has no effect, since {why}." for key, why in reasons.items()]
    for name, role in roles.forced.items():
        allows_any_classes = role == "categorical" and name in roles.target
        if name in roles.non_features and not allows_any_classes:
            notices.append(
                f"dataset.{role} has no effect on {quote(name)}, which is no feature, "
                "unless slices names it."
            )
    return notices
