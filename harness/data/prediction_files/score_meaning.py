"""Checking the guesses at a table's truth and at its single column of scores against the data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats
from harness.cautions import Caution
from harness.data.cells import quote
from harness.data.labels import choose_positive, parse_yes_no
from harness.data.names import format_setting
from harness.data.prediction_files.agreement import follow, measure_agreement
from harness.data.prediction_files.classes import (
    KnownLabels,
    check_score_columns,
    list_true_classes,
)
from harness.data.prediction_files.rows import ClassifierRows
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions

# The ROC AUC against the predictions from which a score counts as their source. It is below 1
# because each fold may have its own threshold, and `predict` can disagree with `predict_proba`.
_AGREEMENT = 0.95


@dataclass(frozen=True)
class BinaryClasses:
    """The two true classes, as indices into the known labels and by name."""

    negative: int
    positive: int
    names: tuple[str, ...]

    @property
    def pair(self) -> tuple[str, str]:
        """The names of the positive and of the negative class."""
        return self.names[self.positive], self.names[self.negative]


def check_guesses(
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
        cautions += _check_truth(classifier)
        classifier, doubts = _match_class_scores(classifier, by_name, known.of_scores)
        cautions += doubts
        check_score_columns(classifier, known, true_classes)
        classifier, doubts = _interpret_score(classifier, binary, options)
        checked.append(classifier)
        cautions += doubts
    in_use = {label: known.of_scores[label] for one in checked for label in one.y_score if label}
    return checked, replace(known, of_scores=in_use), cautions


def _check_truth(classifier: ClassifierRows) -> list[Caution]:
    """Refuse or doubt a truth that was guessed, if the classifier's output decides it."""
    table = classifier.table
    if table.other_truths is None:
        return []
    name, others = quote(table.y_true[0]), table.other_truths
    is_derived = _decides_truth(classifier)
    if is_derived and others and classifier.y_pred is None:
        raise HarnessError(
            f"column {name} of {table.origin} follows from the classifier's output, as a "
            f"prediction does, and {listing(map(quote, others), 3)} holds the same labels.",
            f"Name the true labels, as in {format_setting('--truth', others[-1])}",
        )
    doubts = []
    if is_derived:
        doubts.append("it follows from the classifier's output, as a prediction does")
    if others:
        doubts.append(f"{listing(map(quote, others), 3)} holds the same labels")
    if not doubts:
        return []
    doubt = ", and ".join(doubts)
    message = f"Column {name} of {table.origin} is taken as the truth, but {doubt}. Set --truth."
    return [Caution("guessed_truth", message)]


def _decides_truth(classifier: ClassifierRows) -> bool:
    """Tell whether the truth is the prediction, the highest score, or a threshold on a score."""
    y_true, scores = classifier.y_true, list(classifier.y_score.values())
    if classifier.y_pred is not None and np.array_equal(classifier.y_pred, y_true):
        return True
    if len(scores) > 2:
        pairs = np.unique([np.column_stack(scores).argmax(axis=1), y_true], axis=1)
        return bool(pairs.shape[1] == len(np.unique(y_true)))
    if len(scores) == 1 and classifier.y_pred is None and _may_be_confidence(scores[0]):
        return True
    return bool(scores) and measure_agreement(scores[0], y_true == y_true[0]) in (0, 1)


def _may_be_confidence(score: Floats) -> bool:
    return bool(((score >= 0.5) & (score <= 1) | np.isnan(score)).all())


