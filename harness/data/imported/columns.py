"""Which columns of a table of predictions hold what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from harness.data.cells import quoted
from harness.data.names import find_column, loosely
from harness.data.table import Table
from harness.errors import HarnessError, listing

_USUAL = {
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
class Columns:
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
class Output:
    """The columns that hold one classifier's output.

    Attributes:
        name: Its column, where a table holds several classifiers side by side.
        decisions: One column, or one for each label.
        score: The column of the positive class's scores.
        scores: The column of each class or label.
    """

    name: str | None = None
    decisions: tuple[str, ...] = ()
    score: str | None = None
    scores: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Schema:
    """A table's columns by purpose.

    Attributes:
        labels: The labels of a multi-label problem, in the order of `truth`.
        keys: Those of row, fold, repeat, group and classifier that the table has.
    """

    truth: tuple[str, ...]
    labels: tuple[str, ...]
    keys: Mapping[str, str]
    outputs: tuple[Output, ...]
    notices: tuple[str, ...]


def find_schema(table: Table, columns: Columns) -> Schema:
    finder = _Finder(table, columns)
    keys = {
        purpose: found[0]
        for purpose in ("row", "fold", "repeat", "group", "classifier")
        if (found := finder.find(purpose))
    }
    labels = finder.prefixed("truth_") if columns.truth is None else {}
    if len(labels) > 1:
        truth, outputs = tuple(labels.values()), [_multilabel_output(finder, tuple(labels))]
    else:
        labels, truth = {}, finder.find("truth")
        if not truth:
            raise HarnessError(
                f"{table.origin} has no column named truth or actual.",
                f"Name the true labels with --truth. The columns are: {listing(table.names)}",
            )
        outputs = _outputs(finder)
    if not any(output.decisions or output.score or output.scores for output in outputs):
        raise HarnessError(
            f"{table.origin} has no column named prediction, score or score_<class>.",
            "Name one with --prediction, --score or --score-prefix. "
            f"The columns are: {listing(table.names)}",
        )
    if "row" not in keys and (identifier := _identifier(table, keys, finder.taken)):
        keys["row"] = identifier
        finder.assume("--row", identifier)
    notices = [f"Assumed: {', '.join(finder.assumed)}."] if finder.assumed else []
    if unused := [name for name in table.names if name not in finder.taken]:
        notices.append(f"Columns not used: {listing(unused, 8)}.")
    return Schema(
        truth=truth, labels=tuple(labels), keys=keys, outputs=tuple(outputs), notices=tuple(notices)
    )


class _Finder:
    """Hands out a table's columns, each for one purpose, and notes what it had to assume."""

    def __init__(self, table: Table, columns: Columns) -> None:
        self.table, self.columns = table, columns
        self.given = {purpose: self._resolve(purpose) for purpose in _USUAL}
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
        if self.given[purpose]:
            return self.given[purpose]
        free = [name for name in self.table.names if name not in self.taken]
        found = tuple(name for name in free if loosely(name) in _USUAL[purpose])
        plain = tuple(name for name in found if loosely(name) in _USUAL[purpose][:2])
        found = plain or found
        if len(found) > 1:
            raise HarnessError(
                f"{self.table.origin} has both {' and '.join(map(quoted, found))}.",
                f"Name the right one with --{purpose}.",
            )
        if found:
            self.assume("classifiers in" if purpose == "classifier" else f"--{purpose}", found[0])
        return found

    def prefixed(self, prefix: str) -> dict[str, str]:
        """Take the free columns that begin with `prefix`, by the rest of their names."""
        found = {
            name[len(prefix) :].strip(): name
            for name in self.table.names
            if name not in self.taken and _begins(name, prefix)
        }
        self.taken.update(found.values())
        return found

    def class_scores(self) -> dict[str, str]:
        if (prefix := self.columns.score_prefix) is not None:
            if found := self.prefixed(prefix):
                return found
            raise HarnessError(
                f"no column of {self.table.origin} begins with {quoted(prefix)}.",
                f"Check --score-prefix. The columns are: {listing(self.table.names)}",
            )
        for prefix in _USUAL_PREFIXES:
            # A lone p_value is no class's score.
            count = sum(_begins(name, prefix) for name in self.table.names)
            if count > (prefix != "score_") and (found := self.prefixed(prefix)):
                self.assume("--score-prefix", prefix)
                return found
        return {}


def _begins(name: str, prefix: str) -> bool:
    start, wanted = (text.lower().replace(" ", "_") for text in (name[: len(prefix)], prefix))
    return start == wanted and len(name) > len(prefix)


def _outputs(finder: _Finder) -> list[Output]:
    decisions, scores = finder.given["prediction"], finder.given["score"]
    several = len(decisions) > 1 or len(scores) > 1
    if finder.columns.score_prefix is not None and (scores or several):
        raise HarnessError(
            "--score-prefix is for one classifier, with no --score and one --prediction at most.",
            "Leave out --score, or put each classifier in a file of its own.",
        )
    if several and len(decisions) == len(scores):
        pairs = list(zip(decisions, scores, strict=True))
        finder.assumed += [f"{score} belongs to {name}" for name, score in pairs]
        return [Output(name=name, decisions=(name,), score=score) for name, score in pairs]
    if several:
        deciding = [Output(name=name, decisions=(name,)) for name in decisions]
        return deciding + [Output(name=name, score=name) for name in scores]
    by_class = {} if scores else finder.class_scores()
    scores = () if by_class else finder.find("score")
    decisions = finder.find("prediction")
    return [Output(decisions=decisions, score=next(iter(scores), None), scores=by_class)]


def _multilabel_output(finder: _Finder, labels: Sequence[str]) -> Output:
    origin = finder.table.origin
    if finder.given["prediction"] or finder.given["score"]:
        raise HarnessError(
            f"{origin} is multi-label, so --prediction and --score do not apply.",
            "Name the columns prediction_<label> and score_<label>.",
        )
    decisions, scores = finder.prefixed("prediction_"), finder.class_scores()
    for kind, found in (("prediction", decisions), ("score", scores)):
        if found and (odd := sorted(set(found) ^ set(labels))):
            raise HarnessError(
                f"the truth and {kind} columns of {origin} differ in {listing(map(quoted, odd))}.",
                f"Give each label a truth_ column and a {kind} column.",
            )
    finder.assumed.append(f"{len(labels)} labels in truth_<label>")
    ordered = tuple(decisions[label] for label in labels) if decisions else ()
    return Output(decisions=ordered, scores=scores)


def _identifier(table: Table, keys: Mapping[str, str], taken: set[str]) -> str | None:
    """Return a column named id if it tells the rows apart. It may as well name a subject."""
    name = next((name for name in table.names if name.lower() == "id" and name not in taken), None)
    if name is None:
        return None
    within = [keys[purpose] for purpose in ("classifier", "repeat", "fold") if purpose in keys]
    frame = pd.DataFrame({column: table.columns[column] for column in (name, *within)})
    return None if frame.duplicated().any() else name
