"""From tables of predictions to a partition and each classifier's predictions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.data.checks import check_imbalance
from harness.data.costs import list_cost_columns, name_cost_column
from harness.data.decision import define_decision
from harness.data.formats import read_file
from harness.data.keys import LAYOUT_KEYS, SPELLING_KEYS, refuse_unused
from harness.data.labels import choose_positive
from harness.data.limits import guard_memory
from harness.data.missing import empty_marked_cells
from harness.data.names import find_column
from harness.data.own_columns import Slices
from harness.data.prediction_files.alignment import align_classifiers
from harness.data.prediction_files.answers import Answers
from harness.data.prediction_files.classes import (
    EncodedLabels,
    KnownLabels,
    check_score_columns,
    encode_labels,
    keep_used_classes,
    list_true_classes,
)
from harness.data.prediction_files.columns import PredictionColumns, plain_name
from harness.data.prediction_files.invalid import (
    REFUSE_INVALID,
    InvalidPolicy,
    count_as_wrong,
    find_unanswered,
    treat_invalid_answers,
)
from harness.data.prediction_files.key_columns import names_splits
from harness.data.prediction_files.label_columns import (
    DOUBTFUL_TRUTH_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
)
from harness.data.prediction_files.own_columns import OwnColumns, check_unused_weights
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
    count_runs,
    describe_runs,
    refuse_empty_runs,
    refuse_other_test_rows,
    require_one_test_set,
    split_by_seed,
    split_repeats_of_one_test_set,
    stack_runs,
    unstack_runs,
)
from harness.data.prediction_files.schema import PredictionTable, find_schema
from harness.data.prediction_files.score_meaning import (
    BinaryClasses,
    check_truth,
    interpret_score,
    match_class_scores,
)
from harness.data.prediction_files.scores import make_predictions
from harness.data.prediction_files.splits import describe_partition, find_partition, find_problem
from harness.data.prediction_files.weka import adapt_weka_table, read_weka_output
from harness.data.sources.memory import to_table
from harness.data.table import RawTable
from harness.data.target import make_missing_target_caution
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits
from harness.partition import Partition
from harness.predictions import Predictions
from harness.row_details import RowDetails

_KEYS = {"name", "positive", "costs", "probabilities", "sample_weight", "prevalence"}
_KEYS |= LAYOUT_KEYS | SPELLING_KEYS
_UNMISTAKABLE_NAMES = {"classifier", "row", *sum(TRUTH_NAMES, ()), *PREDICTION_NAMES}
_UNMISTAKABLE_NAMES -= {*DOUBTFUL_TRUTH_NAMES, "response", "classification"}


@dataclass(frozen=True, eq=False)
class ImportedPredictions:
    """Predictions made elsewhere, by classifier, with the partition that they imply.

    Attributes:
        valid_shares: By classifier, the share of rows with a valid answer. It is empty unless the
            others count as wrong.
    """

    partition: Partition
    predictions: dict[str, Predictions]
    valid_shares: dict[str, float]
    details: RowDetails
    notices: tuple[str, ...]
    cautions: tuple[Caution, ...]


@guard_memory("the table of predictions")
def read_predictions(
    sources: Mapping[str, Path | pd.DataFrame],
    columns: PredictionColumns,
    options: DatasetOptions,
    limits: Limits,
    *,
    truth_file: Path | pd.DataFrame | None = None,
    policy: InvalidPolicy = REFUSE_INVALID,
    slices: Slices = (),
) -> ImportedPredictions:
    """Read and align predictions. A source is one classifier, unless it holds several."""
    refuse_unused(options, _KEYS, "predictions made elsewhere")
    if not sources:
        raise HarnessError("there are no predictions to score.", "Name at least one file.")
    columns = replace(columns, reserved=_list_reserved(options, slices))
    raw_tables = [
        adapt_weka_table(_read_source(name, source, options, limits), columns)
        for name, source in sources.items()
    ]
    if truth_file is not None:
        raw_tables.append(_read_source("of answers", truth_file, options, limits))
    if isinstance(options.missing, Mapping):
        raw_tables = empty_marked_cells(raw_tables, options.missing)
        options = replace(options, missing=None)
    tables = _find_columns(raw_tables, columns, options, has_answers=truth_file is not None)
    known, encoded = encode_labels(tables, options, limits)
    runs, answers, row_notices, row_cautions = _pair_rows(
        list(sources), tables, encoded, known, columns, options
    )
    if policy.missing is None:
        refuse_other_test_rows(runs)
    if policy.invalid != "wrong":
        refuse_empty_runs(runs)
    classifiers, known, score_cautions = _check_guesses(stack_runs(runs), known, options)
    runs, answer_cautions = treat_invalid_answers(unstack_runs(classifiers, runs), known, policy)
    valid_shares = {}
    if "wrong" in (policy.invalid, policy.missing):
        valid_shares = {
            one.name: float(1 - find_unanswered(one).mean()) for one in stack_runs(runs)
        }
        runs, known = count_as_wrong(runs, known)
    if runs[0].y_true.ndim == 1:
        runs, known = keep_used_classes(runs, known, limits)

    problem, tested = find_problem(runs[0], known.names)
    own_columns = OwnColumns.of_classifiers(runs, answers, problem, options)
    problem, weight_notices = own_columns.weigh_problem()
    problem, problem_notices = define_decision(
        problem, options, "--positive", own_columns.read_costs
    )
    partition, n_runs = find_partition(runs[0], problem, tested), count_runs(runs)
    if max(n_runs.values()) > 1:
        partition = partition.for_runs(n_runs.values())
    predictions, names_by_meaning = {}, defaultdict(list)
    for classifier in stack_runs(runs):
        own = partition
        if partition.scheme == "seeds":
            own = partition.with_splits(partition.splits[: n_runs[classifier.name]])
        predictions[classifier.name], meanings = make_predictions(
            classifier, own, known.of_scores, options.probabilities
        )
        for meaning in meanings:
            names_by_meaning[meaning].append(classifier.name)
    notices = (
        *(notice for table in tables for notice in table.notices),
        *_describe_columns(runs),
        *row_notices,
        *describe_runs(runs),
        *known.notices,
        *problem_notices,
        *weight_notices,
        describe_partition(partition),
        *(
            RoutineNotice(f"Scores of {', '.join(names)} are {meaning}.")
            for meaning, names in names_by_meaning.items()
        ),
    )
    cautions = (
        *score_cautions,
        *(caution for table in tables for caution in table.cautions),
        *known.cautions,
        *row_cautions,
        *answer_cautions,
        *own_columns.check_amounts(),
        *check_unused_weights(runs, options),
        *check_imbalance(problem),
    )
    return ImportedPredictions(
        partition,
        predictions,
        valid_shares,
        own_columns.describe_rows(runs, slices),
        tuple(dict.fromkeys(notices)),
        tuple(dict.fromkeys(cautions)),
    )


def _list_reserved(options: DatasetOptions, slices: Slices) -> tuple[object, ...]:
    """Return the columns for which no other purpose is to be guessed.

    One whose name leaves no doubt, such as `fold`, keeps its purpose even if it slices too.
    """
    costs = list_cost_columns(options.costs)
    weights = () if options.sample_weight is None else (options.sample_weight,)
    sliced = (
        column
        for column, _ in slices
        if plain_name(str(column)) not in _UNMISTAKABLE_NAMES and not names_splits(str(column))
    )
    return (*costs, *map(name_cost_column, costs), *sliced, *weights)


def _find_columns(
    tables: list[RawTable], columns: PredictionColumns, options: DatasetOptions, has_answers: bool
) -> list[PredictionTable]:
    """Find each table's columns. With `has_answers`, the last table has the others' truth."""
    submitted = tables[:-1] if has_answers else tables
    named = zip(submitted, _allow_tables_without_seeds(submitted, columns), strict=True)
    if not has_answers:
        return [find_schema(table, own, options) for table, own in named]
    answers = Answers.find(tables[-1], tables[0], columns, options)
    return [*(answers.join(table, own, options) for table, own in named), answers.as_predictions()]


def _allow_tables_without_seeds(
    tables: Sequence[RawTable], columns: PredictionColumns
) -> list[PredictionColumns]:
    """Return the named columns of each table. One that lacks the seeds' column holds one run."""
    if columns.seed is None:
        return [columns] * len(tables)
    if str(columns.seed).isdigit() and all(str(columns.seed) not in one.names for one in tables):
        raise HarnessError(
            f"--seed takes the name of the column of training runs, not the number {columns.seed}.",
            f"To seed harness's own resampling, write seed={columns.seed}",
        )
    named, errors = [], []
    for table in tables:
        try:
            find_column(columns.seed, table.names, table.origin, "--seed")
        except HarnessError as error:
            errors.append(error)
            named.append(replace(columns, seed=None))
        else:
            named.append(columns)
    if len(errors) == len(tables):
        raise errors[0]
    return named


