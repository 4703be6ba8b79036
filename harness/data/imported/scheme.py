"""Working out the splits behind a table of predictions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from harness.arrays import Array, Ints
from harness.data.cells import counted, quoted
from harness.data.imported.alignment import ranks, shown
from harness.data.imported.entries import Entry, in_any_column
from harness.errors import HarnessError
from harness.partition import Partition, Scheme, Split
from harness.problem import Problem


def find_problem(entry: Entry, classes: Sequence[str]) -> tuple[Problem, Ints]:
    """Return the distinct rows, and the position among them of each of the entry's lines."""
    tested, ids = ranks(entry.keys["row"])

    def per_record(values: Array, what: str) -> Array:
        once = np.empty((len(ids), *values.shape[1:]), values.dtype)
        once[tested] = values
        if len(ids) < len(tested):
            differing = in_any_column(once[tested] != values)
            if differing.any():
                at, names = differing.argmax(), classes if what == "truth" else None
                raise HarnessError(
                    f"the {what} of row {entry.keys['row'][at]} in {entry.origin} is both "
                    f"{shown(values[at], names)} and {shown(once[tested[at]], names)}.",
                    "--row must name ids that hold across all folds and repeats.",
                )
        return once

    groups = entry.keys.get("group")
    problem = Problem(
        y_true=per_record(entry.truth, "truth"),
        classes=tuple(classes),
        row_numbers=ids if ids.dtype.kind == "i" else np.arange(len(ids)),
        groups=None if groups is None else per_record(groups, "group").astype(str).astype(object),
    )
    return problem, tested


def find_partition(entry: Entry, problem: Problem, tested: Ints) -> Partition:
    """Cut an entry, sorted by repeat, fold and row, into splits."""
    new_repeat, new_fold = (_changes(entry, purpose) for purpose in ("repeat", "fold"))
    starts = np.flatnonzero(new_repeat | new_fold)
    tests = [tested[start:end] for start, end in pairwise([*starts.tolist(), len(tested)])]
    repeats = new_repeat[starts].cumsum() - 1
    count = int(repeats[-1]) + 1

    scheme: Scheme
    if len(tests) == 1:
        scheme, description = "single", "one test set"
    elif count == len(tests) or (count == 1 and len(tested) > len(problem)):
        scheme, description = "resampled", f"{len(tests)} overlapping test sets"
        repeats = np.arange(len(tests))
    elif count == 1 and len(tests) == problem.units.max() + 1:
        scheme, description = "loo", f"leave-one-{'' if problem.groups is None else 'group-'}out"
    else:
        scheme, description = (
            "folds",
            f"{len(tests) / count:.3g}-fold" + f" x {count}" * (count > 1),
        )
        _check_coverage(entry, tested, np.flatnonzero(new_repeat), len(problem))
    if problem.groups is not None:
        _check_groups(problem, tests, entry.origin)

    folds = np.arange(len(tests)) - np.searchsorted(repeats, repeats)
    known = scheme in ("folds", "loo")
    splits = tuple(
        Split(repeat=repeat, fold=fold, test=test, train_size=known * (len(problem) - len(test)))
        for repeat, fold, test in zip(repeats.tolist(), folds.tolist(), tests, strict=True)
    )
    return Partition(
        problem=problem, protocol="imported", description=description, scheme=scheme, splits=splits
    )


def _changes(entry: Entry, purpose: str) -> Array:
    changes = np.zeros(len(entry), bool)
    changes[0] = True
    if (values := entry.keys.get(purpose)) is not None:
        changes[1:] = values[1:] != values[:-1]
    return changes


def _check_coverage(entry: Entry, tested: Ints, starts: Ints, records: int) -> None:
    for start, end in pairwise([*starts.tolist(), len(tested)]):
        times = np.bincount(tested[start:end], minlength=records)
        if (times != 1).any():
            record = (times != 1).argmax()
            row = entry.keys["row"][(tested == record).argmax()]
            raise HarnessError(
                f"repeat {entry.keys['repeat'][start]} of {entry.origin} tests row {row} "
                f"{counted(int(times[record]), 'time')}.",
                "The folds of each repeat must test every row once. Check --row, --fold and "
                "--repeat, or give each test set a repeat of its own.",
            )


def _check_groups(problem: Problem, tests: list[Ints], origin: str) -> None:
    assert problem.groups is not None
    sizes = np.bincount(problem.units)
    for test in tests:
        units, first, counts = np.unique(problem.units[test], return_index=True, return_counts=True)
        if (cut := counts < sizes[units]).any():
            group = problem.groups[test[first[cut.argmax()]]]
            raise HarnessError(
                f"group {quoted(group)} of {origin} has rows on both sides of a split, so the "
                "classifier was tested on a group that it had seen.",
                "Split by group and predict again. If the rows are independent, leave out --group "
                "and any column named group.",
            )


def describe(partition: Partition) -> str:
    if partition.scheme == "single":
        return "All rows are taken as one test set (--fold, --repeat)."
    if partition.scheme == "resampled":
        return f"The rows are taken as {partition.description}, of unknown training size."
    return f"The splits are taken as {partition.description}, each trained on all other rows."
