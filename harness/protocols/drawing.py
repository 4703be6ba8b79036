"""From a data set and a protocol to a checked partition."""

from dataclasses import asdict
from typing import Any

import numpy as np

from harness.arrays import Ints
from harness.data.dataset import Dataset
from harness.errors import HarnessError, unknown
from harness.options import Options, ProtocolOptions
from harness.partition import Partition, Split
from harness.problem import Problem
from harness.protocols.ordered import forward_blocks
from harness.protocols.recipes import RECIPES
from harness.protocols.splitters import from_splitter
from harness.protocols.units import Units


def draw(dataset: Dataset, options: Options, splitter: Any = None) -> Partition:
    """Draw the splits of `options.protocol`, or of a scikit-learn splitter."""
    name = options.protocol.name
    if splitter is not None:
        name, drawn = type(splitter).__name__, from_splitter(dataset, splitter, options.seed)
    else:
        settings = settings_of(options.protocol)
        units = int(dataset.problem.units.max()) + 1
        count = units if name == "loo" else settings.get("folds", 1) * settings.get("repeats", 1)
        check_fits(count, options)
        drawn = RECIPES[name].draw(dataset, options.seed, **settings)
    for split in drawn.splits:
        _check_split(split, dataset.problem)
    by_group = dataset.problem.groups is not None and drawn.scheme != "loo"
    return Partition(
        problem=dataset.problem,
        protocol=name,
        description=drawn.description + " by group" * by_group,
        scheme=drawn.scheme,
        splits=tuple(drawn.splits),
    )


def settings_of(protocol: ProtocolOptions) -> dict[str, Any]:
    """Return the keys that the protocol uses, with its defaults filled in."""
    if protocol.name not in RECIPES:
        raise unknown("protocol", protocol.name, RECIPES)
    given = {key: value for key, value in asdict(protocol).items() if value is not None}
    return {
        key: given.get(key, default) for key, default in RECIPES[protocol.name].settings.items()
    }


def check_fits(count: int, options: Options) -> None:
    if count > options.limits.fits:
        raise HarnessError(
            f"this study needs at least {count:,} fits, and the limit is {options.limits.fits:,}.",
            "Use fewer splits or tuning candidates, or raise limits.fits.",
        )


def notices(dataset: Dataset, partition: Partition, protocol: ProtocolOptions) -> list[str]:
    """Say what was given but has no effect under this protocol, and what it assumes."""
    name, said = partition.protocol, []
    if name in RECIPES:
        used = {"name", *RECIPES[name].settings}
        idle = [
            key for key, value in asdict(protocol).items() if value is not None and key not in used
        ]
        said += [f"protocol={name} does not use protocol.{key}" for key in idle]
    if dataset.folds is not None and name != "given":
        said.append(f"{name} splits all rows anew; protocol=given keeps your test file or folds")
    if dataset.time is not None and partition.scheme != "forward":
        said.append(f"{name} ignores time order; protocol=forward keeps it")
    if name == "forward" and dataset.time is None:
        said.append("the rows are taken to be in time order (dataset.time names a column)")
    if name == "forward" and dataset.problem.groups is not None:
        said.append("earlier rows of a group are not trained on while that group is tested")
    return said


def _check_split(split: Split, problem: Problem) -> None:
    where = f"repeat {split.repeat}, fold {split.fold}"
    if not len(split.test) or not split.train_size:
        raise HarnessError(f"{where} has nothing to train or test on.", "Give at least two folds.")
    if split.train is None and problem.groups is None:
        return
    shared = split.test[
        np.isin(problem.units[split.test], problem.units[split.train_rows(len(problem))])
    ]
    if len(shared):
        record = shared[0]
        what = (
            f"row {problem.row_numbers[record]}"
            if problem.groups is None
            else f'group "{problem.groups[record]}"'
        )
        raise HarnessError(
            f"{what} is both trained and tested on in {where}.",
            "Mend the splits, or let a protocol such as kfold draw them.",
        )


def inner_splits(
    dataset: Dataset, train: Ints, folds: int, seed: int, in_time: bool
) -> list[tuple[Ints, Ints]]:
    """Split a training set for tuning. A group, or a bootstrap's copies of a row, stay together."""
    problem = dataset.problem
    if in_time:
        time = problem.row_numbers if dataset.time is None else dataset.time
        blocks = forward_blocks(time[train], problem.units[train], folds)
        return [(train[earlier], train[block]) for earlier, block in blocks]
    units = Units.of(problem.y_true[train], problem.units[train], "training rows or groups")
    tests = units.folds(max(2, min(folds, len(units))), 1, True, seed)
    return [(np.delete(train, test), train[test]) for test in tests]
