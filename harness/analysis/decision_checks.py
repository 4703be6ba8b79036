"""The checks on what a run was asked to decide by: its subgroups and its threshold's constraint."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.predictions import CONSTRAINED_METRICS, DecisionRule
from harness.results.leaderboard import Leaderboard
from harness.text import format_number, join_names, join_words, name_column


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


def _group_by_constraint(leaderboard: Leaderboard) -> dict[DecisionRule | None, list[str]]:
    """Return the complete classifiers by their constraint, which is None for those without one."""
    benchmark, groups = leaderboard.benchmark, defaultdict(list)
    for name in leaderboard.order:
        if benchmark.status(name) == "complete":
            rule = benchmark.classifiers[name].predictions.rule
            groups[None if rule.limit is None else rule].append(name)
    return groups


def find_unmet_constraints(leaderboard: Leaderboard) -> Iterator[str]:
    """Say where no threshold met a constraint, or the chosen ones are shown to miss it."""
    for rule, names in _group_by_constraint(leaderboard).items():
        if rule is not None:
            yield from _check_constraint(leaderboard, rule, names)


def _check_constraint(
    leaderboard: Leaderboard, rule: DecisionRule, names: Sequence[str]
) -> Iterator[str]:
    assert rule.limit is not None
    aim, metric = rule.describe_constraint(), CONSTRAINED_METRICS[str(rule.criterion)][0]
    is_floor, unmet, missed = rule.criterion in ("recall", "precision"), [], []
    for name in names:
        result = leaderboard.benchmark.classifiers[name]
        if result.info.is_dummy:
            continue
        if n_unmet := sum(fit.threshold == math.inf for fit in result.fits):
            unmet.append(f"{name} (in {n_unmet} of {len(result.fits)} fits)")
        elif metric in leaderboard.greater_is_better:
            found = leaderboard.estimate(name, metric)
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


def find_unequal_constraints(leaderboard: Leaderboard) -> Iterator[str]:
    """Warn where the classifiers of one leaderboard did not all decide under one constraint."""
    groups = _group_by_constraint(leaderboard)
    if (free := groups.pop(None, None)) and groups:
        yield (
            f"No constraint was put on the decisions of {join_names(free)}, so they are not "
            "comparable with the others'. Only a classifier that gives scores has a threshold."
        )
    # A looser constraint always wins on the rate that it leaves free.
    free_rates = {CONSTRAINED_METRICS[str(rule.criterion)][1] for rule in groups if rule}
    if len(groups) > 1 and leaderboard.rank_by in free_rates:
        yield (
            f"These classifiers decide under {len(groups)} different constraints, so their "
            f"{leaderboard.rank_by} does not show which is better. Give all the same constraint, "
            "or rank by cost."
        )
