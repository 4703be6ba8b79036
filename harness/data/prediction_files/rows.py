"""One classifier's rows of a table of predictions, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.data.cells import as_text, clean, quote, to_numpy
from harness.data.column_types.detection import TableConventions, type_column
from harness.data.prediction_files.schema import OutputColumns, PredictionSchema
from harness.data.split_columns import read_keys
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierRows:
    """What a table holds for one classifier, with one element for each prediction.

    Attributes:
        origin: How messages name the classifier and its table.
        keys: The "row" ids, and any "fold", "repeat" and "group", as integers or as text.
        y_true, y_pred: Class indices, or 0 and 1 for each label. -1 is a missing value.
        y_score: Each score column by the class or label that it names, or by None if it is the
            only one and so belongs to the positive class.
    """

    name: str
    origin: str
    keys: Mapping[str, Array]
    y_true: Ints
    y_pred: Ints | None
    y_score: Mapping[str | None, Floats]

    def __len__(self) -> int:
        return len(self.y_true)

    def take(self, positions: Array) -> Self:
        return replace(
            self,
            keys={purpose: values[positions] for purpose, values in self.keys.items()},
            y_true=self.y_true[positions],
            y_pred=None if self.y_pred is None else self.y_pred[positions],
            y_score={label: values[positions] for label, values in self.y_score.items()},
        )

    def describe_row(self, at: Any) -> str:
        """Name the row at a position, for a message."""
        repeat = f" of repeat {self.keys['repeat'][at]}" if "repeat" in self.keys else ""
        return f"row {self.keys['row'][at]}{repeat}"


def in_any_column(mask: Array) -> Array:
    """Reduce a mask with a column for each label, or with none, to one of rows."""
    return mask if mask.ndim == 1 else np.asarray(mask.any(axis=1))


def split_by_classifier(
    table: RawTable,
    schema: PredictionSchema,
    labels: Mapping[str, Ints],
    options: DatasetOptions,
) -> list[ClassifierRows]:
    """Split a table into classifiers. `labels` holds its label columns, encoded.

    A classifier's name is empty unless a column gives it one.
    """
    keys = {
        purpose: _read_key_column(
            table.columns[column], f"column {quote(column)} of {table.origin}"
        )
        for purpose, column in schema.keys.items()
        if purpose != "classifier"
    }
    if "repeat" in keys and "row" not in keys and (keys["repeat"] != keys["repeat"][0]).any():
        raise HarnessError(
            f"{table.origin} has repeats, but no row ids by which to find a row in each.",
            "Add a column of row ids, and name it with --row.",
        )
    conventions, classifiers = TableConventions(table, options), []
    for output in schema.outputs:
        whole = ClassifierRows(
            name="",
            origin=table.origin,
            keys=keys,
            y_true=_stack(labels, schema.y_true),
            y_pred=_stack(labels, output.y_pred) if output.y_pred else None,
            y_score=_read_scores(output, conventions),
        )
        for part, classifier in _split_long_table(whole, table, schema.keys.get("classifier")):
            name = "/".join(filter(None, [part, output.name]))
            origin = f"{quote(name)} in {table.origin}" if name else table.origin
            numbered = {"row": np.arange(len(classifier)), **classifier.keys}
            classifier = replace(classifier, name=name, origin=origin)
            classifiers.append(_drop_empty_outputs(replace(classifier, keys=numbered)))
    return classifiers


def _stack(labels: Mapping[str, Ints], names: tuple[str, ...]) -> Ints:
    return labels[names[0]] if len(names) == 1 else np.column_stack([labels[n] for n in names])


def _read_key_column(cells: pd.Series, place: str) -> Array:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        return np.asarray(cells, dtype=np.int64)
    text = as_text(cells)
    if (numbers := _parse_integers(text)) is not None:
        return numbers
    codes, keys = read_keys(cells, place, np.arange(len(cells)))
    tidy = pc.replace_substring_regex(pa.array(keys), r"^(-?\d+)[.,]0$", r"\1")
    numbers = _parse_integers(tidy)
    return np.asarray((np.array(keys, dtype=object) if numbers is None else numbers)[codes])


def _parse_integers(text: Any) -> Ints | None:
    try:
        text[:20].cast(pa.int64())  # A failing cast is slow on a long column.
        return None if text.null_count else to_numpy(text.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _read_scores(output: OutputColumns, conventions: TableConventions) -> dict[str | None, Floats]:
    columns: dict[str | None, str] = {None: output.positive_score} if output.positive_score else {}
    columns.update(output.class_scores.items())
    scores = {}
    for label, name in columns.items():
        cells = conventions.table.columns[name]
        typed = type_column(name, cells, None, conventions)
        if typed.parser.role != "numeric":
            text = clean(as_text(cells)).drop_null()
            non_numeric = text.filter(pc.match_substring_regex(text, r"^\D*$|\d.*[^\d.,eE+-]"))
            example = non_numeric[0] if len(non_numeric) else text[0]
            raise HarnessError(
                f"{conventions.place(name)} holds {quote(example)}, which is no score.",
                "Give numbers with --score or --score-prefix, and labels with --prediction.",
            )
        scores[label] = (
            typed.values / 100 if typed.parser.number_style.unit == "%" else typed.values
        )
    return scores


def _split_long_table(
    classifier: ClassifierRows, table: RawTable, column: str | None
) -> list[tuple[str, ClassifierRows]]:
    if column is None:
        return [("", classifier)]
    place = f"column {quote(column)} of {table.origin}"
    codes, names = read_keys(table.columns[column], place, np.arange(len(table)))
    return [
        (name, classifier.take(np.flatnonzero(codes == code))) for code, name in enumerate(names)
    ]


def _drop_empty_outputs(classifier: ClassifierRows) -> ClassifierRows:
    """Leave out the columns that are wholly empty for this classifier, as in a long table."""
    scores = {
        label: values for label, values in classifier.y_score.items() if not np.isnan(values).all()
    }
    y_pred = classifier.y_pred
    if y_pred is not None and (y_pred < 0).all():
        y_pred = None
    if y_pred is None and not scores:
        raise HarnessError(
            f"{classifier.origin} has only empty predictions and scores.",
            "Check that it was filled.",
        )
    return replace(classifier, y_pred=y_pred, y_score=scores)