def _match_class_scores(
    classifier: ClassifierRows, classes: Mapping[str, int], of_scores: Mapping[str, int]
) -> tuple[ClassifierRows, list[Caution]]:
    """Check the score column of each class against the predictions.

    Columns whose names fit no class, as prob_0 beside labels of text, go to the classes that are
    predicted where they are high. `classes` and `of_scores` give indices into the known labels.
    """
    y_pred, scores = classifier.y_pred, {key: v for key, v in classifier.y_score.items() if key}
    if y_pred is None or not scores:
        return classifier, []
    codes = [of_scores[label] for label in scores]
    if len(scores) == len(classes) and set(codes) != set(classes.values()):
        highest = np.argmax(list(scores.values()), axis=0)
        usual = pd.Series(y_pred).groupby(highest).agg(lambda own: own.mode()[0]).tolist()
        if sorted(usual) == sorted(classes.values()) and follow(scores.values(), usual, y_pred):
            names = {code: name for name, code in classes.items()}
            matched = zip((names[code] for code in usual), scores.values(), strict=True)
            return replace(classifier, y_score=dict(matched)), []
    if classifier.output.evidence == "given" or follow(scores.values(), codes, y_pred):
        return classifier, []
    message = (
        f"The predictions of {classifier.origin} do not follow from "
        f"{listing(map(quote, classifier.output.class_scores.values()), 3)}, which are taken as "
        "its scores. Name the right columns with --score or --score-prefix."
    )
    return classifier, [Caution("guessed_scores", message)]


def _interpret_score(
    classifier: ClassifierRows, classes: BinaryClasses | None, options: DatasetOptions
) -> tuple[ClassifierRows, list[Caution]]:
    """Decide what a single column of scores means. Without two true classes, `classes` is None.

    The score is returned under the name of its class where the predictions show that. A column
    that was only guessed at is dropped if they do not bear it out.
    """
    if None not in classifier.y_score:
        return classifier, []
    evidence, y_pred, score = (
        classifier.output.evidence,
        classifier.y_pred,
        classifier.y_score[None],
    )
    place = f"column {quote(classifier.output.single_score)} of {classifier.table.origin}"
    if evidence == "given_confidence":
        return _from_confidence(classifier, _check_confidence(classifier, classes, place)), []
    if y_pred is None:
        return classifier, _doubt_lone_score(classifier, place)
    unused = replace(classifier, y_score={})
    if classes is None:
        return classifier if evidence == "given" else unused, []
    is_optional = evidence in ("loose_name", "confidence_name")
    is_answered = np.isin(y_pred, (classes.negative, classes.positive))
    if is_optional and np.isnan(score[is_answered]).any():
        return unused, []
    if evidence == "given" and options.probabilities is not None:
        return classifier, []
    return _judge_by_predictions(classifier, classes, options, place) or (
        (unused, []) if is_optional else (classifier, _doubt_unrelated_score(classifier, place))
    )


def _judge_by_predictions(
    classifier: ClassifierRows, classes: BinaryClasses, options: DatasetOptions, place: str
) -> tuple[ClassifierRows, list[Caution]] | None:
    """Find the reading of a score from which the predictions follow, or return None."""
    evidence, score = classifier.output.evidence, classifier.y_score[None]
    is_known = np.isin(np.asarray(classifier.y_pred), (classes.negative, classes.positive))
    is_known &= ~np.isnan(score)
    known, is_positive = (
        score[is_known],
        np.asarray(classifier.y_pred)[is_known] == classes.positive,
    )
    agreement = measure_agreement(known, is_positive)
    positive, negative = classes.pair
    flag = format_setting("--confidence", str(classifier.output.single_score))

    is_never_low = _may_be_confidence(known) and not is_positive.all()
    if is_never_low and evidence != "confidence_name" and agreement >= _AGREEMENT:
        message = (
            f"{_capitalise(place)} is taken as the probability of {quote(positive)}, though it is "
            f"never under 0.5. If it is that of the predicted class, add {flag}"
        )
        return classifier, [Caution("guessed_scores", message)]
    is_undecided = 1 - _AGREEMENT < agreement < _AGREEMENT
    if is_never_low or (is_undecided and _fits_confidence(known, is_positive)):
        symptom = f"is as high for rows that are predicted {quote(negative)} as for the others"
        if evidence == "given":
            raise HarnessError(
                f"{place} {symptom}, so it seems to be the confidence in the predicted class, "
                f"and no score for {quote(positive)}.",
                f"Name it with {flag}. To use it as it is, set dataset.probabilities.",
            )
        message = (
            f"{_capitalise(place)} is taken as the confidence in the predicted class, since it "
            f"{symptom}. Confirm that with {flag}"
        )
        doubts = [] if evidence == "confidence_name" else [Caution("guessed_scores", message)]
        return _from_confidence(classifier, classes), doubts
    if agreement <= 1 - _AGREEMENT:
        return _read_reversed_score(classifier, classes, options, place)
    if is_undecided or (np.isnan(agreement) and evidence == "confidence_name"):
        return None
    return classifier, []


