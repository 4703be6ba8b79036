"""Reasons to doubt a result. Every code has a row in docs/cautions.md."""

from dataclasses import dataclass

CODES = (
    "ambiguous_column",
    "ambiguous_row",
    "assumed_target",
    "cells_made_missing",
    "changed_input",
    "costs_ignored",
    "duplicates",
    "estimator_warning",
    "failed_fits",
    "failed_job",
    "few_datasets",
    "final_test_worse",
    "fragile",
    "guessed_scores",
    "guessed_truth",
    "hidden_groups",
    "id_column",
    "ignored_argument",
    "imbalance",
    "invalid_answers",
    "labelled_codes",
    "leak",
    "merged_labels",
    "missing_rows",
    "missing_target",
    "no_better_than_majority",
    "no_cheaper_than_constant",
    "no_verdict",
    "other_design",
    "paired_t",
    "pooled_splits",
    "reversed_scores",
    "rough_interval",
    "score_table",
    "selection",
    "small_class",
    "subgroup",
    "test_overlap",
    "training_rows",
    "unmet_constraint",
    "unpaired",
    "unseen_class",
    "unused_weights",
)
"""Every code, so that `compare.fail_on` can refuse one that would never be raised."""


@dataclass(frozen=True)
class Caution:
    """A stable code, and a message that says what is wrong and what to do.

    Cautions about the data and the fits are raised where those are handled, and are kept with the
    benchmark. Those about estimates and comparisons come from `analysis.checks`.
    """

    code: str
    message: str
