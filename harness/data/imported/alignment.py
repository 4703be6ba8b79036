"""Putting the classifiers' rows in one order, and refusing those that disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.data.cells import quoted
from harness.data.imported.entries import Entry, in_any_column
from harness.data.labels import in_order
from harness.errors import HarnessError

_SAME_TEST = "Classifiers can be compared only on the same rows, folds, groups and truth."


def align(entries: Sequence[Entry], classes: Sequence[str]) -> list[Entry]:
    """Sort every entry by repeat, fold and row, and check it against the first."""
    purposes = {purpose for entry in entries for purpose in entry.keys}
    for purpose in sorted(purposes):
        entries = _one_type(entries, purpose)
    first, *others = (_sorted(entry) for entry in entries)
    for other in others:
        _compare(first, other, classes)
    return [first, *others]


def _one_type(entries: Sequence[Entry], purpose: str) -> Sequence[Entry]:
    having = [entry for entry in entries if purpose in entry.keys]
    if len(having) < len(entries):
        if purpose != "group" and all(
            (e.keys[purpose] == e.keys[purpose][0]).all() for e in having
        ):
            return [
                replace(e, keys={k: v for k, v in e.keys.items() if k != purpose}) for e in entries
            ]
        lacking = next(entry for entry in entries if purpose not in entry.keys)
        raise HarnessError(
            f"{having[0].origin} has a {purpose} column, and {lacking.origin} has none.", _SAME_TEST
        )
    if len({entry.keys[purpose].dtype for entry in entries}) == 1:
        return entries
    texts = (entry.keys[purpose].astype(str).astype(object) for entry in entries)
    return [
        replace(entry, keys={**entry.keys, purpose: text})
        for entry, text in zip(entries, texts, strict=True)
    ]


def ranks(values: Array) -> tuple[Ints, Array]:
    """Return each value's place among the distinct values, and those in order."""
    if values.dtype.kind != "i":
        codes, found = pd.factorize(values)
        ordered = np.array(in_order(found.tolist()), dtype=object)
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


def _sorted(entry: Entry) -> Entry:
    key = np.zeros(len(entry), np.int64)
    for purpose in ("repeat", "fold", "row"):
        if purpose in entry.keys:
            codes, values = ranks(entry.keys[purpose])
            key = key * len(values) + codes
    if (np.diff(key) > 0).all():
        return entry
    key, order = _sort(key)
    entry, twice = entry.take(order), np.diff(key) == 0
    if twice.any():
        raise HarnessError(
            f"{entry.origin} has {entry.row(twice.argmax())} twice in one test set.",
            "Name the columns that tell the two apart with --repeat and --fold, or check --row.",
        )
    return entry


def _sort(key: Ints) -> tuple[Ints, Ints]:
    """Return the sorted keys and their order."""
    bits = len(key).bit_length()
    if int(key.max()).bit_length() + bits > 62:
        order = np.argsort(key)
        return key[order], order
    # Sorting values that carry their positions is several times faster than argsort.
    packed = np.sort(key << bits | np.arange(len(key)))
    return packed >> bits, packed & (2**bits - 1)


def _compare(first: Entry, other: Entry, classes: Sequence[str]) -> None:
    purposes = [purpose for purpose in ("repeat", "row", "fold") if purpose in first.keys]
    if not all(np.array_equal(first.keys[purpose], other.keys[purpose]) for purpose in purposes):
        raise _different_rows(first, other, purposes)
    compared = {"truth": (first.truth, other.truth)}
    if "group" in first.keys:
        compared["group"] = (first.keys["group"], other.keys["group"])
    for what, (ours, theirs) in compared.items():
        differing = np.flatnonzero(in_any_column(ours != theirs))
        if len(differing):
            at = differing[first.keys["row"][differing].argmin()]
            one, two = (shown(v[at], classes if what == "truth" else None) for v in (ours, theirs))
            raise HarnessError(
                f"the {what} of {first.row(at)} is {one} in {first.origin}, "
                f"but {two} in {other.origin}.",
                f"{_SAME_TEST} Rows in another order need ids (--row).",
            )


def shown(value: Array, classes: Sequence[str] | None) -> str:
    """Spell a row's truth, or without `classes` its group."""
    if classes is None:
        return quoted(value)
    if value.ndim:
        return quoted(", ".join(classes[at] for at in np.flatnonzero(value > 0).tolist()))
    return quoted(classes[int(value)]) if value >= 0 else "missing"


def _different_rows(first: Entry, other: Entry, purposes: list[str]) -> HarnessError:
    ours, theirs = (
        pd.DataFrame({purpose: entry.keys[purpose] for purpose in purposes})
        for entry in (first, other)
    )
    merged = ours.merge(theirs, how="outer", indicator=True, sort=True)
    odd = merged[merged["_merge"] != "both"]
    same = [purpose for purpose in purposes if purpose != "fold"]
    found = odd[(odd[same] == odd[same].iloc[0]).all(axis=1)].set_index("_merge")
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
