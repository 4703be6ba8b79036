"""What becomes of invalid answers, and of the rows that a classifier's file lacks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.cautions import Caution
from harness.data.cells import MISSING_MARKERS, quote
from harness.data.labels import is_number, is_whole
from harness.data.prediction_files.classes import KnownLabels
from harness.data.prediction_files.rows import ClassifierRows, in_any_column
from harness.errors import HarnessError, listing
from harness.options.parsing import require
from harness.text import format_percent

Treatment = Literal["wrong", "drop"]

INVALID_CLASS = "(invalid)"
"""Among more than two classes, what an invalid answer is counted as. No row has this class."""

_NO_ANSWER = re.compile(
    r"(?i).*\b(unsure|uncertain|unknown|unclear|unable|undecided|undetermined|invalid|error|maybe"
    r"|none|abstain(ed)?|refus(ed|al)|sorry|cannot|not sure|(no|t) (answer|know|idea))\b.*|-1"
)


@dataclass(frozen=True)
class InvalidPolicy:
    """The flags `--invalid` and `--missing`. Where one is None, such rows are refused."""

    invalid: Treatment | None = None
    missing: Treatment | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--invalid", self.invalid), ("--missing", self.missing)):
            require(value in (None, "wrong", "drop"), flag, value, "wrong or drop")


REFUSE_INVALID = InvalidPolicy()


def treat_invalid_answers(
    classifiers: Sequence[ClassifierRows], known: KnownLabels, policy: InvalidPolicy
) -> tuple[list[ClassifierRows], list[Caution]]:
    """Refuse, drop or empty the invalid answers and the lacking rows, as the policy says.

    Each empty answer that is left is to be counted as wrong.
    """
    outside, cautions = _find_outside_labels(classifiers, known, policy)
    dropped = np.zeros(len(classifiers[0]), bool)
    lacking = [one.positions < 0 for one in classifiers]
    if any(mask.any() for mask in lacking):
        if policy.missing is None:
            raise _lacking_error(classifiers, lacking)
        cautions.append(
            Caution(
                "missing_rows", _describe("Rows are lacking", classifiers, lacking, policy.missing)
            )
        )
        if policy.missing == "drop":
            dropped |= np.any(lacking, axis=0)
    emptied = [_empty_labels(one, outside) for one in classifiers]
    invalid = [find_unanswered(one) & (one.positions >= 0) & ~dropped for one in emptied]
    if any(mask.any() for mask in invalid):
        if policy.invalid is None:
            raise _invalid_error(classifiers, invalid, known, outside)
        cautions.append(
            Caution(
                "invalid_answers",
                _describe("Answers are invalid", classifiers, invalid, policy.invalid),
            )
        )
        if policy.invalid == "drop":
            dropped |= np.any(invalid, axis=0)
    if not dropped.any():
        return emptied, cautions
    # A row is dropped from every repeat, so that each repeat still tests the same rows.
    ids = classifiers[0].keys["row"]
    kept = np.flatnonzero(~pd.Index(ids).isin(ids[dropped]))
    if not len(kept):
        raise HarnessError(
            "no row has a valid answer from every classifier.",
            "Check the ids (--row), or count such rows with --invalid wrong and --missing wrong.",
        )
    return [one.take(kept) for one in emptied], cautions


def find_unanswered(classifier: ClassifierRows) -> Array:
    """Tell for each row whether a prediction or a score is empty."""
    empty = [np.isnan(values) for values in classifier.y_score.values()]
    if classifier.y_pred is not None:
        empty.append(in_any_column(classifier.y_pred < 0))
    return np.asarray(np.any(empty, axis=0))


def count_as_wrong(
    classifiers: Sequence[ClassifierRows], known: KnownLabels
) -> tuple[list[ClassifierRows], KnownLabels]:
    """Give each unanswered row a wrong prediction, and empty its scores so that they rank last.

    With two classes or several labels, the prediction is the opposite of the truth. With more
    classes it is `INVALID_CLASS`, so that no true class gains a false positive.
    """
    y_true = classifiers[0].y_true
    if y_true.ndim == 2:
        wrong = 1 - y_true
    elif len(true_classes := np.flatnonzero(np.bincount(y_true))) == 2:
        wrong = true_classes.sum() - y_true
    else:
        wrong = np.full(len(y_true), len(known.names))
        known = replace(known, names=(*known.names, INVALID_CLASS))
    filled = []
    for one in classifiers:
        y_pred, scores, unanswered = one.y_pred, one.y_score, find_unanswered(one)
        if y_true.ndim == 1 and unanswered.any():
            if y_pred is None and len(scores) > 2:
                codes = np.array([known.of_scores[str(label)] for label in scores])
                y_pred = codes[np.argmax(list(scores.values()), axis=0)]
            y_pred = None if y_pred is None else np.where(unanswered, -1, y_pred)
            # With its score, a threshold or costs could decide the row again, and get it right.
            scores = {label: np.where(unanswered, np.nan, own) for label, own in scores.items()}
        y_pred = None if y_pred is None else np.where(y_pred < 0, wrong, y_pred)
        filled.append(replace(one, y_pred=y_pred, y_score=scores))
    return filled, known


def _find_outside_labels(
    classifiers: Sequence[ClassifierRows], known: KnownLabels, policy: InvalidPolicy
) -> tuple[Ints, list[Caution]]:
    """Return the predicted labels that are no classes.

    Among more than two classes, the test rows may lack one that a classifier predicts. So unless
    `--invalid` is given, labels that look like the true ones are classes, with a caution.
    """
    y_true, names = classifiers[0].y_true, known.names
    if y_true.ndim == 2:
        return np.empty(0, int), []
    true_classes, predicted = np.flatnonzero(np.bincount(y_true)), set[int]()
    classes = {*true_classes.tolist(), *known.of_scores.values(), -1}
    for one in classifiers:
        if one.y_pred is not None:
            own = set((np.flatnonzero(np.bincount(one.y_pred + 1)) - 1).tolist())
            _refuse_other_coding(one, names, true_classes, sorted(own - classes))
            predicted |= own
    outside = np.array(sorted(predicted - classes), int)
    true_names = [names[code] for code in true_classes]
    if not len(outside) or policy.invalid or len(true_classes) == 2:
        return outside, []
    has_empty = any((find_unanswered(one) & (one.positions >= 0)).any() for one in classifiers)
    if has_empty or not all(_looks_like_class(names[code], true_names) for code in outside):
        return outside, []
    message = (
        f"No row is truly {listing((quote(names[code]) for code in outside), 5)}, which is "
        "predicted and so taken as a class. If it is no valid answer, add --invalid wrong."
    )
    return outside[:0], [Caution("invalid_answers", message)]


def _refuse_other_coding(
    classifier: ClassifierRows, names: Sequence[str], true_classes: Ints, outside: list[int]
) -> None:
    """Refuse predictions that spell a class otherwise, or are scores, whatever the flags say."""
    if not outside:
        return
    y_pred = np.asarray(classifier.y_pred)
    is_outside, is_predicted = np.isin(y_pred, outside), np.isin(true_classes, y_pred)
    numbers = [names[code] for code in outside if is_number(names[code])]
    is_shifted = bool(numbers) and not is_predicted.all() and is_outside.mean() > 0.2
    has_fractions = any(not is_whole(text) for text in numbers) and is_outside.mean() > 0.2
    if is_shifted or has_fractions or not (~is_outside & (y_pred >= 0)).any():
        at = is_outside.argmax()
        raise HarnessError(
            f"{classifier.origin} predicts {quote(names[y_pred[at]])} in "
            f"{classifier.describe_row(at)}, but the truth has only "
            f"{listing(quote(names[code]) for code in true_classes)}.",
            "Spell the labels alike, or name a column of scores with --score.",
        )


def _looks_like_class(label: str, classes: Sequence[str]) -> bool:
    """Tell whether a predicted label resembles the classes, unlike "unsure" or a sentence."""
    if _NO_ANSWER.fullmatch(label) or label.lower() in MISSING_MARKERS:
        return False
    if all(map(is_number, classes)):
        return is_number(label)
    has_new_signs = set(re.findall(r"[^\w -]", label)) - set("".join(classes))
    is_longer = len(label.split()) > max(len(name.split()) for name in classes)
    return not (has_new_signs or is_longer or is_number(label))


def _empty_labels(classifier: ClassifierRows, outside: Ints) -> ClassifierRows:
    if classifier.y_pred is None or not len(outside):
        return classifier
    y_pred = np.where(np.isin(classifier.y_pred, outside), -1, classifier.y_pred)
    return replace(classifier, y_pred=y_pred)


def _count(classifiers: Sequence[ClassifierRows], masks: Sequence[Array]) -> str:
    """Count each classifier's marked rows, as in "4 of 40 (10%) for gpt"."""
    return listing(
        (
            f"{mask.sum():,} of {len(mask):,} ({format_percent(mask.mean())}) for {one.label}"
            for one, mask in zip(classifiers, masks, strict=True)
            if mask.any()
        ),
        6,
    )


