"""What interval methods and paired tests declare about themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from harness.benchmark import ClassifierResult
from harness.inference.interval_formulas import Interval
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, Posterior, Side
from harness.options import Options
from harness.partition import Partition


class NotApplicableError(Exception):
    """Raised by an interval or a test that finds that it cannot be computed for these scores.

    The automatic method is used instead, and the message becomes part of the note.
    """


@dataclass(frozen=True, kw_only=True)
class Method:
    """A statistical method that a config can name.

    Attributes:
        name: Its name in the config and in the tables.
        description: What the report's Methods paragraph calls it.
        needs_predictions: False if the score on each split is enough, as in a table of folds.
        unmet_need: Given the partition, says what the method needs and does not find there. The
            study is then refused before any fit. It returns None if nothing is missing.
        auxiliary_partitions: By name, a function that is given the main partition and draws a
            further one that the method needs fits on. A study fits it, and the method finds the
            predictions under that name in `scores.result.auxiliary`. Where they are missing or a
            fit failed, as with predictions made elsewhere, the automatic method is used instead.
            The names `train` and `refit` are taken. A fit's seed follows its repeat and fold.
    """

    name: str
    description: str
    needs_predictions: bool = True
    unmet_need: Callable[[Partition], str | None] = lambda partition: None
    auxiliary_partitions: Mapping[str, Callable[[Partition, Options], Partition]] = field(
        default_factory=dict
    )

    def has_its_fits(self, result: ClassifierResult) -> bool:
        """Whether a classifier has complete predictions on every partition that is asked for."""
        failed = {failure.auxiliary for failure in result.failures}
        return all(
            name in result.auxiliary and name not in failed for name in self.auxiliary_partitions
        )


@dataclass(frozen=True, kw_only=True)
class IntervalMethod(Method):
    """A way to put a confidence interval around one classifier's score.

    Attributes:
        compute: Returns the bounds at a confidence level. They are clipped to the metric's range
            afterwards. It is called for every metric and class whose estimate is defined.
        applies: Whether it exists for these scores. If it does not, or if its interval has no
            width, the automatic method is used and the estimate's note says so.
        selectable: Whether `interval=` accepts its name. Otherwise only `auto` picks it.
        note: What a reader must know about each of its intervals, if anything.
    """

    compute: Callable[[MetricScores, float], Interval]
    applies: Callable[[MetricScores], bool] = lambda scores: True
    selectable: bool = True
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class PairedTestMethod(Method):
    """A way to test the difference between two classifiers' scores.

    Attributes:
        run: Tests a - b, given the interval's level and the side. It is only called where both
            estimates are defined. If it is not valid for the pair, p is NaN and `note` says why.
        metrics: The only metrics that it is defined for, if it is not for all. The others get the
            automatic test.
        may_be_fragile: Whether its wins are checked against the `record` test.
        direction: The field of its test whose sign is the side that the p-value favours.
        posterior: Returns Bayesian probabilities that a is better, within a margin, or worse.
            It returns None where they cannot be computed.
    """

    run: Callable[[Pair, float, Side], PairedTest]
    metrics: tuple[str, ...] | None = None
    may_be_fragile: bool = False
    direction: Literal["difference", "statistic"] = "difference"
    posterior: Callable[[Pair, float], Posterior | None] | None = None

    def suits(self, metric: str) -> bool:
        """Say whether the test is defined for a metric."""
        return self.metrics is None or metric in self.metrics


def needs_several_splits(partition: Partition) -> str | None:
    """The `unmet_need` of a method that measures the spread between splits."""
    return "several splits" if len(partition.splits) < 2 else None
