"""From tables of predictions to a partition and each classifier's predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.cautions import Caution
from harness.data.assembly import add_positive_and_costs
from harness.data.checks import check_imbalance
from harness.data.formats import read_file
from harness.data.keys import LAYOUT_KEYS, SPELLING_KEYS, refuse_unused
from harness.data.prediction_files.alignment import align_classifiers
from harness.data.prediction_files.classes import (
    EncodedLabels,
    PredictionTable,
    encode_labels,
    find_used_classes,
)
from harness.data.prediction_files.rows import ClassifierRows, in_any_column, split_by_classifier
from harness.data.prediction_files.schema import PredictionColumns, find_schema
from harness.data.prediction_files.scores import make_predictions, refuse_missing
from harness.data.prediction_files.splits import describe_partition, find_partition, find_problem
from harness.data.sources.memory import to_table
from harness.data.table import RawTable
from harness.data.target import make_missing_target_caution
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from harness.partition import Partition
from harness.predictions import Predictions

_KEYS = {"name", "positive", "costs", "probabilities", *LAYOUT_KEYS, *SPELLING_KEYS}


@dataclass(frozen=True, eq=False)
class ImportedPredictions:
    """Predictions made elsewhere, by classifier, with the partition that they imply."""

    partition: Partition
    predictions: dict[str, Predictions]
    notices: tuple[str, ...]
    cautions: tuple[Caution, ...]


def read_predictions(
    sources: Mapping[str, Path | pd.DataFrame],
    columns: PredictionColumns,
    options: DatasetOptions,
    limits: Limits,
) -> ImportedPredictions:
    """Read and align predictions. A source is one classifier, unless it holds several."""
    refuse_unused(options, _KEYS, "predictions made elsewhere")
    if not sources:
        raise HarnessError("there are no predictions to score.", "Name at least one file.")
    raw_tables = [_read_source(name, source, options, limits) for name, source in sources.items()]
    tables = [(table, find_schema(table, columns)) for table in raw_tables]
    notices = [notice for table, schema in tables for notice in (*table.notices, *schema.notices)]
    classes, encoded, score_classes = encode_labels(tables, options, limits)
    classifiers = _collect_classifiers(list(sources), tables, encoded, options)
    if (
        len(classifiers) > 1
        and not _have_ids(tables)
        and (len(tables) > 1 or "classifier" in tables[0][1].keys)
    ):
        notices.append("With no row ids, rows are matched by their order (--row).")

    classifiers, dropped = _drop_unlabelled(align_classifiers(classifiers, classes.names))
    for classifier in classifiers:
        refuse_missing(classifier)
    names = classes.names
    if classifiers[0].y_true.ndim == 1:
        used, class_notices = find_used_classes(classifiers, names, score_classes)
        codes = np.full(len(names), -1)
        codes[used] = np.arange(len(used))
        classifiers = [_recode(classifier, codes) for classifier in classifiers]
        names = tuple(names[at] for at in used)
        score_classes = {label: int(codes[code]) for label, code in score_classes.items()}
        notices += [*classes.notices, *class_notices]

    problem, tested = find_problem(classifiers[0], names)
    problem, problem_notices = add_positive_and_costs(problem, options, "--positive")
    partition = find_partition(classifiers[0], problem, tested)
    notices += [*problem_notices, describe_partition(partition)]
    predictions, classifiers_by_meaning = {}, defaultdict(list)
    for classifier in classifiers:
        predictions[classifier.name], meanings = make_predictions(
            classifier, partition, score_classes, options.probabilities
        )
        for meaning in meanings:
            classifiers_by_meaning[meaning].append(classifier.name)
    notices += [
        f"Scores of {', '.join(who)} are {meaning}."
        for meaning, who in classifiers_by_meaning.items()
    ]
    cautions = (*classes.cautions, *dropped, *check_imbalance(problem))
    return ImportedPredictions(partition, predictions, tuple(dict.fromkeys(notices)), cautions)


def _read_source(
    name: str, source: Path | pd.DataFrame, options: DatasetOptions, limits: Limits
) -> RawTable:
    if not isinstance(source, pd.DataFrame):
        table = read_file(Path(source), options, limits)
        return table.densify(table.names)
    if source.empty:
        raise HarnessError(f"the table {name} has no rows.", "Give a row for each prediction.")
    indexed = all(level is not None and level not in source.columns for level in source.index.names)
    return to_table(source.reset_index() if indexed else source, f"the table {name}", limits)


def _have_ids(tables: Sequence[PredictionTable]) -> bool:
    having = [table.origin for table, schema in tables if "row" in schema.keys]
    lacking = [table.origin for table, schema in tables if "row" not in schema.keys]
    if having and lacking:
        raise HarnessError(
            f"{having[0]} has row ids, and {lacking[0]} has none.",
            "Give every file the same column of ids, and name it with --row.",
        )
    return bool(having)


def _collect_classifiers(
    names: list[str],
    tables: Sequence[PredictionTable],
    encoded: Sequence[EncodedLabels],
    options: DatasetOptions,
) -> list[ClassifierRows]:
    """Split all tables into classifiers with distinct names, and labels in the same order."""
    labels, named = tables[0][1].labels, []
    for source, (table, schema), columns in zip(names, tables, encoded, strict=True):
        order = [schema.labels.index(label) for label in labels]
        if order != sorted(order):
            outputs = tuple(
                replace(output, y_pred=tuple(output.y_pred[at] for at in order if output.y_pred))
                for output in schema.outputs
            )
            schema = replace(
                schema, y_true=tuple(schema.y_true[at] for at in order), outputs=outputs
            )
        named += [(source, one) for one in split_by_classifier(table, schema, columns, options)]
    # A classifier takes its source's name if it has none, and as a prefix if names clash.
    clash = len({classifier.name or source for source, classifier in named}) < len(named)
    classifiers = []
    for source, classifier in named:
        name = classifier.name or source
        if clash and classifier.name:
            name = f"{source}/{name}"
        classifiers.append(replace(classifier, name=name))
    return classifiers


def _drop_unlabelled(
    classifiers: list[ClassifierRows],
) -> tuple[list[ClassifierRows], list[Caution]]:
    first = classifiers[0]
    known = ~in_any_column(first.y_true < 0)
    if known.all():
        return classifiers, []
    if not known.any():
        raise HarnessError(f"no row of {first.origin} has a true label.", "Check --truth.")
    caution = make_missing_target_caution(np.unique(first.keys["row"][~known]), None)
    return [classifier.take(known) for classifier in classifiers], [caution]


def _recode(classifier: ClassifierRows, codes: Ints) -> ClassifierRows:
    y_pred = None if classifier.y_pred is None else codes[classifier.y_pred]
    return replace(classifier, y_true=codes[classifier.y_true], y_pred=y_pred)
