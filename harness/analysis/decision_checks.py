"""The checks on what a run was asked to decide by: its subgroups and its threshold's constraint."""

import math
from collections.abc import Iterator

from harness.analysis.metric_choice import CONSTRAINED_METRICS
from harness.analysis.verdict import join_names
from harness.results.leaderboard import Leaderboard
from harness.text import format_number, join_words, name_column


def find_worse_subgroups(leaderboard: Leaderboard) -> Iterator[str]:
    """Name the subgroups in which the leader or the gate's classifier is shown to do worse."""
    metric = leaderboard.rank_by
    for name in dict.fromkeys([*leaderboard.ranked[:1], *filter(None, [leaderboard.gated])]):
        if worse := [
            f'{name_column(one.column)} "{one.subgroup}" ({format_number(one.value)}, against '
            f"{format_number(one.value - one.gap)} on the other rows)"
            for one in leaderboard.subgroups
            if (one.classifier, one.metric) == (name, metric) and leaderboard.is_shown_worse(one)
        ]:
            yield (
                f"The {metric} of {name} is worse for {join_words(worse, most=4)}. Check whether "
                "that is acceptable, and whether those rows differ in their share of each class."
            )


def find_unmet_constraints(leaderboard: Leaderboard) -> Iterator[str]:
    """Say where no threshold met the constraint, or the chosen ones are shown to miss it."""
    unmet, missed, aim = [], [], ""
    for name in leaderboard.ranked:
        result = leaderboard.benchmark.classifiers[name]
        rule = result.predictions.rule
        if rule.limit is None or rule.criterion is None or result.info.is_dummy:
            continue
        aim, metric = rule.describe_constraint(), CONSTRAINED_METRICS[rule.criterion][0]
        if n_unmet := sum(fit.threshold == math.inf for fit in result.fits):
            unmet.append(f"{name} (in {n_unmet} of {len(result.fits)} fits)")
        elif metric in leaderboard.greater_is_better:
            found = leaderboard.estimate(name, metric)
            is_floor = rule.criterion in ("recall", "precision")
            if found.high < rule.limit if is_floor else found.low > rule.limit:
                missed.append(f"{name} ({metric} {format_number(found.value)})")
    if unmet:
        yield (
            f"No threshold {aim} finds any positive for {join_names(unmet)}, so those fits predict "
            "no row positive. Loosen the constraint, or use a classifier with finer scores."
        )
    if missed:
        yield (
            f"The threshold was chosen {aim}, and on the test rows that fails for "
            f"{join_names(missed)}. Set a stricter constraint than you need."
        )


def find_ignored_constraints(leaderboard: Leaderboard) -> Iterator[str]:
    """Name the classifiers without scores that stand beside others under a constraint."""
    results = leaderboard.benchmark.classifiers
    rules = {name: results[name].predictions.rule for name in leaderboard.ranked}
    free = [name for name, rule in rules.items() if rule.limit is None]
    if free and len(free) < len(rules):
        yield (
            f"No constraint was put on the decisions of {join_names(free)}, so they are not "
            "comparable with the others'. Only a classifier that gives scores has a threshold."
        )
