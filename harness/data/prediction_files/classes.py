"""One list of classes for `y_true`, `y_pred` and the score columns of all tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.arrays import Ints
from harness.data.cells import as_text, factorize, quote
from harness.data.labels import ClassEncoding, find_classes, is_number, is_whole
from harness.data.limits import check_classes
from harness.data.prediction_files.rows import ClassifierRows
from harness.data.prediction_files.schema import PredictionSchema
from harness.data.table import RawTable
from harness.data.target import read_indicators
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions, Limits

PredictionTable = tuple[RawTable, PredictionSchema]
EncodedLabels = dict[str, Ints]
"""The columns of true and predicted labels of one table, by name, as class indices."""


def encode_labels(
    tables: Sequence[PredictionTable], options: DatasetOptions, limits: Limits
) -> tuple[ClassEncoding, list[EncodedLabels], dict[str, int]]:
    """Return the classes, each table's encoded labels, and the class of each score column."""
    labels = tables[0][1].labels
    for table, schema in tables:
        if set(schema.labels) != set(labels):
            raise HarnessError(
                f"{table.origin} and {tables[0][0].origin} have different truth_<label> columns.",
                "Give every file the same labels.",
            )
    if labels:
        encoded = [
            {
                name: read_indicators(table.columns[name], name, table.origin)
                for name in _label_columns(schema)
            }
            for table, schema in tables
        ]
        label_codes = {label: at for at, label in enumerate(labels)}
        return ClassEncoding(labels, np.arange(len(labels)), (), ()), encoded, label_codes

    counts, columns = Counter[str](), []
    for table, schema in tables:
        factorized = {}
        for name in _label_columns(schema):
            codes, text = factorize(as_text(table.columns[name]))
            _check_labels(text[:2000].to_pylist(), len(text), name, table, schema, limits)
            factorized[name] = (codes, text.to_pylist())
            # A class is named by its commonest spelling in y_true, so predictions count as 0.
            if name in schema.y_true:
                frequencies = np.bincount(codes + 1, minlength=len(text) + 1)[1:]
            else:
                frequencies = np.zeros(len(text), int)
            counts.update(dict(zip(factorized[name][1], frequencies.tolist(), strict=True)))
        columns.append(factorized)
    score_labels = [
        label for _, schema in tables for output in schema.outputs for label in output.class_scores
    ]
    spellings = list(dict.fromkeys([*counts, *score_labels]))
    classes = find_classes(spellings, np.array([counts[text] for text in spellings], int), options)
    if len(spellings) > len(counts):
        # A score column may spell its class in another case, which deserves no caution.
        labelled = find_classes(list(counts), np.array(list(counts.values()), int), options)
        classes = replace(classes, cautions=labelled.cautions)
    index = dict(zip(spellings, classes.codes.tolist(), strict=False))
    encoded = [
        {
            name: np.array([*map(index.get, text), -1])[codes]
            for name, (codes, text) in factorized.items()
        }
        for factorized in columns
    ]
    return classes, encoded, {label: index[label] for label in score_labels}


def _label_columns(schema: PredictionSchema) -> list[str]:
    return [*schema.y_true, *(name for output in schema.outputs for name in output.y_pred)]


def _check_labels(
    labels: list[str],
    n_labels: int,
    name: str,
    table: RawTable,
    schema: PredictionSchema,
    limits: Limits,
) -> None:
    """Refuse a column of labels that holds scores, or too many classes."""
    place = f"column {quote(name)} of {table.origin}"
    fractions = [text for text in map(str.strip, labels) if is_number(text) and not is_whole(text)]
    if len(fractions) > 10 and not all(text.isdigit() or text.endswith(".0") for text in fractions):
        flag = "Name the true classes with --truth." if name in schema.y_true else ""
        raise HarnessError(
            f"{place} holds numbers such as {quote(fractions[0])}, not classes.",
            flag or "If they are scores, name the column with --score.",
        )
    check_classes(n_labels, place, limits)


def find_used_classes(
    classifiers: Sequence[ClassifierRows], names: Sequence[str], score_classes: dict[str, int]
) -> tuple[Ints, list[str]]:
    """Return the classes that are true, predicted or scored for some row, and notices."""
    in_y_true = np.bincount(classifiers[0].y_true, minlength=len(names)) > 0
    true_names = listing(quote(names[at]) for at in np.flatnonzero(in_y_true).tolist())
    if in_y_true.sum() < 2:
        raise HarnessError(
            f"the truth of {classifiers[0].origin} has only the class {true_names}.",
            "Check --truth. A test set needs two classes or more.",
        )
    declared = np.isin(np.arange(len(names)), list(score_classes.values()))
    used = in_y_true.copy()
    for classifier in classifiers:
        if classifier.y_pred is not None:
            predicted = np.bincount(classifier.y_pred, minlength=len(names)) > 0
            unexpected = predicted & ~in_y_true & ~declared
            # Beside two classes a third is likelier a misspelling, and would change every metric.
            if unexpected.any() and (in_y_true.sum() == 2 or not (predicted & in_y_true).any()):
                at = unexpected[classifier.y_pred].argmax()
                raise HarnessError(
                    f"{classifier.origin} predicts {quote(names[classifier.y_pred[at]])} in "
                    f"{classifier.describe_row(at)}, but the truth has only {true_names}.",
                    "Spell the labels alike, or name a column of scores with --score.",
                )
            used |= predicted
        columns = {
            score_classes[label]: values for label, values in classifier.y_score.items() if label
        }
        if columns and (min(columns) < 0 or not in_y_true[list(columns)].any()):
            raise HarnessError(
                f"the score columns of {classifier.origin} are for "
                f"{listing(map(quote, classifier.y_score))}, but the classes are {true_names}.",
                "End each column's name with its class, or check --score-prefix and --score.",
            )
        for code, values in columns.items():
            used[code] |= bool((np.abs(values) > 1e-9).any())
    notices = [
        f"{what} {listing(quote(names[at]) for at in np.flatnonzero(mask).tolist())}."
        for what, mask in (
            ("Left out, as classes with no rows and no scores above 0:", declared & ~used),
            ("Predicted or scored, but true of no row:", used & ~in_y_true),
        )
        if mask.any()
    ]
    return np.flatnonzero(used), notices
