"""Working out the splits behind a table of predictions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from harness.arrays import Array, Ints
from harness.data.cells import quote
from harness.data.prediction_files.alignment import format_value, rank_keys
from harness.data.prediction_files.rows import ClassifierRows, in_any_column
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.partition import IMPORTED, Partition, Scheme, Split
from harness.problem import Problem
from harness.text import format_count


def find_problem(classifier: ClassifierRows, classes: Sequence[str]) -> tuple[Problem, Ints]:
    """Return the distinct rows, and the position among them of each prediction."""
    tested, ids = rank_keys(classifier.keys["row"])

    def per_row(values: Array, what: str) -> Array:
        once = np.empty((len(ids), *values.shape[1:]), values.dtype)
        once[tested] = values
        if len(ids) < len(tested):
            differing = in_any_column(once[tested] != values)
            if differing.any():
                at, names = differing.argmax(), classes if what == "truth" else None
                one, other = format_value(values[at], names), format_value(once[tested[at]], names)
                raise HarnessError(
                    f"the {what} of row {classifier.keys['row'][at]} in {classifier.origin} "
                    f"is both {one} and {other}.",
                    "--row must name ids that hold across all folds and repeats.",
                )
        return once

    groups = classifier.keys.get("group")
    # An id that was only guessed at gives the rows' order, but not their numbers in a data file.
    are_row_numbers = ids.dtype.kind == "i" and classifier.id_column not in classifier.table.unused
    problem = Problem(
        y_true=per_row(classifier.y_true, "truth"),
        classes=tuple(classes),
        row_numbers=ids if are_row_numbers else np.arange(len(ids)),
        groups=None if groups is None else per_row(groups, "group").astype(str).astype(object),
    )
    return problem, tested


def find_partition(classifier: ClassifierRows, problem: Problem, tested: Ints) -> Partition:
    """Divide predictions that are sorted by repeat, fold and row into splits."""
    new_repeat, new_fold = (_mark_changes(classifier, purpose) for purpose in ("repeat", "fold"))
    starts = np.flatnonzero(new_repeat | new_fold)
    tests = [tested[start:end] for start, end in pairwise([*starts.tolist(), len(tested)])]
    repeats = new_repeat[starts].cumsum() - 1
    n_repeats = int(repeats[-1]) + 1

    scheme: Scheme
    if len(tests) == 1:
        scheme, description = "single", "one test set"
    elif n_repeats == len(tests) or (n_repeats == 1 and len(tested) > len(problem)):
        scheme, description = "resampled", f"{len(tests)} overlapping test sets"
        repeats = np.arange(len(tests))
    elif n_repeats == 1 and len(tests) == problem.units.max() + 1:
        scheme, description = "loo", f"leave-one-{'' if problem.groups is None else 'group-'}out"
    else:
        scheme, description = "folds", f"{len(tests) / n_repeats:.3g}-fold"
        if n_repeats > 1:
            description += f" x {n_repeats}"
        _check_coverage(classifier, tested, np.flatnonzero(new_repeat), len(problem))
    if problem.groups is not None:
        _check_groups(problem, tests, classifier.origin)

    folds = np.arange(len(tests)) - np.searchsorted(repeats, repeats)
    # Only cross-validation shows what was trained on. A size of 0 means that it is unknown.
    known = scheme in ("folds", "loo")
    splits = tuple(
        Split(
            repeat=repeat, fold=fold, test=test, train_size=len(problem) - len(test) if known else 0
        )
        for repeat, fold, test in zip(repeats.tolist(), folds.tolist(), tests, strict=True)
    )
    return Partition(
        problem=problem, protocol=IMPORTED, description=description, scheme=scheme, splits=splits
    )


def _mark_changes(classifier: ClassifierRows, purpose: str) -> Array:
    """Tell for each prediction whether it starts a new repeat or fold."""
    changes = np.zeros(len(classifier), bool)
    changes[0] = True
    if (values := classifier.keys.get(purpose)) is not None:
        changes[1:] = values[1:] != values[:-1]
    return changes


def _check_coverage(classifier: ClassifierRows, tested: Ints, starts: Ints, n_rows: int) -> None:
    """Refuse a repeat whose folds do not test every row exactly once."""
    for start, end in pairwise([*starts.tolist(), len(tested)]):
        times = np.bincount(tested[start:end], minlength=n_rows)
        if (times != 1).any():
            position = (times != 1).argmax()
            row = classifier.keys["row"][(tested == position).argmax()]
            raise HarnessError(
                f"repeat {classifier.keys['repeat'][start]} of {classifier.origin} tests row {row} "
                f"{format_count(int(times[position]), 'time')}.",
                "The folds of each repeat must test every row once. Check --row, --fold and "
                "--repeat, or give each test set a repeat of its own.",
            )


def _check_groups(problem: Problem, tests: list[Ints], origin: str) -> None:
    assert problem.groups is not None
    sizes = np.bincount(problem.units)
    for test in tests:
        units, first, counts = np.unique(problem.units[test], return_index=True, return_counts=True)
        if (divided := counts < sizes[units]).any():
            group = problem.groups[test[first[divided.argmax()]]]
            raise HarnessError(
                f"group {quote(group)} of {origin} has rows on both sides of a split, so the "
                "classifier was tested on a group that it had seen.",
                "Split by group and predict again. If the rows are independent, leave out --group "
                "and any column named group.",
            )


def describe_partition(partition: Partition) -> str:
    """Say how the splits were understood, as a notice."""
    if partition.scheme == "single":
        sentence = "All rows are taken as one test set (--fold, --repeat)."
    elif partition.scheme == "seeds":
        sentence = "All rows are taken as one test set, on which every run was tested (--seed)."
    elif partition.scheme == "resampled":
        sentence = f"The rows are taken as {partition.description}, of unknown training size."
    else:
        sentence = (
            f"The splits are taken as {partition.description}, each trained on all other rows."
        )
    return RoutineNotice(sentence)  # The leaderboard's heading names the splits.
