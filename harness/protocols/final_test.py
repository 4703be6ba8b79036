"""Setting rows aside for a final test, before the study sees any."""

from typing import Any

import numpy as np

from harness.arrays import Array, Ints
from harness.data.cells import quote
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.options import Options
from harness.partition import Partition, Split
from harness.problem import Problem
from harness.protocols.catalogue import get_time
from harness.protocols.splitters import run_splitter
from harness.protocols.units import SamplingUnits
from harness.text import format_count

FINAL_TEST = "final_test"
MIN_ROWS = 10
"""The fewest rows that `final_test.size` may set aside."""


def draw_final_test(dataset: Dataset, options: Options, splitter: Any = None) -> Partition | None:
    """Return the one split that tests the rows set aside, and trains on the study's rows.

    A scikit-learn `splitter` takes the place of `options.protocol`.
    """
    size, problem = options.final_test.size, dataset.problem
    if dataset.is_final is not None:
        test, description = np.flatnonzero(dataset.is_final), "the rows of a separate file"
        _require_two_classes(problem, dataset.is_final)
        if not len(_drop_weightless(problem, test)):
            raise HarnessError(
                "every row of final_test.path has a weight of 0.", "Check that file."
            )
    elif size is None:
        return None
    else:
        if _is_in_time_order(dataset, options, splitter):
            test, description = _take_latest(dataset, size), "the latest rows"
        else:
            units = SamplingUnits.of_problem(problem)
            if np.ceil(size * len(units)) > len(units) - 2:
                raise _make_size_error(size, "too few rows")
            # Another seed than the protocol's keeps its splits independent of this one.
            (test,) = units.draw_holdouts(size, 1, True, options.seed ^ 0x5F5F5F5F)
            description = f"a stratified random choice of {units.noun}"
        _require_enough_rows(dataset, test, options)
    split = Split(repeat=0, fold=0, test=test, train_size=len(problem) - len(test))
    return Partition(
        problem=problem,
        protocol=FINAL_TEST,
        description=description,
        scheme="single",
        splits=(split,),
    )


def _is_in_time_order(dataset: Dataset, options: Options, splitter: Any) -> bool:
    if dataset.time is not None or options.protocol.name == "forward":
        return True
    return splitter is not None and run_splitter(dataset, splitter, 0).scheme == "forward"


def _take_latest(dataset: Dataset, size: float) -> Ints:
    """Rows of the same time stay together. A group goes by the time of its first row."""
    units, time = dataset.problem.units, np.unique(get_time(dataset), return_inverse=True)[1]
    start = np.full(units.max() + 1, len(time))
    np.minimum.at(start, units, time)
    is_late = start[units] >= np.quantile(start[units], 1 - size, method="higher")
    if is_late.all():
        raise _make_size_error(size, "no earlier rows")
    return np.flatnonzero(is_late)


def _require_enough_rows(dataset: Dataset, test: Ints, options: Options) -> None:
    """Refuse a share that leaves the final test or the study nothing to measure."""
    problem, size = dataset.problem, options.final_test.size or 0
    study, lack = np.delete(np.arange(len(problem)), test), ""
    study, test = _drop_weightless(problem, study), _drop_weightless(problem, test)
    if len(test) < MIN_ROWS:
        lack = f"{format_count(len(test), 'row')}, and a final test needs {MIN_ROWS}"
    elif len(np.unique(problem.units[test])) < 2:
        lack = "one group, which gives no interval"
    elif _has_one_class(problem, test):
        lack = "rows of one class"
    if lack:
        raise HarnessError(f"final_test.size={size:g} sets aside only {lack}.", "Raise the share.")
    if _has_one_class(problem, study):
        raise _make_size_error(size, "only one class")
    is_given = options.protocol.name == "given"
    if is_given and dataset.folds is not None and (dataset.folds[study] < 0).all():
        raise _make_size_error(size, "none of the given test rows")


def _require_two_classes(problem: Problem, is_final: Array) -> None:
    in_study = np.unique(problem.y_true[~is_final])
    if not problem.multilabel and len(in_study) < 2:
        raise HarnessError(
            f"the study has only the class {quote(problem.classes[in_study[0]])}.",
            "It needs two without the rows of final_test.path.",
        )


def _drop_weightless(problem: Problem, rows: Ints) -> Ints:
    return rows if problem.sample_weight is None else rows[problem.sample_weight[rows] > 0]


def _has_one_class(problem: Problem, rows: Ints) -> bool:
    return not problem.multilabel and int(np.count_nonzero(problem.count_classes(rows))) < 2


def _make_size_error(size: float, left: str) -> HarnessError:
    return HarnessError(
        f"final_test.size={size:g} leaves {left} for the study.", "Lower the share."
    )
