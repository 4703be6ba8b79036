"""From `dataset.*` to a Dataset, for each source."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data import openml, synthetic
from harness.data.assembly import assemble
from harness.data.dataset import Dataset
from harness.data.formats import read_file, read_files, stem
from harness.data.keys import COMMON, OWN, refuse_unused
from harness.data.memory import table_of, with_columns
from harness.data.names import tidy_names
from harness.data.plan import forced_roles
from harness.data.roles import Conventions, type_column
from harness.data.table import Table
from harness.errors import HarnessError, one_line, unknown
from harness.options import DatasetOptions, Limits

BUILTIN = ("breast_cancer", "iris", "wine", "digits")


def load_dataset(options: DatasetOptions, limits: Limits, seed: int) -> Dataset:
    """Load the data that `options` describes. Only synthetic data depends on the seed."""
    source = options.source
    user = f"dataset={options.name if source == 'builtin' else source}"
    refuse_unused(options, COMMON | OWN[source], user)
    if source == "file":
        return _file(options, limits)
    if source == "builtin":
        return _builtin(options, limits)
    if source == "openml":
        return _openml(options, limits)
    if source == "loader":
        return _loader(options, limits)
    X, y = synthetic.draw(options, limits, seed)
    table = _bunch_table({"data": X, "target": y}, "synthetic data", limits)
    return _assemble_known(table, options.name or "synthetic", options, limits)


def read_table(path: str | Path, options: DatasetOptions, limits: Limits) -> pd.DataFrame:
    """Read every column of a file, typed. What was detected is in `attrs["notices"]`."""
    table = read_file(Path(path), options, limits)
    table = table.densified(table.names)
    usage, roles = Conventions(table, options), {**table.declared, **forced_roles(table, options)}
    typed = [type_column(name, table.columns[name], roles.get(name), usage) for name in table.names]
    frame = pd.DataFrame({one.column.name: one.values for one in typed})
    notices = [*table.notices, *(notice for one in typed for notice in one.notices)]
    frame.attrs["notices"] = tuple(dict.fromkeys(notices))
    return frame


def _file(options: DatasetOptions, limits: Limits) -> Dataset:
    if not options.path:
        raise HarnessError("dataset=file needs a path.", "Set it with dataset.path=FILE")
    if options.test_path and options.fold is not None:
        raise HarnessError("dataset.test_path and dataset.fold both give the splits.", "Set one.")
    path = Path(options.path)
    if options.test_path:
        table = read_files(path, Path(options.test_path), options, limits)
    else:
        table = read_file(path, options, limits)
    return assemble(table, options.name or stem(path), options, limits)


def _builtin(options: DatasetOptions, limits: Limits) -> Dataset:
    name = str(options.name)
    if name not in BUILTIN:
        raise unknown("built-in data set", name, BUILTIN)
    from sklearn import datasets

    table = _bunch_table(getattr(datasets, f"load_{name}")(), f"scikit-learn's {name}", limits)
    if name == "breast_cancer" and options.positive is None and options.target is None:
        options = replace(options, positive="malignant")
    return _assemble_known(table, name, options, limits)


def _assemble_known(table: Table, name: str, options: DatasetOptions, limits: Limits) -> Dataset:
    """Assemble data of our own making, about which nothing had to be detected."""
    dataset = assemble(replace(table, complete=True), name, options, limits)
    routine = ("The target is", "Features:")
    notices = tuple(notice for notice in dataset.notices if not notice.startswith(routine))
    return replace(dataset, notices=notices)


def _openml(options: DatasetOptions, limits: Limits) -> Dataset:
    bunch, notices = openml.fetch(options)
    details = bunch.details
    origin = f"OpenML {details['id']} ({details['name']}, version {details['version']})"
    table = _bunch_table({**bunch, "target_names": None}, origin, limits)
    table = table.saying(f"Loaded {origin}.", *notices)
    return assemble(table, options.name or details["name"], options, limits)


def _loader(options: DatasetOptions, limits: Limits) -> Dataset:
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
        table = table_of(loaded, origin, limits)
    elif isinstance(loaded, tuple | list) and len(loaded) == 2:
        table = _bunch_table({"data": loaded[0], "target": loaded[1]}, origin, limits)
    elif isinstance(loaded, Mapping) and "data" in loaded:
        table = _bunch_table(loaded, origin, limits)
    else:
        raise HarnessError(
            f"dataset.loader returned a {type(loaded).__name__}.",
            "Return a DataFrame, a pair (X, y), or a Bunch with data and target.",
        )
    return assemble(table, options.name or "loader", options, limits)


def _bunch_table(bunch: Mapping[str, Any], origin: str, limits: Limits) -> Table:
    table = table_of(bunch["data"], origin, limits)
    names = bunch.get("feature_names")
    if table.complete and names is not None and len(names) == len(table.names):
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
    return with_columns(table, target, "target")[0]
