"""From tables of predictions to a partition and each classifier's predictions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.cautions import Caution
from harness.data.checks import check_imbalance
from harness.data.decision import define_decision
from harness.data.keys import LAYOUT_KEYS, SPELLING_KEYS, refuse_unused
from harness.data.limits import guard_memory
from harness.data.own_columns import Slices
from harness.data.prediction_files.classes import encode_labels, keep_used_classes
from harness.data.prediction_files.columns import PredictionColumns
from harness.data.prediction_files.invalid import (
    REFUSE_INVALID,
    InvalidPolicy,
    count_as_wrong,
    find_unanswered,
    treat_invalid_answers,
)
from harness.data.prediction_files.own_columns import OwnColumns, check_unused_weights
from harness.data.prediction_files.pairing import describe_columns, pair_rows
from harness.data.prediction_files.runs import (
    count_runs,
    describe_runs,
    refuse_empty_runs,
    refuse_other_test_rows,
    stack_runs,
    unstack_runs,
)
from harness.data.prediction_files.score_meaning import check_guesses
from harness.data.prediction_files.scores import make_predictions
from harness.data.prediction_files.splits import describe_partition, find_partition, find_problem
from harness.data.prediction_files.tables import read_tables
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits
from harness.partition import Partition
from harness.predictions import Predictions
from harness.row_details import RowDetails

_KEYS = {"name", "positive", "costs", "probabilities", "sample_weight", "prevalence"}
_KEYS |= LAYOUT_KEYS | SPELLING_KEYS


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
    tables, options = read_tables(sources, truth_file, columns, options, limits, slices)
    known, encoded = encode_labels(tables, options, limits)
    runs, answers, row_notices, row_cautions = pair_rows(
        list(sources), tables, encoded, known, columns, options
    )
    if policy.missing is None:
        refuse_other_test_rows(runs)
    if policy.invalid != "wrong":
        refuse_empty_runs(runs)
    classifiers, known, score_cautions = check_guesses(stack_runs(runs), known, options)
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
        *describe_columns(runs),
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