def _describe(
    what: str, classifiers: Sequence[ClassifierRows], masks: Sequence[Array], treatment: Treatment
) -> str:
    if treatment == "drop":
        effect = (
            "Those rows are dropped for every classifier, which flatters one that skipped the "
            "hard ones."
        )
    else:
        effect = "They count as wrong."
        if any(one.y_score and mask.any() for one, mask in zip(classifiers, masks, strict=True)):
            effect += " They rank last, and leave log loss and the like undefined."
    return f"{what}: {_count(classifiers, masks)}. {effect}"


def _lacking_error(classifiers: Sequence[ClassifierRows], lacking: Sequence[Array]) -> HarnessError:
    one, mask = next(pair for pair in zip(classifiers, lacking, strict=True) if pair[1].any())
    at = mask.argmax()
    having = next(
        (other.origin for other in classifiers if other.positions[at] >= 0), "the answers"
    )
    fold = f" (fold {one.keys['fold'][at]})" if "fold" in one.keys else ""
    return HarnessError(
        f"{one.describe_row(at)}{fold} is in {having}, but not in {one.origin}. "
        f"Rows are lacking: {_count(classifiers, lacking)}.",
        "Count them as wrong with --missing wrong, or drop them for every classifier with "
        "--missing drop.",
    )


def _invalid_error(
    classifiers: Sequence[ClassifierRows],
    invalid: Sequence[Array],
    known: KnownLabels,
    outside: Ints,
) -> HarnessError:
    one, mask = next(pair for pair in zip(classifiers, invalid, strict=True) if pair[1].any())
    at = mask.argmax()
    y_pred = np.atleast_1d([] if one.y_pred is None else one.y_pred[at])
    if (y_pred < 0).any():
        fault = f"has no prediction for {one.describe_row(at)}"
    elif np.isin(y_pred, outside).any():
        fault = f"predicts {quote(known.names[y_pred[0]])} in {one.describe_row(at)}"
    else:
        fault = f"has no score for {one.describe_row(at)}"
    labels = listing((quote(known.names[code], 20) for code in outside), 4)
    return HarnessError(
        f"{one.origin} {fault}. Answers are invalid: {_count(classifiers, invalid)}."
        + (f" Labels that are no class: {labels}." if labels else ""),
        "Count them as wrong with --invalid wrong, or drop those rows for every classifier with "
        "--invalid drop.",
    )
