"""Which columns of a table of predictions hold what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from harness.cautions import Caution
from harness.data.cells import quote
from harness.data.prediction_files.columns import (
    ColumnFinder,
    PredictionColumns,
)
from harness.data.prediction_files.key_columns import Keys, find_named_keys, find_other_keys
from harness.data.prediction_files.label_columns import (
    find_other_truths,
    find_prediction,
    find_truth,
    holds_scores,
)
from harness.data.prediction_files.score_columns import (
    ScoreEvidence,
    find_class_scores,
    find_single_score,
)
from harness.data.table import RawTable
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions


@dataclass(frozen=True, kw_only=True)
class OutputColumns:
    """The names of the columns that hold one classifier's output.

    Attributes:
        name: The classifier's name, where a table holds several side by side.
        y_pred: One column of predicted classes, or one column for each label.
        single_score: A column of scores whose name holds no class. `score_meaning` decides what
            it means.
        evidence: Why the columns of scores were taken.
        class_scores: The column of scores for each class or label.
    """

    name: str | None = None
    y_pred: tuple[str, ...] = ()
    single_score: str | None = None
    evidence: ScoreEvidence = "given"
    class_scores: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictionTable:
    """A table of predictions, with its columns by purpose.

    Attributes:
        y_true: One column of true classes, or one column for each label.
        labels: The labels of a multi-label problem, in the order of `y_true`.
        classifier: Each row's classifier, where the table holds several below each other.
        unused: The columns that have no purpose.
        reserved: The columns of weights, costs and slices.
        other_truths: None if the truth's column is certain. Otherwise, the unused columns that
            hold the same labels, and so could be the truth as well.
    """

    raw: RawTable
    y_true: tuple[str, ...]
    labels: tuple[str, ...] = ()
    keys: Keys
    classifier: pd.Series | None = None
    outputs: tuple[OutputColumns, ...]
    unused: tuple[str, ...] = ()
    reserved: tuple[str, ...] = ()
    other_truths: tuple[str, ...] | None = None
    notices: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()

    @property
    def origin(self) -> str:
        return self.raw.origin


def find_schema(
    table: RawTable,
    columns: PredictionColumns,
    options: DatasetOptions,
    submitted: str | None = None,
) -> PredictionTable:
    """Find the columns that the user named, and look for the others by name and content.

    Where the truth comes from a file of answers, `submitted` is the name that it has there. A
    submission has its predictions or its scores under that name.
    """
    finder = ColumnFinder(table, columns, options)
    keys = find_named_keys(finder)
    labels = finder.prefixed("truth_") if columns.truth is None else {}
    other_truths = None
    if len(labels) > 1:
        y_true = tuple(finder.take_prefixed("truth_").values())
        outputs = [_find_multilabel_output(finder, tuple(labels))]
    else:
        labels, y_true = {}, (find_truth(finder),)
        outputs = _find_outputs(finder, y_true[0], submitted)
    if not any(output.y_pred or output.single_score or output.class_scores for output in outputs):
        raise HarnessError(
            f"{table.origin} has no column named prediction, score or score_<class>.",
            "Name one with --prediction, --score or --score-prefix. "
            f"The columns are: {listing(table.names)}",
        )
    keys, classifier = find_other_keys(finder, keys, y_true[0])
    if columns.truth is None and not labels:
        other_truths = find_other_truths(finder, y_true[0])
    notices = []
    if finder.assumed:
        brief = ", ".join(flag for flag in finder.assumed if flag not in finder.evident)
        sentence = f"Assumed: {', '.join(finder.assumed)}."
        notices.append(RoutineNotice(sentence, brief and f"assumed {brief}"))
    return PredictionTable(
        raw=table,
        y_true=y_true,
        labels=tuple(labels),
        keys=keys,
        classifier=classifier,
        outputs=tuple(outputs),
        unused=tuple(finder.free),
        reserved=tuple(finder.reserved),
        other_truths=other_truths,
        notices=(*table.notices, *notices),
        cautions=(*table.cautions, *finder.cautions, *_check_for_training_rows(finder)),
    )


def _find_outputs(finder: ColumnFinder, truth: str, submitted: str | None) -> list[OutputColumns]:
    y_pred, scores = finder.given["prediction"], finder.given["score"]
    several, has_prefix = (
        len(y_pred) > 1 or len(scores) > 1,
        finder.columns.score_prefix is not None,
    )
    if has_prefix and (scores or several):
        raise HarnessError(
            "--score-prefix is for one classifier, with no --score and one --prediction at most.",
            "Leave out --score, or put each classifier in a file of its own.",
        )
    if finder.given["confidence"] and (scores or several or has_prefix):
        raise HarnessError(
            "--confidence is for one --prediction, with no --score or --score-prefix.",
            "Leave those out, or put each classifier in a file of its own.",
        )
    if several and len(y_pred) == len(scores):
        pairs = list(zip(y_pred, scores, strict=True))
        finder.assumed += [f"{score} belongs to {name}" for name, score in pairs]
        return [
            OutputColumns(name=name, y_pred=(name,), single_score=score) for name, score in pairs
        ]
    if several:
        deciding = [OutputColumns(name=name, y_pred=(name,)) for name in y_pred]
        return deciding + [OutputColumns(name=name, single_score=name) for name in scores]
    return [_find_one_output(finder, truth, submitted)]


def _find_one_output(finder: ColumnFinder, truth: str, submitted: str | None) -> OutputColumns:
    prediction = find_prediction(finder, truth, submitted)
    submitted_scores, is_guess = None, not finder.given["prediction"]
    if submitted and prediction and is_guess and holds_scores(finder, prediction, truth):
        finder.assumed.remove(f"--prediction {prediction}")
        submitted_scores, prediction = prediction, None
    y_pred = (prediction,) if prediction else ()
    if not (finder.given["score"] or finder.given["confidence"]):
        if class_scores := find_class_scores(finder, truth, prediction):
            evidence: ScoreEvidence = "given" if finder.columns.score_prefix else "usual_name"
            return OutputColumns(y_pred=y_pred, class_scores=class_scores, evidence=evidence)
        if submitted_scores:
            finder.assume("score", submitted_scores)
            return OutputColumns(single_score=submitted_scores, evidence="usual_name")
    if single := find_single_score(finder, y_pred):
        return OutputColumns(y_pred=y_pred, single_score=single[0], evidence=single[1])
    return OutputColumns(y_pred=y_pred)


def _find_multilabel_output(finder: ColumnFinder, labels: Sequence[str]) -> OutputColumns:
    origin = finder.table.origin
    if finder.given["prediction"] or finder.given["score"] or finder.given["confidence"]:
        raise HarnessError(
            f"{origin} is multi-label, so --prediction, --score and --confidence do not apply.",
            "Name the columns prediction_<label> and score_<label>.",
        )
    y_pred, scores = finder.take_prefixed("prediction_"), find_class_scores(finder)
    for kind, found in (("prediction", y_pred), ("score", scores)):
        if found and (unmatched := sorted(set(found) ^ set(labels))):
            raise HarnessError(
                f"the truth and {kind} columns of {origin} differ in "
                f"{listing(map(quote, unmatched))}.",
                f"Give each label a truth_ column and a {kind} column.",
            )
    finder.assumed.append(f"{len(labels)} labels in truth_<label>")
    ordered = tuple(y_pred[label] for label in labels) if y_pred else ()
    return OutputColumns(y_pred=ordered, class_scores=scores)


def _check_for_training_rows(finder: ColumnFinder) -> list[Caution]:
    """Warn of an unused column that marks some rows as train, and others as test or the like."""
    return [
        Caution(
            "training_rows",
            f"Column {quote(name)} of {finder.table.origin} marks some rows as training rows. "
            "They are scored with the rest, which flatters the classifier. Remove them.",
        )
        for name in finder.free
        if finder.table.columns[name].dtype.kind not in "biufM"
        if (labels := finder.labels(name)) & {"train", "training"}
        if labels & {"test", "testing", "val", "valid", "validation", "dev", "holdout"}
    ]
