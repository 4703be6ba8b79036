"""What the published methods share: an estimate and its standard error give interval and test."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from harness.arrays import Floats
from harness.benchmark import ClassifierResult
from harness.inference.distributions import critical_value
from harness.inference.interval_formulas import Interval, excludes
from harness.inference.method import IntervalMethod, NotApplicableError, PairedTestMethod
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, Side, studentized_test
from harness.metrics.metric import Metric
from harness.options import Options
from harness.partition import IMPORTED, Partition
from harness.predictions import Predictions

_ROUNDING = 1e-12


class Centred(NamedTuple):
    """The centre of an interval, and its standard error."""

    centre: float
    standard_error: float


@dataclass(frozen=True, kw_only=True)
class OwnSplits:
    """The splits that a method draws for itself, and the estimate that it makes from them.

    The predictions on them and the estimate's column in estimates.csv have the method's name.

    Attributes:
        draw: Draws them, given the study's partition.
        prepare_estimate: Given a classifier's predictions on them, returns a function that
            computes the method's estimate of any metric.
        estimate_name: What notes call that estimate.
    """

    draw: Callable[[Partition, Options], Partition]
    prepare_estimate: Callable[[Predictions], Callable[[Metric], float]]
    estimate_name: str


@dataclass(frozen=True, kw_only=True)
class WaldMethod:
    """A method whose interval extends a number of standard errors to either side of its estimate.

    Attributes:
        name, description, unmet_need: As in `Method`.
        measure: Returns the scores of one classifier that the method works on. Those of a
            difference between two classifiers are the differences of theirs.
        summarise: Turns such scores into the estimate and its standard error. Its second argument
            tells it the splits that they come from.
        own_splits: None if the method needs no fits beyond the protocol's.
    """

    name: str
    description: str
    unmet_need: Callable[[Partition], str | None]
    measure: Callable[[MetricScores], Floats]
    summarise: Callable[[Floats, MetricScores], Centred]
    own_splits: OwnSplits | None = None
    _measured: WeakKeyDictionary[MetricScores, Floats] = field(default_factory=WeakKeyDictionary)

    def as_interval(self) -> IntervalMethod:
        """Return its entry in the registry of intervals."""
        note = ""
        if self.own_splits:
            note = (
                f"the interval is centred on {self.own_splits.estimate_name} "
                f"({self.name} in estimates.csv)"
            )
        return IntervalMethod(compute=self._compute_interval, note=note, **self._declare())

    def as_test(self) -> PairedTestMethod:
        """Return its entry in the registry of paired tests."""
        return PairedTestMethod(run=self._run_test, **self._declare())

    def own_estimates(
        self, result: ClassifierResult, metrics: Sequence[Metric]
    ) -> dict[str, float]:
        """Return the centre of each metric's interval, where the method's own fits give one."""
        if not metrics or self.own_splits is None or not self.as_interval().has_its_fits(result):
            return {}
        predictions, estimates = result.auxiliary[self.name], {}
        with suppress(NotApplicableError):
            estimate = self.own_splits.prepare_estimate(predictions)
            for metric in metrics:
                if metric.has_function and not metric.missing_input(predictions):
                    estimates[metric.name] = float(np.clip(estimate(metric), *metric.bounds))
        return estimates

    def _declare(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "unmet_need": self.unmet_need,
            "auxiliary_partitions": {self.name: self.own_splits.draw} if self.own_splits else {},
        }

    def _measure_once(self, scores: MetricScores) -> Floats:
        """Measure a classifier once for its interval and for all the pairs that it is in."""
        if scores not in self._measured:
            if self.own_splits:
                _require_scorable(scores.metric, scores.result.auxiliary[self.name])
            self._measured[scores] = self.measure(scores)
        return self._measured[scores]

    def _compute_interval(self, scores: MetricScores, level: float) -> Interval:
        centre, error = self.summarise(self._measure_once(scores), scores)
        half_width = critical_value(level, scores.design.df) * error
        low, high = np.clip([centre - half_width, centre + half_width], *scores.metric.bounds)
        if not high - low > _ROUNDING:
            raise NotApplicableError("it would have no width")
        return Interval(float(low), float(high))

    def _run_test(self, pair: Pair, level: float, side: Side) -> PairedTest:
        if pair.design.n_units < 2:
            raise NotApplicableError("one record or group was tested")
        if self.own_splits and not self._shares_splits(pair):
            raise NotApplicableError("its fits of the two were made on different splits")
        differences = self._measure_once(pair.a) - self._measure_once(pair.b)
        difference, error = self.summarise(differences, pair.a)
        if error < _ROUNDING:
            if abs(difference) >= _ROUNDING:
                raise NotApplicableError("its standard error would be 0")
            error = 0.0
        test = studentized_test(self.name, difference, error, pair.design.df, level, side)
        if self.own_splits is None:
            return test
        if excludes(test.low, test.high, 0.0) and difference * pair.difference <= 0:
            # A win would contradict the ranking, and "can't tell" would contradict the interval.
            note = f"the splits of {self.name} and of the protocol disagree on which is ahead"
            return replace(test, p=math.nan, note=note)
        note = f"the difference is that of {self.own_splits.estimate_name}"
        return replace(test, note="; ".join(filter(None, [test.note, note])))

    def _shares_splits(self, pair: Pair) -> bool:
        a, b = (scores.result.auxiliary[self.name].partition for scores in (pair.a, pair.b))
        return a is b or a.fingerprint == b.fingerprint


def _require_scorable(metric: Metric, predictions: Predictions) -> None:
    """Give way unless the metric can be computed from these auxiliary predictions."""
    if not metric.has_function:
        raise NotApplicableError("the metric's function cannot be imported")
    if missing := metric.missing_input(predictions):
        raise NotApplicableError(f"in some of its fits {missing}")


def count_grid(partition: Partition) -> tuple[int, int]:
    """Return the number of repeats and of splits in each, and give way if any split is lacking."""
    repeat, fold = partition.splits[-1].key
    if len(partition.splits) != (repeat + 1) * (fold + 1):
        raise NotApplicableError("some of its splits are missing")
    return repeat + 1, fold + 1


def needs_exchangeable_rows(partition: Partition) -> str | None:
    """The `unmet_need` of a method that takes the rows or groups to be in no particular order."""
    if partition.scheme == "forward":
        return "rows that may be split at random, not in time order"
    return None


def needs_new_random_splits(partition: Partition) -> str | None:
    """The `unmet_need` of a method that splits all rows anew and fits on its splits."""
    if partition.protocol == IMPORTED:
        return "fits of its own, which predictions made elsewhere do not allow"
    if partition.protocol in ("given", "PredefinedSplit"):
        return "to split all rows anew, which would ignore the given splits"
    if partition.scheme == "single":
        return "a protocol that scores the learner, such as repeated_kfold, not one fitted model"
    return needs_exchangeable_rows(partition)
