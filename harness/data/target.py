"""Finding the target's columns, and reading the truth from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.cautions import Caution
from harness.data.cells import as_text, counted, distinct, quoted
from harness.data.labels import find_classes, indicator, is_number, is_whole
from harness.data.names import find_column, setting
from harness.data.table import Table
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions, Limits

_TARGET_NAMES = ("target", "label", "class", "y")
_MANY = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Target:
    """The truth of every row of a table, with -1 where it is missing."""

    truth: Ints
    classes: tuple[str, ...]
    labels: Array
    notices: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()

    @property
    def labelled(self) -> Array:
        return np.asarray((self.truth.reshape(len(self.truth), -1) >= 0).all(axis=1))


def find_target(table: Table, given: object) -> tuple[tuple[str, ...], list[str]]:
    """Return the target's columns, with a notice where the user did not name them."""
    if given is not None:
        values = given if isinstance(given, list | tuple) else [given]
        names = [find_column(v, table.names, table.origin, "dataset.target") for v in values]
        if not names or len(set(names)) < len(names):
            raise HarnessError(f"dataset.target cannot be {given!r}.", "List each column once.")
        by_position = [str(value) for value in values] != names and isinstance(values[0], int)
        return tuple(names), [f"The target is {listing(map(quoted, names))}."] * by_position
    found = table.target or tuple(name for name in table.names if name.lower() in _TARGET_NAMES)
    if table.target or len(found) == 1:
        return found, [f"The target is {listing(map(quoted, found), 6)} (dataset.target)."]
    candidates = found or _candidates(table) or table.names
    raise HarnessError(
        f"{table.origin} does not say which column is the target. "
        f"Candidates: {listing(map(quoted, candidates))}.",
        f"Name it, as in {setting('dataset.target', candidates[0])}",
    )


