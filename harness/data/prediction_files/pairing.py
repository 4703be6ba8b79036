"""From tables of predictions to named classifiers and runs that all have the same rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.cautions import Caution
from harness.data.prediction_files.alignment import align_classifiers
from harness.data.prediction_files.classes import EncodedLabels, KnownLabels
from harness.data.prediction_files.columns import PredictionColumns
from harness.data.prediction_files.repeated_rows import (
    check_repeated_rows,
    check_repeated_truth,
    check_unused_seeds,
    splits_by_seeds,
)
from harness.data.prediction_files.row_ids import check_pairing, choose_row_ids
from harness.data.prediction_files.rows import (
    ClassifierRows,
    drop_empty_outputs,
    in_any_column,
    split_by_classifier,
)
from harness.data.prediction_files.runs import (
    are_runs_of_one_classifier,
    check_mixed_runs,
    check_unjoined_runs,
    require_one_test_set,
    split_by_seed,
    split_repeats_of_one_test_set,
)
from harness.data.prediction_files.schema import PredictionTable
from harness.data.target import make_missing_target_caution
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions


def pair_rows(
    names: list[str],
    tables: Sequence[PredictionTable],
    encoded: Sequence[EncodedLabels],
    known: KnownLabels,
    columns: PredictionColumns,
    options: DatasetOptions,
) -> tuple[list[ClassifierRows], ClassifierRows | None, list[str], list[Caution]]:
    """Split the tables into classifiers and their runs, and give all the same labelled rows.

    The answers are returned too, if they were matched by their ids.
    """
    split = [
        split_by_classifier(_order_labels(table, tables[0].labels), labels, options)
        for table, labels in zip(tables, encoded, strict=True)
    ]
    answers = split.pop()[0][0] if len(tables) > len(names) else None
    named = [(name, part) for name, parts in zip(names, split, strict=True) for part in parts]
    cautions = []
    for run in (run for _, part in named for run in split_by_seed(part[0])):
        if columns.row is None:
            cautions += check_repeated_rows(run)
        cautions += check_unused_seeds(run)
    whole = [(name, drop_empty_outputs(one)) for name, part in named for one in part]
    by_source = [(name, run) for name, one in whole for run in split_by_seed(one)]
    classifiers, doubts = _name_classifiers(by_source)
    classifiers = choose_row_ids(classifiers)
    cautions += doubts
    for one in classifiers:
        if columns.row is None or splits_by_seeds(one):
            cautions += check_repeated_truth(one)
    classifiers, notices, doubts = split_repeats_of_one_test_set(classifiers)
    classifiers = require_one_test_set(classifiers)
    cautions += [*doubts, *check_mixed_runs(classifiers)]
    if answers is not None and not (answers.id_column and "row" in tables[0].keys):
        answers = None  # They were matched by order, so no row is lacking.
    classifiers = align_classifiers(classifiers, known.names, answers)
    if columns.row is None:
        check_pairing(classifiers)

    first = classifiers[0]
    is_labelled = ~in_any_column(first.y_true < 0)
    if is_labelled.all():
        return classifiers, answers, notices, cautions
    if not is_labelled.any():
        raise HarnessError(f"no row of {first.origin} has a true label.", "Check --truth.")
    cautions.append(make_missing_target_caution(np.unique(first.keys["row"][~is_labelled]), None))
    return [one.take(is_labelled) for one in classifiers], answers, notices, cautions


def _order_labels(table: PredictionTable, labels: tuple[str, ...]) -> PredictionTable:
    """Put the columns of a multi-label table in the order of these labels."""
    if table.labels == labels:
        return table
    order = [table.labels.index(label) for label in labels]
    outputs = tuple(
        replace(output, y_pred=tuple(output.y_pred[at] for at in order if output.y_pred))
        for output in table.outputs
    )
    return replace(table, y_true=tuple(table.y_true[at] for at in order), outputs=outputs)


def _name_classifiers(
    by_source: list[tuple[str, ClassifierRows]],
) -> tuple[list[ClassifierRows], list[Caution]]:
    """A classifier takes its source's name if it has none, and as a prefix if names clash.

    Runs that are joined from several sources keep their name, whatever clashes among the others.
    """
    namesakes = defaultdict(list)
    for source, classifier in by_source:
        namesakes[classifier.name or source].append(classifier)
    clashing = {name for name, own in namesakes.items() if not are_runs_of_one_classifier(own)}
    in_one_source = {name for name, own in namesakes.items() if own[0].table is own[-1].table}
    prefixed = (clashing | in_one_source) - {""} if clashing else set()
    named = [
        replace(one, name=f"{source}/{one.name}" if one.name in prefixed else one.name or source)
        for source, one in by_source
    ]
    return named, [caution for own in namesakes.values() for caution in check_unjoined_runs(own)]


def describe_columns(classifiers: list[ClassifierRows]) -> list[str]:
    """Say how the rows were matched, and which columns were of no use."""
    notices: list[str] = []
    for one in classifiers:
        if one.id_column in one.table.unused:
            notices.append(
                RoutineNotice(f"Assumed: --row {one.id_column}.", f"ids in {one.id_column}")
            )
        elif one.id_column is None and not one.has_same_source(classifiers[0]):
            sentence = "With no row ids, rows are matched by their order (--row)."
            notices.append(RoutineNotice(sentence, "rows matched by order"))
        if unused := [name for name in one.table.unused if name != one.id_column]:
            notices.append(RoutineNotice(f"Columns not used: {listing(unused, 8)}."))
        if one.output.single_score and not one.y_score and one.table.classifier is None:
            name = one.output.single_score
            notices.append(
                RoutineNotice(
                    f"Column {name} is not used: it gives no score for each class and row.",
                    f"{name} is not used",
                )
            )
    return notices
