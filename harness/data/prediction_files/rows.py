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
from harness.data.column_types.conventions import TableConventions
from harness.data.prediction_files.columns import read_score_column
from harness.data.prediction_files.schema import OutputColumns, PredictionTable
from harness.data.split_columns import read_keys
from harness.errors import HarnessError
from harness.options import DatasetOptions


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierRows:
    """What a table holds for one classifier, with one element for each prediction.

    Attributes:
        origin: How messages name the classifier and its table.
        run: Which of the classifier's training runs this is, such as "seed 3", if it has seeds.
        positions: Each prediction's row in `table`, or -1 for a row that the table lacks.
        keys: The "row" ids, and any "fold", "repeat" and "group", as integers or as text.
            Stacked runs also have each prediction's "run".
        id_column: The column that gave the ids. Without one, the rows are numbered in order.
        y_true, y_pred: Class indices, or 0 and 1 for each label. -1 is a missing value.
        y_score: Each score column by the class or label that it names, or by None if it is the
            only one and nothing shows its class. It then belongs to the positive class.
    """

    name: str
    origin: str
    run: str | None = None
    table: PredictionTable
    output: OutputColumns
    positions: Ints
    keys: Mapping[str, Array]
    id_column: str | None
    y_true: Ints
    y_pred: Ints | None
    y_score: Mapping[str | None, Floats]

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def label(self) -> str:
        """The name, with the run if it is one."""
        return f"{self.name} ({self.run})" if self.run else self.name

    @property
    def has_several_repeats(self) -> bool:
        repeats = self.keys.get("repeat")
        return repeats is not None and bool((repeats != repeats[0]).any())

    def take(self, positions: Array) -> Self:
        return replace(
            self,
            positions=self.positions[positions],
            keys={purpose: values[positions] for purpose, values in self.keys.items()},
            y_true=self.y_true[positions],
            y_pred=None if self.y_pred is None else self.y_pred[positions],
            y_score={label: values[positions] for label, values in self.y_score.items()},
        )

    def cells(self, column: str) -> pd.Series:
        """Return another column of the table, with one cell for each prediction."""
        return self.table.raw.columns[column].iloc[self.positions].reset_index(drop=True)

    def has_same_source(self, other: Self) -> bool:
        """Tell whether two classifiers stand side by side, in the same rows of one table."""
        return self.table is other.table and np.array_equal(self.positions, other.positions)

    def describe_row(self, at: Any) -> str:
        """Name the row at a position, for a message."""
        repeat = f" of repeat {self.keys['repeat'][at]}" if "repeat" in self.keys else ""
        run = f" of {self.keys['run'][at]}" if "run" in self.keys else ""
        return f"row {self.keys['row'][at]}{repeat}{run}"


def in_any_column(mask: Array) -> Array:
    """Reduce a mask with a column for each label, or with none, to one of rows."""
    return mask if mask.ndim == 1 else np.asarray(mask.any(axis=1))


def split_by_classifier(
    table: PredictionTable, labels: Mapping[str, Ints], options: DatasetOptions
) -> list[list[ClassifierRows]]:
    """Split a table into its parts, and each part into the classifiers that stand side by side.

    `labels` holds the table's columns of labels, encoded. A classifier's name is empty unless a
    column gives it one.
    """
    keys = {
        purpose: read_key_column(cells, table.origin)
        for purpose, cells in table.keys.items()
        if purpose != "seed"  # Seeds are read for each classifier, since one may have none.
    }
    conventions = TableConventions(table.raw, options)
    whole = [
        ClassifierRows(
            name=output.name or "",
            origin=table.origin,
            table=table,
            output=output,
            positions=np.arange(len(table.raw)),
            keys=keys,
            id_column=table.keys["row"].name if "row" in keys else None,
            y_true=_stack(labels, table.y_true),
            y_pred=_stack(labels, output.y_pred) if output.y_pred else None,
            y_score=_read_scores(output, conventions, multilabel=bool(table.labels)),
        )
        for output in table.outputs
    ]
    if table.classifier is None:
        return [[_name_and_number(classifier, "") for classifier in whole]]
    place = f"column {quote(table.classifier.name)} of {table.origin}"
    codes, names = read_keys(table.classifier, place, np.arange(len(table.raw)))
    return [
        [_name_and_number(one.take(np.flatnonzero(codes == code)), name) for one in whole]
        for code, name in enumerate(names)
    ]


def _stack(labels: Mapping[str, Ints], names: tuple[str, ...]) -> Ints:
    return labels[names[0]] if len(names) == 1 else np.column_stack([labels[n] for n in names])


def _name_and_number(classifier: ClassifierRows, part: str) -> ClassifierRows:
    name = "/".join(filter(None, [part, classifier.name]))
    return replace(
        classifier,
        name=name,
        origin=f"{quote(name)} in {classifier.origin}" if name else classifier.origin,
        keys={"row": np.arange(len(classifier)), **classifier.keys},
    )


def read_key_column(cells: pd.Series, origin: str) -> Array:
    """Read a named column of ids, folds or the like: as integers if all are, and else as text."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        return np.asarray(cells, dtype=np.int64)
    text = as_text(cells)
    if (numbers := _parse_integers(text)) is not None:
        return numbers
    codes, keys = read_keys(cells, f"column {quote(cells.name)} of {origin}", np.arange(len(cells)))
    tidy = pc.replace_substring_regex(pa.array(keys), r"^(-?\d+)[.,]0$", r"\1")
    numbers = _parse_integers(tidy)
    return np.asarray((np.array(keys, dtype=object) if numbers is None else numbers)[codes])


def _parse_integers(text: Any) -> Ints | None:
    try:
        text[:20].cast(pa.int64())  # A failing cast is slow on a long column.
        return None if text.null_count else to_numpy(text.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _read_scores(
    output: OutputColumns, conventions: TableConventions, *, multilabel: bool
) -> dict[str | None, Floats]:
    columns: dict[str | None, str] = {None: output.single_score} if output.single_score else {}
    columns.update(output.class_scores.items())
    scores = {}
    for label, name in columns.items():
        cells = conventions.table.columns[name]
        if (values := read_score_column(name, cells, conventions)) is None:
            text = clean(as_text(cells)).drop_null()
            non_numeric = text.filter(pc.match_substring_regex(text, r"^\D*$|\d.*[^\d.,eE+-]"))
            example = non_numeric[0] if len(non_numeric) else text[0]
            raise HarnessError(
                f"{conventions.place(name)} holds {quote(example)}, which is no score.",
                "Give numbers with --score or --score-prefix, and labels with --prediction.",
            )
        scores[label] = values
    if not multilabel and len(scores) > 1 and all("logit" in n.lower() for n in columns.values()):
        return dict(zip(scores, _apply_softmax(np.array(list(scores.values()))), strict=True))
    return scores


def _apply_softmax(logits: Floats) -> Floats:
    """Turn logits, with a row for each class, into probabilities.

    Only the differences between classes mean anything, so one class's logit alone ranks wrongly.
    Probabilities are returned as they are, since "logit" may be the name of their model.
    """
    is_inside = not ((logits < 0) | (logits > 1)).any()
    if is_inside and not (np.abs(logits.sum(axis=0) - 1) > 0.05).any():
        return logits
    powers = np.exp(logits - logits.max(axis=0))
    return np.asarray(powers / powers.sum(axis=0))


def drop_empty_outputs(classifier: ClassifierRows) -> ClassifierRows:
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