def _candidates(table: Table) -> list[str]:
    """Return the columns with few values: the fewest first, and among equals the last."""
    sizes = {
        name: len(distinct(as_text(cells.iloc[:: len(cells) // 2000 + 1]))[1])
        for name, cells in reversed(list(table.columns.items()))
    }
    return sorted((name for name in sizes if 2 <= sizes[name] <= _MANY), key=sizes.__getitem__)


def read_target(
    table: Table, names: Sequence[str], options: DatasetOptions, limits: Limits, *, forced: bool
) -> Target:
    """Read one column of classes, or several of 0 and 1. `forced` allows any number of values."""
    if len(names) > 1:
        check_classes(len(names), table.origin, limits)
        target = _multilabel(table, names)
    else:
        target = _single(table, names[0], options, limits, forced)
    gaps = np.flatnonzero(~target.labelled)
    if len(gaps) == len(table):
        raise HarnessError(f"no row of {table.origin} has all labels.", "Check dataset.target.")
    if not len(gaps):
        return target
    caution = missing_target(gaps, table.columns[names[0]] if len(names) == 1 else None)
    return replace(target, cautions=(*target.cautions, caution))


def missing_target(gaps: Ints, cells: pd.Series | None) -> Caution:
    spellings = [] if cells is None else distinct(as_text(cells.iloc[gaps]))[1].to_pylist()
    words = sorted({text.strip() for text in spellings} - {""})
    advice = (
        f"If {listing(map(quoted, words))} is a class, set dataset.missing_labels=[]."
        if words
        else "The results hold only for rows like those that have one."
    )
    dropped = f"Dropped {counted(len(gaps), 'row')} with no target (row {listing(gaps, 3)})."
    return Caution("missing_target", f"{dropped} {advice}")


def check_classes(count: int, place: str, limits: Limits) -> None:
    if count > limits.classes:
        raise HarnessError(
            f"{place} has {count:,} classes, and the limit is {limits.classes:,}.",
            f"Check that this is the target. If so, set limits.classes={count}",
        )


def _single(
    table: Table, name: str, options: DatasetOptions, limits: Limits, forced: bool
) -> Target:
    place = f"the target {quoted(name)} of {table.origin}"
    codes, text = distinct(as_text(table.columns[name]))
    literal = table.declared.get(name) == "categorical"
    if len(text) > 20 * limits.classes:  # Merging so many would be slow, and in vain.
        _check_discrete([v.strip() for v in text[:2000].to_pylist()], len(text), len(codes), place)
        check_classes(len(text), place, limits)
    counts = np.bincount(codes[codes >= 0], minlength=len(text))
    found = find_classes(text.to_pylist(), counts, options, literal=literal)
    classes, notices = found.names, list(found.notices)
    if len(classes) < 2:
        held = f"only the class {quoted(classes[0])}" if classes else "no labels"
        raise HarnessError(f"{place} has {held}.", "Name a target with two classes or more.")
    if not (forced or literal):
        _check_discrete(classes, len(classes), len(codes), place)
        if len(classes) > _MANY and all(map(is_number, classes)):
            notices.append(f"The {len(classes)} numbers in {quoted(name)} are taken as classes.")
    check_classes(len(classes), place, limits)
    dtype = table.columns[name].dtype
    if literal and isinstance(dtype, pd.CategoricalDtype):
        empty = dtype.categories.difference(text.to_pylist())
        notices += [f"Left out, as classes with no rows: {listing(empty)}."] * bool(len(empty))
    return Target(
        truth=found.codes[codes],
        classes=classes,
        labels=_typed_labels(classes),
        notices=tuple(notices),
        cautions=found.cautions,
    )


def _check_discrete(labels: Sequence[str], count: int, rows: int, place: str) -> None:
    numbers = [label for label in labels if is_number(label.strip("$€£% "))]
    numeric = len(numbers) >= 0.9 * len(labels)
    fractional = numeric and not all(label.lstrip("+-").isdigit() for label in numbers)
    if fractional:
        too_many = count > 10 or count > max(2, rows / 2)
    else:
        too_many = count > _MANY and count > rows / (5 if numeric else 2)
    if too_many or count == rows > 5:
        raise HarnessError(
            f"{place} {'is continuous' if numeric else 'looks like an ID or free text'}: it has "
            f"{count:,} values in {rows:,} rows, such as {listing(map(quoted, labels[:3]))}.",
            "Name a column of classes. If these are classes, list it in dataset.categorical.",
        )


def _typed_labels(classes: Sequence[str]) -> Array:
    if all(map(is_whole, classes)) and len(set(map(int, classes))) == len(classes):
        return np.array([int(name) for name in classes])
    if [name.lower() for name in classes] == ["false", "true"]:
        return np.array([False, True])
    return np.array(classes, dtype=object)


def _multilabel(table: Table, names: Sequence[str]) -> Target:
    columns = [indicators(table.columns[name], name, table.origin) for name in names]
    truth = np.column_stack(columns)
    empty = [name for name, column in zip(names, columns, strict=True) if column.max() < 1]
    notices = (f"No row has the label {listing(map(quoted, empty))}.",) if empty else ()
    return Target(truth=truth, classes=tuple(names), labels=np.arange(len(names)), notices=notices)


def indicators(cells: pd.Series, name: str, origin: str) -> Ints:
    """Read one label's column as 0 and 1, with -1 for a gap."""
    codes, text = distinct(as_text(cells))
    values = list[int]()
    for spelling in text.to_pylist():
        value = -1 if spelling.strip().lower() in ("", "?", "na", "nan") else indicator(spelling)
        if value is None:
            raise HarnessError(
                f"column {quoted(name)} of {origin} holds {quoted(spelling)} in row "
                f"{np.argmax(codes == len(values))}.",
                "Each column of a multi-label target must hold 0 or 1, no or yes, false or true.",
            )
        values.append(value)
    if {"-1", "0"} <= {spelling.strip() for spelling in text.to_pylist()}:
        raise HarnessError(
            f"column {quoted(name)} of {origin} holds both -1 and 0.",
            "Write an absent label in one way, and leave an unknown one empty.",
        )
    return np.asarray(np.array([*values, -1])[codes])


def with_own_labels(target: Target, cells: pd.Series) -> Target:
    """Label the classes by the caller's own values, in the order in which np.unique has them."""
    if target.truth.ndim == 2:
        return target
    codes, first = np.unique(target.truth, return_index=True)
    own = pd.Series(np.asarray(cells.iloc[first[codes >= 0]], dtype=object))
    if all(isinstance(value, str) for value in own):
        # Of merged spellings, estimators get the one that names the class.
        kept = set(cells.dropna().unique())
        pairs = zip(target.classes, own, strict=True)
        labels = np.array([name if name in kept else value for name, value in pairs], dtype=object)
    elif (inferred := own.infer_objects()).dtype.kind in "biuf":
        labels = inferred.to_numpy()
    else:
        return target
    if labels.dtype.kind == "f" and (labels % 1).any():
        return target  # scikit-learn would take fractions for a regression's target.
    order = np.argsort(labels, kind="stable")
    return replace(
        target,
        truth=np.append(np.argsort(order), -1)[target.truth],
        classes=tuple(target.classes[at] for at in order),
        labels=labels[order],
    )