def _read_source(
    name: str, source: Path | pd.DataFrame, options: DatasetOptions, limits: Limits
) -> RawTable:
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        table = read_weka_output(path, options, limits) or read_file(path, options, limits)
        return table.densify(table.names)
    if source.empty:
        raise HarnessError(f"the table {name} has no rows.", "Give a row for each prediction.")
    indexed = all(level is not None and level not in source.columns for level in source.index.names)
    return to_table(source.reset_index() if indexed else source, f"the table {name}", limits)


def _pair_rows(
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


def _check_guesses(
    classifiers: list[ClassifierRows], known: KnownLabels, options: DatasetOptions
) -> tuple[list[ClassifierRows], KnownLabels, list[Caution]]:
    """Check the truth's column and the meaning of the scores against the data."""
    y_true, names = classifiers[0].y_true, known.names
    if y_true.ndim == 2:
        return classifiers, known, []
    true_classes, binary = list_true_classes(classifiers[0], names), None
    by_name = {names[code]: code for code in true_classes.tolist()}
    known = replace(known, of_scores={**by_name, **known.of_scores})
    if len(true_classes) == 2:
        counts = np.bincount(y_true)[true_classes]
        at = choose_positive(list(by_name), counts, options.positive, "--positive")[0]
        assert at is not None
        binary = BinaryClasses(int(true_classes[1 - at]), int(true_classes[at]), names)
    checked, cautions = [], []
    for classifier in classifiers:
        cautions += check_truth(classifier)
        classifier, doubts = match_class_scores(classifier, by_name, known.of_scores)
        cautions += doubts
        check_score_columns(classifier, known, true_classes)
        classifier, doubts = interpret_score(classifier, binary, options)
        checked.append(classifier)
        cautions += doubts
    in_use = {label: known.of_scores[label] for one in checked for label in one.y_score if label}
    return checked, replace(known, of_scores=in_use), cautions


def _describe_columns(classifiers: list[ClassifierRows]) -> list[str]:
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
