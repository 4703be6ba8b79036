"""From tables of predictions to a partition and each classifier's predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.cautions import Caution
from harness.data.assembly import with_stakes
from harness.data.checks import imbalance
from harness.data.formats import read_file
from harness.data.imported.alignment import align
from harness.data.imported.classes import Coded, Source, code_labels, used_classes
from harness.data.imported.columns import Columns, find_schema
from harness.data.imported.entries import Entry, in_any_column, read_entries
from harness.data.imported.outputs import make_predictions, refuse_gaps
from harness.data.imported.scheme import describe, find_partition, find_problem
from harness.data.keys import LAYOUT, SPELLING, refuse_unused
from harness.data.memory import table_of
from harness.data.table import Table
from harness.data.target import missing_target
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from harness.partition import Partition
from harness.predictions import Predictions

_KEYS = {"name", "positive", "costs", "probabilities", *LAYOUT, *SPELLING}


@dataclass(frozen=True, eq=False)
class Imported:
    partition: Partition
    predictions: dict[str, Predictions]
    notices: tuple[str, ...]
    cautions: tuple[Caution, ...]


def read_predictions(
    sources: Mapping[str, Path | pd.DataFrame],
    columns: Columns,
    options: DatasetOptions,
    limits: Limits,
) -> Imported:
    """Read and align predictions. A source is one classifier, unless it holds several."""
    refuse_unused(options, _KEYS, "predictions made elsewhere")
    if not sources:
        raise HarnessError("there are no predictions to score.", "Name at least one file.")
    tables = [_table(name, source, options, limits) for name, source in sources.items()]
    read = [(table, find_schema(table, columns)) for table in tables]
    notices = [notice for table, schema in read for notice in (*table.notices, *schema.notices)]
    classes, coded, scored = code_labels(read, options, limits)
    entries = _entries(list(sources), read, coded, options)
    if (
        len(entries) > 1
        and not _have_ids(read)
        and (len(read) > 1 or "classifier" in read[0][1].keys)
    ):
        notices.append("With no row ids, rows are matched by their order (--row).")

    entries, dropped = _labelled(align(entries, classes.names))
    for entry in entries:
        refuse_gaps(entry)
    names = classes.names
    if entries[0].truth.ndim == 1:
        used, said = used_classes(entries, names, scored)
        codes = np.full(len(names), -1)
        codes[used] = np.arange(len(used))
        entries = [_recoded(entry, codes) for entry in entries]
        names = tuple(names[at] for at in used)
        scored = {label: int(codes[code]) for label, code in scored.items()}
        notices += [*classes.notices, *said]

    problem, tested = find_problem(entries[0], names)
    problem, said = with_stakes(problem, options, "--positive")
    partition = find_partition(entries[0], problem, tested)
    notices += [*said, describe(partition)]
    predictions, readings = {}, defaultdict(list)
    for entry in entries:
        predictions[entry.name], said = make_predictions(
            entry, partition, scored, options.probabilities
        )
        for reading in said:
            readings[reading].append(entry.name)
    notices += [f"Scores of {', '.join(who)} are {reading}." for reading, who in readings.items()]
    cautions = (*classes.cautions, *dropped, *imbalance(problem))
    return Imported(partition, predictions, tuple(dict.fromkeys(notices)), cautions)


def _table(
    name: str, source: Path | pd.DataFrame, options: DatasetOptions, limits: Limits
) -> Table:
    if not isinstance(source, pd.DataFrame):
        table = read_file(Path(source), options, limits)
        return table.densified(table.names)
    if source.empty:
        raise HarnessError(f"the table {name} has no rows.", "Give a row for each prediction.")
    indexed = all(level is not None and level not in source.columns for level in source.index.names)
    return table_of(source.reset_index() if indexed else source, f"the table {name}", limits)


def _have_ids(read: Sequence[Source]) -> bool:
    having = [table.origin for table, schema in read if "row" in schema.keys]
    lacking = [table.origin for table, schema in read if "row" not in schema.keys]
    if having and lacking:
        raise HarnessError(
            f"{having[0]} has row ids, and {lacking[0]} has none.",
            "Give every file the same column of ids, and name it with --row.",
        )
    return bool(having)


def _entries(
    names: list[str], read: Sequence[Source], coded: Sequence[Coded], options: DatasetOptions
) -> list[Entry]:
    labels, parts = read[0][1].labels, []
    for (table, schema), columns in zip(read, coded, strict=True):
        order = [schema.labels.index(label) for label in labels]
        if order != sorted(order):
            outputs = tuple(
                replace(out, decisions=tuple(out.decisions[at] for at in order if out.decisions))
                for out in schema.outputs
            )
            schema = replace(schema, truth=tuple(schema.truth[at] for at in order), outputs=outputs)
        parts.append(read_entries(table, schema, columns, options))
    # A source's name is needed where it names nothing itself, or the same as another.
    own = [entry.name or name for name, part in zip(names, parts, strict=True) for entry in part]
    clash = len(set(own)) < len(own)
    return [
        replace(entry, name=f"{name}/{entry.name}" if clash and entry.name else entry.name or name)
        for name, part in zip(names, parts, strict=True)
        for entry in part
    ]


def _labelled(entries: list[Entry]) -> tuple[list[Entry], list[Caution]]:
    first = entries[0]
    known = ~in_any_column(first.truth < 0)
    if known.all():
        return entries, []
    if not known.any():
        raise HarnessError(f"no row of {first.origin} has a true label.", "Check --truth.")
    caution = missing_target(np.unique(first.keys["row"][~known]), None)
    return [entry.take(known) for entry in entries], [caution]


def _recoded(entry: Entry, codes: Ints) -> Entry:
    decisions = None if entry.decisions is None else codes[entry.decisions]
    return replace(entry, truth=codes[entry.truth], decisions=decisions)
