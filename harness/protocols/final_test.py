"""Setting rows aside for a final test, before the study sees any."""

import numpy as np

from harness.arrays import Ints
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.options import Options
from harness.partition import Partition, Split
from harness.protocols.catalogue import get_time
from harness.protocols.units import SamplingUnits

FINAL_TEST = "final_test"


def draw_final_test(dataset: Dataset, options: Options) -> Partition | None:
    """Return the one split that tests the rows set aside, and trains on the study's rows."""
    size, problem = options.final_test.size, dataset.problem
    if dataset.is_final is not None:
        test, description = np.flatnonzero(dataset.is_final), "the rows of a separate file"
    elif size is None:
        return None
    elif dataset.time is not None or options.protocol.name == "forward":
        test, description = _take_latest(dataset, size), "the latest rows"
    else:
        units = SamplingUnits.of_problem(problem)
        if np.ceil(size * len(units)) > len(units) - 2:
            raise _make_size_error(size)
        # Another seed than the protocol's keeps its splits independent of this one.
        (test,) = units.draw_holdouts(size, 1, True, options.seed ^ 0x5F5F5F5F)
        description = f"a stratified random choice of {units.noun}"
    split = Split(repeat=0, fold=0, test=test, train_size=len(problem) - len(test))
    return Partition(
        problem=problem,
        protocol=FINAL_TEST,
        description=description,
        scheme="single",
        splits=(split,),
    )


def _take_latest(dataset: Dataset, size: float) -> Ints:
    """Rows of the same time stay together. A group goes by the time of its first row."""
    units, time = dataset.problem.units, np.unique(get_time(dataset), return_inverse=True)[1]
    start = np.full(units.max() + 1, len(time))
    np.minimum.at(start, units, time)
    is_late = start[units] >= np.quantile(start[units], 1 - size, method="higher")
    if is_late.all():
        raise _make_size_error(size)
    return np.flatnonzero(is_late)


def _make_size_error(size: float) -> HarnessError:
    return HarnessError(
        f"final_test.size={size:g} leaves too few rows for the study.", "Set a smaller share."
    )
