"""From `dataset.*` to a Dataset, for each source."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.assembly import assemble
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import type_column
from harness.data.dataset import Dataset
from harness.data.formats import read_file, read_files, stem
from harness.data.keys import COMMON_KEYS, SOURCE_KEYS, refuse_final_path, refuse_unused
from harness.data.limits import guard_memory
from harness.data.names import tidy_names
from harness.data.roles import find_forced_roles
from harness.data.sources import openml, synthetic
from harness.data.sources.memory import add_columns, to_table
from harness.data.table import RawTable
from harness.errors import HarnessError, one_line, unknown
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits

BUILTIN = ("breast_cancer", "iris", "wine", "digits")


def load_dataset(
    options: DatasetOptions, limits: Limits, seed: int, final_path: str | None = None
) -> Dataset:
    """Load the data that `options` describes. Only synthetic data depends on the seed.

    The rows of `final_path` are added at the end, and marked in `Dataset.is_final`.
    """
    source = options.source
    source_name = f"dataset={options.name if source == 'builtin' else source}"
    refuse_unused(options, COMMON_KEYS | SOURCE_KEYS[source], source_name)
    if source == "file":
        with guard_memory(options.path):
            return _load_file(options, limits, final_path)
    refuse_final_path(final_path, source_name)
    if source == "builtin":
        return _load_builtin(options, limits)
    if source == "openml":
        return _load_openml(options, limits)
    if source == "loader":
        return _call_loader(options, limits)
    X, y = synthetic.draw(options, limits, seed)
    table = _table_from_bunch({"data": X, "target": y}, "synthetic data", limits)
    table = table.with_notices(*synthetic.describe_idle_keys(options))
    return _assemble_known(table, options.name or "synthetic", options, limits)


def read_table(path: str | Path, options: DatasetOptions, limits: Limits) -> pd.DataFrame:
    """Read every column of a file, typed.

    What was detected is in `attrs["notices"]`, and the doubtful guesses in `attrs["cautions"]`.
    """
    table = read_file(Path(path), options, limits)
    table = table.densify(table.names)
    conventions, roles = (
        TableConventions(table, options),
        {**table.declared_roles, **find_forced_roles(table, options)},
    )
    with guard_memory(path):
        typed = [
            type_column(name, table.columns[name], roles.get(name), conventions)
            for name in table.names
        ]
        frame = pd.DataFrame({column.parser.name: column.values for column in typed})
    notices = [*table.notices, *(notice for column in typed for notice in column.notices)]
    frame.attrs["notices"] = tuple(dict.fromkeys(notices))
    cautions = (caution for column in typed for caution in column.cautions)
    frame.attrs["cautions"] = (*table.cautions, *cautions)
    return frame


def _load_file(options: DatasetOptions, limits: Limits, final_path: str | None) -> Dataset:
    if not options.path:
        raise HarnessError("dataset=file needs a path.", "Set it with dataset.path=FILE")
    if options.test_path and options.fold is not None:
        raise HarnessError("dataset.test_path and dataset.fold both give the splits.", "Set one.")
    path = Path(options.path)
    if options.test_path or final_path:
        test, final = (Path(one) if one else None for one in (options.test_path, final_path))
        table = read_files(path, test, options, limits, final)
    else:
        table = read_file(path, options, limits)
    return assemble(table, options.name or stem(path), options, limits)


def _load_builtin(options: DatasetOptions, limits: Limits) -> Dataset:
    name = str(options.name)
    if name not in BUILTIN:
        raise unknown("built-in data set", name, BUILTIN)
    from sklearn import datasets

    table = _table_from_bunch(getattr(datasets, f"load_{name}")(), f"scikit-learn's {name}", limits)
    if name == "breast_cancer" and options.positive is None and options.target is None:
        options = replace(options, positive="malignant")
    return _assemble_known(table, name, options, limits)


def _assemble_known(table: RawTable, name: str, options: DatasetOptions, limits: Limits) -> Dataset:
    """Assemble built-in or synthetic data, whose columns need no detection or description."""
    table = replace(table, all_features=True)
    return assemble(table, name, options, limits, describe_columns=False)


def _load_openml(options: DatasetOptions, limits: Limits) -> Dataset:
    bunch, notices = openml.fetch(options)
    details = bunch.details
    origin = f"OpenML {details['id']} ({details['name']}, version {details['version']})"
    table = _table_from_bunch({**bunch, "target_names": None}, origin, limits)
    table = table.with_notices(RoutineNotice(f"Loaded {origin}.", origin), *notices)
    return assemble(table, options.name or details["name"], options, limits)


def _call_loader(options: DatasetOptions, limits: Limits) -> Dataset:
    if not callable(options.loader):
        raise HarnessError(
            "dataset=loader needs a function.", "Set dataset.loader={_target_: module.function}"
        )
    try:
        loaded = options.loader()
    except HarnessError:
        raise
    except Exception as error:
        raise HarnessError(
            f"dataset.loader failed: {one_line(error)}", "Mend the loader."
        ) from error
    origin = "the loader's data"
    if isinstance(loaded, pd.DataFrame):
        table = to_table(loaded, origin, limits)
    elif isinstance(loaded, tuple | list) and len(loaded) == 2:
        table = _table_from_bunch({"data": loaded[0], "target": loaded[1]}, origin, limits)
    elif isinstance(loaded, Mapping) and "data" in loaded:
        table = _table_from_bunch(loaded, origin, limits)
    else:
        raise HarnessError(
            f"dataset.loader returned a {type(loaded).__name__}.",
            "Return a DataFrame, a pair (X, y), or a Bunch with data and target.",
        )
    return assemble(table, options.name or "loader", options, limits)


def _table_from_bunch(bunch: Mapping[str, Any], origin: str, limits: Limits) -> RawTable:
    """Make a table of a scikit-learn Bunch, using its feature and class names if it has any."""
    table = to_table(bunch["data"], origin, limits)
    names = bunch.get("feature_names")
    if table.all_features and names is not None and len(names) == len(table.names):
        renamed = dict(zip(table.names, tidy_names(names), strict=True))
        columns = {renamed[name]: cells for name, cells in table.columns.items()}
        table = replace(table, names=tuple(renamed.values()), columns=columns)
    target, classes = bunch.get("target"), bunch.get("target_names")
    if target is None:
        return table
    if classes is not None and np.ndim(target) == 1:
        codes = np.asarray(target)
        if codes.dtype.kind in "iu" and set(np.unique(codes)) <= set(range(len(classes))):
            target = np.asarray(classes)[codes]
    return add_columns(table, target, "target")[0]
