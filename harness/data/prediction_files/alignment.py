"""Putting the classifiers' rows in one order, and refusing those that disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.data.cells import quote
from harness.data.labels import sort_labels
from harness.data.prediction_files.rows import ClassifierRows, in_any_column
from harness.errors import HarnessError

_SAME_TEST = "Classifiers can be compared only on the same rows, folds, groups and truth."


def align_classifiers(
    classifiers: Sequence[ClassifierRows], classes: Sequence[str]
) -> list[ClassifierRows]:
    """Sort each classifier's rows by repeat, fold and row id, and check them against the first."""
    purposes = {purpose for classifier in classifiers for purpose in classifier.keys}
    for purpose in sorted(purposes):
        classifiers = _unify_key(classifiers, purpose)
    first, *others = (_sort_rows(classifier) for classifier in classifiers)
    for other in others:
        _check_same_rows(first, other, classes)
    return [first, *others]


def _unify_key(classifiers: Sequence[ClassifierRows], purpose: str) -> Sequence[ClassifierRows]:
    """Give a key column one dtype in all tables. Drop it if it is constant and some lack it."""
    having = [classifier for classifier in classifiers if purpose in classifier.keys]
    if len(having) < len(classifiers):
        constant = all((one.keys[purpose] == one.keys[purpose][0]).all() for one in having)
        if constant and purpose != "group":
            return [
                replace(one, keys={k: v for k, v in one.keys.items() if k != purpose})
                for one in classifiers
            ]
        lacking = next(classifier for classifier in classifiers if purpose not in classifier.keys)
        raise HarnessError(
            f"{having[0].origin} has a {purpose} column, and {lacking.origin} has none.", _SAME_TEST
        )
    if len({classifier.keys[purpose].dtype for classifier in classifiers}) == 1:
        return classifiers
    texts = (classifier.keys[purpose].astype(str).astype(object) for classifier in classifiers)
    return [
        replace(classifier, keys={**classifier.keys, purpose: text})
        for classifier, text in zip(classifiers, texts, strict=True)
    ]


def rank_keys(values: Array) -> tuple[Ints, Array]:
    """Return each value's place among the distinct values, and those in order."""
    if values.dtype.kind != "i":
        codes, found = pd.factorize(values)
        ordered = np.array(sort_labels(found.tolist()), dtype=object)
        return pd.Index(ordered).get_indexer(found)[codes], ordered
    low, high = int(values.min()), int(values.max())
    if high - low > 4 * len(values):
        ordered, codes = np.unique(values, return_inverse=True)
        return codes, ordered
    # Row ids are mostly dense, and then need no sorting.
    seen = np.zeros(high - low + 1, bool)
    seen[values - low] = True
    if seen.all():
        return values - low, np.arange(low, high + 1)
    return (seen.cumsum() - 1)[values - low], np.flatnonzero(seen) + low


def _sort_rows(classifier: ClassifierRows) -> ClassifierRows:
    key = np.zeros(len(classifier), np.int64)
    for purpose in ("repeat", "fold", "row"):
        if purpose in classifier.keys:
            codes, values = rank_keys(classifier.keys[purpose])
            key = key * len(values) + codes
    if (np.diff(key) > 0).all():
        return classifier
    key, order = _sort_with_order(key)
    classifier, twice = classifier.take(order), np.diff(key) == 0
    if twice.any():
        row = classifier.describe_row(twice.argmax())
        raise HarnessError(
            f"{classifier.origin} has {row} twice in one test set.",
            "Name the columns that tell the two apart with --repeat and --fold, or check --row.",
        )
    return classifier


def _sort_with_order(key: Ints) -> tuple[Ints, Ints]:
    """Return the sorted keys and their order."""
    bits = len(key).bit_length()
    if int(key.max()).bit_length() + bits > 62:
        order = np.argsort(key)
        return key[order], order
    # Sorting values that carry their positions is several times faster than argsort.
    packed = np.sort(key << bits | np.arange(len(key)))
    return packed >> bits, packed & (2**bits - 1)


def _check_same_rows(first: ClassifierRows, other: ClassifierRows, classes: Sequence[str]) -> None:
    purposes = [purpose for purpose in ("repeat", "row", "fold") if purpose in first.keys]
    if not all(np.array_equal(first.keys[purpose], other.keys[purpose]) for purpose in purposes):
        raise _different_rows_error(first, other, purposes)
    compared = {"truth": (first.y_true, other.y_true)}
    if "group" in first.keys:
        compared["group"] = (first.keys["group"], other.keys["group"])
    for what, (ours, theirs) in compared.items():
        differing = np.flatnonzero(in_any_column(ours != theirs))
        if len(differing):
            at = differing[first.keys["row"][differing].argmin()]
            one, two = (
                format_value(v[at], classes if what == "truth" else None) for v in (ours, theirs)
            )
            raise HarnessError(
                f"the {what} of {first.describe_row(at)} is {one} in {first.origin}, "
                f"but {two} in {other.origin}.",
                f"{_SAME_TEST} Rows in another order need ids (--row).",
            )


def format_value(value: Array, classes: Sequence[str] | None) -> str:
    """Show a row's true class or labels in a message, or its group if `classes` is None."""
    if classes is None:
        return quote(value)
    if value.ndim:
        return quote(", ".join(classes[at] for at in np.flatnonzero(value > 0).tolist()))
    return quote(classes[int(value)]) if value >= 0 else "missing"


def _different_rows_error(
    first: ClassifierRows, other: ClassifierRows, purposes: list[str]
) -> HarnessError:
    """Build an error that names the first row on which two classifiers' test sets differ."""
    ours, theirs = (
        pd.DataFrame({purpose: classifier.keys[purpose] for purpose in purposes})
        for classifier in (first, other)
    )
    merged = ours.merge(theirs, how="outer", indicator=True, sort=True)
    unmatched = merged[merged["_merge"] != "both"]
    same = [purpose for purpose in purposes if purpose != "fold"]
    found = unmatched[(unmatched[same] == unmatched[same].iloc[0]).all(axis=1)].set_index("_merge")
    row = f"row {found['row'].iloc[0]}"
    row += f" of repeat {found['repeat'].iloc[0]}" if "repeat" in same else ""
    if found.index.nunique() == 2:
        one, two = (found.loc[[side], "fold"].iloc[0] for side in ("left_only", "right_only"))
        cause = f"{row} is in fold {one} in {first.origin}, but in fold {two} in {other.origin}."
    else:
        has, lacks = (first, other) if found.index[0] == "left_only" else (other, first)
        fold = f" (fold {found['fold'].iloc[0]})" if "fold" in purposes else ""
        cause = f"{row}{fold} is in {has.origin}, but not in {lacks.origin}."
    return HarnessError(cause, _SAME_TEST)
