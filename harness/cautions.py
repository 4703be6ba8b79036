"""Reasons to doubt a result. Every code has a row in docs/cautions.md."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    # The data
    "leak",
    "hidden_groups",
    "duplicates",
    "imbalance",
    "small_class",
    "merged_labels",
    "missing_target",
    # The fits
    "failed_fits",
    "failed_job",
    "estimator_warning",
    "costs_ignored",
    # The estimates
    "no_better_than_majority",
    "reversed_scores",
    "rough_interval",
    # The comparisons
    "fragile",
    "paired_t",
    "no_verdict",
    "selection",
    "unpaired",
    "few_datasets",
]


@dataclass(frozen=True)
class Caution:
    """A stable code, and a sentence that says what is wrong and what to do."""

    code: Code
    message: str
