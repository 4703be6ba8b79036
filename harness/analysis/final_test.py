"""Whether a study's finding holds on the rows that were set aside."""

import math
from collections.abc import Iterator

from harness.cautions import Caution
from harness.results import Results
from harness.text import format_number

_FINDINGS = {"failed_fits", "subgroup", "unmet_constraint", "unseen_class"}
"""The cautions that say something new about the final test, even if the study raised them too."""
_STUDY_ONLY = {"no_better_than_majority", "no_cheaper_than_constant"}
"""Cautions that are left out for the final test, which is often too small to show a gain."""


def check_final_test(study: Results, confirmation: Results) -> Iterator[Caution]:
    """Yield a caution if the winner is shown to score worse, and the final test's own new ones."""
    first, final = study.leaderboards[0], confirmation.leaderboards[0]
    winner, metric = first.ranked[0], first.rank_by
    before, after = first.estimate(winner), final.estimate(winner)
    higher, lower = (before, after) if before.value > after.value else (after, before)
    # The two rest on different rows, so the distances to their nearer bounds add in squares.
    doubt = math.hypot(higher.value - higher.low, lower.high - lower.value)
    if higher.value - lower.value > doubt and first.is_worse(metric, after.value, before.value):
        yield Caution(
            "final_test_worse",
            f"The {metric} of {winner} is {format_number(after.value)} in the final test and "
            f"{format_number(before.value)} in the study, which is more than chance explains. "
            "Report the final test, and look for a leak in the study or for what sets the two sets "
            "of rows apart.",
        )
    left_out = ({caution.code for caution in study.cautions} - _FINDINGS) | _STUDY_ONLY
    for caution in confirmation.cautions:
        if caution.code not in left_out:
            yield Caution(caution.code, f"In the final test: {caution.message}")
