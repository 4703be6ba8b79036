"""Which columns of a table of predictions hold what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from harness.data.cells import quote
from harness.data.names import find_column, normalise_name
from harness.data.table import RawTable
from harness.errors import HarnessError, listing

# The names under which each column is looked for. The first two win over the others.
_USUAL_NAMES = {
    "truth": ("truth", "actual", "ytrue", "true", "observed", "target", "label"),
    "prediction": ("prediction", "predicted", "ypred", "pred", "response"),
    "score": ("score", "probability", "yscore", "proba", "prob"),
    "row": ("row", "rowid", "rowids"),
    "fold": ("fold",),
    "repeat": ("repeat",),
    "group": ("group",),
    "classifier": ("classifier",),
}
_USUAL_PREFIXES = ("score_", "prob_", "proba_", "prob.", "p_")


@dataclass(frozen=True)
class PredictionColumns:
    """The columns that the user named. The others are looked for under their usual names."""

    truth: str | None = None
    prediction: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    score_prefix: str | None = None
    row: str | None = None
    fold: str | None = None
    repeat: str | None = None
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class OutputColumns:
    """The names of the columns that hold one classifier's output.

    Attributes:
        name: The classifier's name, where a table holds several side by side.
        y_pred: One column of predicted classes, or one column for each label.
        positive_score: The one column of scores, which are for the positive class.
        class_scores: The column of scores for each class or label.
    """

    name: str | None = None
    y_pred: tuple[str, ...] = ()
    positive_score: str | None = None
    class_scores: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class PredictionSchema:
    """A table's columns by purpose.

    Attributes:
        y_true: One column of true classes, or one column for each label.
        labels: The labels of a multi-label problem, in the order of `y_true`.
        keys: The columns for "row", "fold", "repeat", "group" and "classifier", where present.
    """

    y_true: tuple[str, ...]
    labels: tuple[str, ...]
    keys: Mapping[str, str]
    outputs: tuple[OutputColumns, ...]
    notices: tuple[str, ...]


def find_schema(table: RawTable, columns: PredictionColumns) -> PredictionSchema:
    """Find the columns that the user named, and look for the others under their usual names."""
    finder = _ColumnFinder(table, columns)
    keys = {
        purpose: found[0]
        for purpose in ("row", "fold", "repeat", "group", "classifier")
        if (found := finder.find(purpose))
    }
    labels = finder.take_prefixed("truth_") if columns.truth is None else {}
    if len(labels) > 1:
        truth, outputs = tuple(labels.values()), [_find_multilabel_output(finder, tuple(labels))]
    else:
        labels, truth = {}, finder.find("truth")
        if not truth:
            raise HarnessError(
                f"{table.origin} has no column named truth or actual.",
                f"Name the true labels with --truth. The columns are: {listing(table.names)}",
            )
        outputs = _find_outputs(finder)
    if not any(output.y_pred or output.positive_score or output.class_scores for output in outputs):
        raise HarnessError(
            f"{table.origin} has no column named prediction, score or score_<class>.",
            "Name one with --prediction, --score or --score-prefix. "
            f"The columns are: {listing(table.names)}",
        )
    if "row" not in keys and (identifier := _find_id_column(table, keys, finder.taken)):
        keys["row"] = identifier
        finder.assume("--row", identifier)
    notices = [f"Assumed: {', '.join(finder.assumed)}."] if finder.assumed else []
    if unused := [name for name in table.names if name not in finder.taken]:
        notices.append(f"Columns not used: {listing(unused, 8)}.")
    return PredictionSchema(
        y_true=truth,
        labels=tuple(labels),
        keys=keys,
        outputs=tuple(outputs),
        notices=tuple(notices),
    )


class _ColumnFinder:
    """Hands out a table's columns, each for one purpose, and notes what it had to assume."""

    def __init__(self, table: RawTable, columns: PredictionColumns) -> None:
        self.table, self.columns = table, columns
        self.given = {purpose: self._resolve(purpose) for purpose in _USUAL_NAMES}
        self.taken = {name for names in self.given.values() for name in names}
        self.assumed: list[str] = []

    def _resolve(self, purpose: str) -> tuple[str, ...]:
        value = getattr(self.columns, purpose, None)
        values = () if value is None else value if isinstance(value, tuple | list) else (value,)
        names, origin = self.table.names, self.table.origin
        return tuple(dict.fromkeys(find_column(v, names, origin, f"--{purpose}") for v in values))

    def assume(self, flag: str, value: str) -> None:
        self.taken.add(value)
        self.assumed.append(f"{flag} {value}")

    def find(self, purpose: str) -> tuple[str, ...]:
        """Return the columns named for this purpose, or else a free one with a usual name."""
        if self.given[purpose]:
            return self.given[purpose]
        free = [name for name in self.table.names if name not in self.taken]
        found = tuple(name for name in free if normalise_name(name) in _USUAL_NAMES[purpose])
        plain = tuple(name for name in found if normalise_name(name) in _USUAL_NAMES[purpose][:2])
        found = plain or found
        if len(found) > 1:
            raise HarnessError(
                f"{self.table.origin} has both {' and '.join(map(quote, found))}.",
                f"Name the right one with --{purpose}.",
            )
        if found:
            self.assume("classifiers in" if purpose == "classifier" else f"--{purpose}", found[0])
        return found

    def take_prefixed(self, prefix: str) -> dict[str, str]:
        """Take the free columns that begin with `prefix`, by the rest of their names."""
        found = {
            name[len(prefix) :].strip(): name
            for name in self.table.names
            if name not in self.taken and _has_prefix(name, prefix)
        }
        self.taken.update(found.values())
        return found

    def take_class_scores(self) -> dict[str, str]:
        """Take the score column of each class, by the given prefix or a usual one."""
        if (prefix := self.columns.score_prefix) is not None:
            if found := self.take_prefixed(prefix):
                return found
            raise HarnessError(
                f"no column of {self.table.origin} begins with {quote(prefix)}.",
                f"Check --score-prefix. The columns are: {listing(self.table.names)}",
            )
        for prefix in _USUAL_PREFIXES:
            # Other prefixes need two columns, since a lone p_value is no class's score.
            n_needed = 1 if prefix == "score_" else 2
            count = sum(_has_prefix(name, prefix) for name in self.table.names)
            if count >= n_needed and (found := self.take_prefixed(prefix)):
                self.assume("--score-prefix", prefix)
                return found
        return {}