def _read_reversed_score(
    classifier: ClassifierRows, classes: BinaryClasses, options: DatasetOptions, place: str
) -> tuple[ClassifierRows, list[Caution]]:
    """Give a score to the negative class, unless its name and the positive class are certain."""
    positive, negative = classes.pair
    is_settled = options.positive is not None or parse_yes_no(positive) == 1
    if is_settled and classifier.output.evidence in ("given", "usual_name"):
        message = (
            f"{_capitalise(place)} is taken as the score of {quote(positive)}, but it is high "
            f"where {quote(negative)} is predicted. If it is that class's score, name it "
            f"{quote(f'score_{negative}')}, or set {format_setting('--positive', negative)}"
        )
        return classifier, [Caution("guessed_scores", message)]
    message = (
        f"{_capitalise(place)} is taken as the score of {quote(negative)}, and not of the "
        f"positive class {quote(positive)}, since it is high where that is predicted. "
        "To overrule this, give both --score and --positive."
    )
    scores: dict[str | None, Floats] = {negative: classifier.y_score[None]}
    return replace(classifier, y_score=scores), [Caution("guessed_scores", message)]


def _fits_confidence(score: Floats, is_positive: Array) -> bool:
    """Tell whether the predictions follow from a threshold, if the score is their confidence."""
    return bool(score.max() <= 1 < score[is_positive].min() + score[~is_positive].min())


def _check_confidence(
    classifier: ClassifierRows, classes: BinaryClasses | None, place: str
) -> BinaryClasses:
    if classes is None or classifier.y_pred is None:
        raise HarnessError(
            f"--confidence needs predicted labels and two classes, which {classifier.origin} "
            "does not have.",
            "Name the labels with --prediction, or give each class a column (--score-prefix).",
        )
    score = classifier.y_score[None]
    if (outside := (score < 0) | (score > 1)).any():
        raise HarnessError(
            f"{place} holds {score[outside.argmax()]:g} in "
            f"{classifier.describe_row(outside.argmax())}, which is no probability.",
            "Give the confidence as a number from 0 to 1, or with a % sign.",
        )
    return classes


def _from_confidence(classifier: ClassifierRows, classes: BinaryClasses) -> ClassifierRows:
    """Turn the probability of the predicted class into that of the positive class."""
    confidence, y_pred = classifier.y_score[None], classifier.y_pred
    # Without rounding, 1 - 0.7 and 0.3 would not be tied.
    choices = [confidence, (1 - confidence).round(15)]
    score = np.select([y_pred == classes.positive, y_pred == classes.negative], choices, np.nan)
    return replace(classifier, y_score={classes.names[classes.positive]: score})


def _doubt_lone_score(classifier: ClassifierRows, place: str) -> list[Caution]:
    if classifier.output.evidence == "given":
        return []
    if _may_be_confidence(classifier.y_score[None]):
        doubt = "it is never under 0.5. If it is the confidence in a prediction, name the two with "
        doubt += "--confidence and --prediction."
    elif classifier.output.evidence == "loose_name":
        doubt = "no predictions bear that out. Confirm it with --score."
    else:
        return []
    message = f"{_capitalise(place)} is taken as the score of the positive class, but {doubt}"
    return [Caution("guessed_scores", message)]


def _doubt_unrelated_score(classifier: ClassifierRows, place: str) -> list[Caution]:
    message = (
        f"{_capitalise(place)} is taken as the score of the positive class, but the predictions "
        "do not follow from it. Name the right column with --score or --confidence."
    )
    # Several --prediction and --score flags are paired by their order, which is a guess too.
    is_certain = classifier.output.evidence == "given" and classifier.output.name is None
    return [] if is_certain else [Caution("guessed_scores", message)]


def _capitalise(text: str) -> str:
    return text[0].upper() + text[1:]
