"""The registry of metrics whose names end in a number, such as `recall_at_fpr_0.05`."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from harness.errors import HarnessError
from harness.metrics import confusion, operating_points, rowwise
from harness.metrics.metric import Metric
from harness.problem import Problem

_NUMBERED = re.compile(r"(?P<family>[a-z_]+)_(?P<number>-?(\d+\.?\d*|\.\d+)(e-?\d+)?)")


@dataclass(frozen=True, kw_only=True)
class MetricFamily:
    """Metrics that differ only in one number.

    Attributes:
        example: The name of a typical member.
        make: Builds a member, given its name, its number and the positive class.
        allows: Whether a number is valid, and `wanted` says which are.
        make_average: Builds a member for a problem without a positive class, if the family has any.
    """

    example: str
    make: Callable[[str, float, int], Metric]
    allows: Callable[[float], bool] = lambda number: 0 < number <= 1
    wanted: str = "a share above 0 and up to 1"
    make_average: Callable[[str, float], Metric] | None = None

    @property
    def name(self) -> str:
        return self.example.rpartition("_")[0]

    def build(self, name: str, problem: Problem) -> Metric:
        """Build the member of this name, or refuse a number or a problem that does not suit."""
        number = read_number(name)
        if not self.allows(number):
            raise HarnessError(
                f'the metric "{name}" cannot end in {number:g}.',
                f"End it in {self.wanted}, as in {self.example}.",
            )
        if problem.positive is not None:
            return self.make(name, number, problem.positive)
        if self.make_average is None:
            raise make_two_classes_error(name)
        return self.make_average(name, number)


def read_number(name: str) -> float:
    """Return the number at the end of a member's name."""
    return float(name.rpartition("_")[2])


def find_family(name: str) -> MetricFamily | None:
    """Return the family that a metric's name belongs to, if any."""
    found = _NUMBERED.fullmatch(name)
    return next((one for one in FAMILIES if found and one.name == found["family"]), None)


def make_two_classes_error(name: str) -> HarnessError:
    """Build the error for a metric that needs a positive class, on data without one."""
    return HarnessError(f'the metric "{name}" needs one target with two classes.', "Leave it out.")


NET_BENEFIT = MetricFamily(
    example="net_benefit_0.2",
    make=rowwise.net_benefit,
    allows=lambda number: 0 < number < 1,
    wanted="a probability above 0 and below 1",
)
FAMILIES = (
    MetricFamily(example="recall_at_fpr_0.05", make=operating_points.recall_at_fpr),
    MetricFamily(example="specificity_at_recall_0.9", make=operating_points.specificity_at_recall),
    MetricFamily(example="precision_at_recall_0.9", make=operating_points.precision_at_recall),
    MetricFamily(example="precision_at_top_0.1", make=operating_points.precision_at_top),
    MetricFamily(example="partial_auc_0.1", make=operating_points.partial_auc),
    NET_BENEFIT,
    MetricFamily(
        example="fbeta_2",
        make=confusion.fbeta,
        allows=lambda number: 0 < number < 1000,
        wanted="a number above 0 and below 1000",
        make_average=lambda name, beta: confusion.fbeta(name, beta, None),
    ),
)