def _has_prefix(name: str, prefix: str) -> bool:
    start, wanted = (text.lower().replace(" ", "_") for text in (name[: len(prefix)], prefix))
    return start == wanted and len(name) > len(prefix)


def _find_outputs(finder: _ColumnFinder) -> list[OutputColumns]:
    y_pred, scores = finder.given["prediction"], finder.given["score"]
    several = len(y_pred) > 1 or len(scores) > 1
    if finder.columns.score_prefix is not None and (scores or several):
        raise HarnessError(
            "--score-prefix is for one classifier, with no --score and one --prediction at most.",
            "Leave out --score, or put each classifier in a file of its own.",
        )
    if several and len(y_pred) == len(scores):
        pairs = list(zip(y_pred, scores, strict=True))
        finder.assumed += [f"{score} belongs to {name}" for name, score in pairs]
        return [
            OutputColumns(name=name, y_pred=(name,), positive_score=score) for name, score in pairs
        ]
    if several:
        deciding = [OutputColumns(name=name, y_pred=(name,)) for name in y_pred]
        return deciding + [OutputColumns(name=name, positive_score=name) for name in scores]
    by_class = {} if scores else finder.take_class_scores()
    scores = () if by_class else finder.find("score")
    y_pred = finder.find("prediction")
    return [
        OutputColumns(y_pred=y_pred, positive_score=next(iter(scores), None), class_scores=by_class)
    ]


def _find_multilabel_output(finder: _ColumnFinder, labels: Sequence[str]) -> OutputColumns:
    origin = finder.table.origin
    if finder.given["prediction"] or finder.given["score"]:
        raise HarnessError(
            f"{origin} is multi-label, so --prediction and --score do not apply.",
            "Name the columns prediction_<label> and score_<label>.",
        )
    y_pred, scores = finder.take_prefixed("prediction_"), finder.take_class_scores()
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


def _find_id_column(table: RawTable, keys: Mapping[str, str], taken: set[str]) -> str | None:
    """Return a column named id if it tells the rows apart. It may as well name a subject."""
    name = next((name for name in table.names if name.lower() == "id" and name not in taken), None)
    if name is None:
        return None
    within = [keys[purpose] for purpose in ("classifier", "repeat", "fold") if purpose in keys]
    frame = pd.DataFrame({column: table.columns[column] for column in (name, *within)})
    return None if frame.duplicated().any() else name
