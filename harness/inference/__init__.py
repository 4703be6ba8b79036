"""Intervals, paired tests and ranks. The names in `__all__` are public."""

from harness.inference.distributions import critical_t
from harness.inference.interval_formulas import Interval, t_interval, wilson
from harness.inference.paired_formulas import (
    PairedTest,
    Posterior,
    bayes,
    corrected_t,
    five_by_two_f,
    five_by_two_t,
    holm,
    mcnemar,
    paired_t,
    record_test,
)
from harness.inference.point632 import b632, b632plus, distinct_share
from harness.inference.ranks import Friedman, friedman, wilcoxon
from harness.inference.variance import RecordVariance, record_interval, record_variance

__all__ = [
    "Friedman",
    "Interval",
    "PairedTest",
    "Posterior",
    "RecordVariance",
    "b632",
    "b632plus",
    "bayes",
    "corrected_t",
    "critical_t",
    "distinct_share",
    "five_by_two_f",
    "five_by_two_t",
    "friedman",
    "holm",
    "mcnemar",
    "paired_t",
    "record_interval",
    "record_test",
    "record_variance",
    "t_interval",
    "wilcoxon",
    "wilson",
]
