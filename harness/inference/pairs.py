"""Two classifiers' scores on the same splits, and the tests that can be run on them."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from harness.arrays import Floats
from harness.errors import HarnessError
from harness.inference import paired
from harness.inference.estimates import can_bootstrap
from harness.inference.paired import PairedTest, Side, studentized
from harness.inference.scored import Scored, spread
from harness.metrics.metric import defined_mean
from harness.metrics.rowwise import correct
from harness.partition import Partition

SPLIT_TESTS = ("paired_t", "corrected_t", "bayes", "five_by_two_t", "five_by_two_f")
ONE_SET_TESTS = ("mcnemar", "delong", "bootstrap")


class Pair(Protocol):
    """What a verdict needs from the evidence about a and b."""

    @property
    def gap(self) -> float:
        """The estimate of a less that of b."""

    @property
    def identical(self) -> bool: ...

    @property
    def splits(self) -> "SplitPair": ...

    def test(self, name: str, level: float, side: Side) -> PairedTest:
        """Run the named test, or the one that `auto` picks. Its p is NaN if it is not valid."""


@dataclass(frozen=True, eq=False)
class SplitPair:
    """Scores by split alone. A split on which either is undefined is left out."""

    a: Floats
    b: Floats
    test_to_train: float

    @property
    def splits(self) -> "SplitPair":
        return self

    @property
    def gap(self) -> float:
        return float(defined_mean(self.a) - defined_mean(self.b))

    @property
    def identical(self) -> bool:
        return bool(np.array_equal(self.a, self.b, equal_nan=True))

    @property
    def lopsided(self) -> bool:
        """Whether some split has a score for only one of the two."""
        return bool((np.isnan(self.a) != np.isnan(self.b)).any())

    @property
    def defined(self) -> tuple[Floats, Floats]:
        both = ~np.isnan(self.a - self.b)
        return self.a[both], self.b[both]

    def test(self, name: str, level: float, side: Side) -> PairedTest:
        name = "corrected_t" if name == "auto" else name
        a, b = self.defined
        if len(a) < (10 if name.startswith("five_by_two") else 2):
            return PairedTest(name=name, note=f"both scores are defined on only {len(a)} splits")
        if name == "paired_t":
            test = paired.paired_t(a, b, level=level, alternative=side)
        elif name == "five_by_two_t":
            test = paired.five_by_two_t(a, b, level=level, alternative=side)
        elif name == "five_by_two_f":
            test = paired.five_by_two_f(a, b, level=level)
        elif name in SPLIT_TESTS and not math.isnan(ratio := self.test_to_train):
            test = paired.corrected_t(a, b, test_to_train=ratio, level=level, alternative=side)
        else:
            return PairedTest(name=name, note="it needs predictions and training set sizes")
        left_out = len(self.a) - len(a)
        notes = [test.note, f"{left_out} undefined splits are left out" if left_out else ""]
        return replace(test, name=name, note="; ".join(filter(None, notes)))


@dataclass(frozen=True, eq=False)
class RecordPair:
    """Predictions row by row, which every test can use."""

    a: Scored
    b: Scored

    def __post_init__(self) -> None:
        theirs = self.b.sample.predictions.partition
        if self.partition is not theirs and self.partition.fingerprint != theirs.fingerprint:
            raise HarnessError(
                "these predictions were made on different splits, so they cannot be paired.",
                "Run both on the same rows, protocol and seed.",
            )

    @property
    def partition(self) -> Partition:
        return self.a.sample.predictions.partition

    @property
    def splits(self) -> SplitPair:
        return SplitPair(self.a.splits, self.b.splits, self.partition.test_to_train)

    @property
    def gap(self) -> float:
        return self.a.value - self.b.value

    @property
    def identical(self) -> bool:
        a, b = self.a.sample.outcome, self.b.sample.outcome
        if self.a.metric.needs == "decisions":
            return bool(np.array_equal(a.require_y_pred(), b.require_y_pred()))
        return bool(np.array_equal(a.require_y_score(), b.require_y_score()))

    def test(self, name: str, level: float, side: Side) -> PairedTest:
        if name == "auto" or not suits(name, self.a.metric.name):
            return self._automatic(level, side)
        if name in SPLIT_TESTS:
            return self.splits.test(name, level, side)
        if name == "mcnemar":
            return self._mcnemar(level, side)
        layout = self.a.sample.layout
        if layout.units < 2:
            return PairedTest(name=name, note="one record or group was tested")
        floor = max(self.a.step, self.b.step) ** 2
        if name == "delong":
            assert self.a.influence is not None
            influence = self.a.influence - self.b.influence
            variance = float(influence.var()) / len(influence) if np.ptp(influence) > 1e-12 else 0
        elif name == "bootstrap":
            variance = spread(self.a.replicates - self.b.replicates) + floor
        else:
            variance = self.a.variance(less=self.b) + floor
        df = layout.df if name in ("record", "bootstrap") else math.inf
        return studentized(name, self.gap, math.sqrt(variance), df, level, side)

    def _automatic(self, level: float, side: Side) -> PairedTest:
        partition, layout = self.partition, self.a.sample.layout
        if layout.grouped or partition.scheme == "forward":
            name = "record"
        elif partition.scheme == "loo":
            note = "leave-one-out has no test that holds its error rate"
            return PairedTest(name="none", difference=self.gap, note=note)
        elif partition.scheme == "single":
            name = next(test for test in ONE_SET_TESTS if suits(test, self.a.metric.name))
            name = "record" if name == "bootstrap" and not can_bootstrap(self.a) else name
        elif self.a.metric.pooled and self.splits.lopsided:
            # Leaving those splits out would leave out just where one of the two collapses.
            note = "on some splits the metric is undefined for only one of the two"
            return replace(self.test("record", level, side), note=note)
        else:
            name = "corrected_t"
        test = self.test(name, level, side)
        if math.isnan(test.statistic) and name != "record" and not self.identical:
            note = f"{name} is undefined here"
            return replace(self.test("record", level, side), note=note)
        return test

    def _mcnemar(self, level: float, side: Side) -> PairedTest:
        a, b = correct(self.a.sample.outcome), correct(self.b.sample.outcome)
        if not self.a.metric.greater_is_better:
            a, b = ~a, ~b
        only_a, only_b = int(np.sum(a & ~b)), int(np.sum(b & ~a))
        return paired.mcnemar(only_a, only_b, len(a), level=level, alternative=side)


def suits(test: str, metric: str) -> bool:
    """Say whether a test is defined for a metric."""
    if test == "mcnemar":
        return metric in ("accuracy", "error_rate")
    return test != "delong" or metric in ("roc_auc", "roc_auc_macro", "roc_auc_weighted")
