"""A lead in words, and the sentences about one that the test could not confirm."""

import math

from harness.inference.rows_needed import Remedy, counts_test_rows
from harness.inference.verdicts import Standing
from harness.options import Options
from harness.results.leaderboard import Leaderboard
from harness.text import digits_for

_METRICS_IN_POINTS = (
    "accuracy",
    "error_rate",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "fpr",
)
_REMEDIES: dict[Remedy, str] = {
    "seeds": "More seeds might settle it on these test rows.",
    "cross_validation": "Testing every row (protocol=repeated_kfold) might settle it sooner.",
    "repeats": "More repeats might settle it on these rows.",
}


def _choose_units(
    leaderboard: Leaderboard, standing: Standing, in_points: bool = False
) -> tuple[int, int, str]:
    """Return the factor, the decimals and the unit with which a difference is written."""
    digits = digits_for(standing.high - standing.low)
    if in_points or (
        leaderboard.rank_by in _METRICS_IN_POINTS and leaderboard.benchmark.has_predictions
    ):
        return 100, digits - 2, " points"
    return 1, digits, ""


def orient_lead(leaderboard: Leaderboard, standing: Standing) -> tuple[float, float, float]:
    """Return a difference and its bounds such that above 0 is ahead, even where less is better."""
    if leaderboard.greater_is_better[leaderboard.rank_by]:
        return standing.difference, standing.low, standing.high
    return 0.0 - standing.difference, 0.0 - standing.high, 0.0 - standing.low


def format_lead(
    leaderboard: Leaderboard, standing: Standing, *, in_points: bool = False
) -> tuple[str, str, str]:
    """Write a lead with its unit, and its two bounds, which are empty if it has none."""
    scale, digits, unit = _choose_units(leaderboard, standing, in_points)
    lead, low, high = (
        "" if math.isnan(x) else f"{scale * x + 0:+.{digits}f}"  # Adding 0 turns -0.0 into 0.0.
        for x in orient_lead(leaderboard, standing)
    )
    return lead + unit, low, high


def may_win(leaderboard: Leaderboard, name: str, other: str, options: Options) -> bool:
    """Whether the test allows `name` to beat `other`. A one-sided test allows only one winner."""
    return options.compare.allows_win(by_a=(name, other) in leaderboard.pairs)


def describe_undecided(leaderboard: Leaderboard, leader: str, other: str, options: Options) -> str:
    """Give the lead with its interval, why it is not a win, and what would settle it."""
    standing = leaderboard.standing(leader, other)
    assert standing is not None
    scale, digits, unit = _choose_units(leaderboard, standing)
    lead, low, high = format_lead(leaderboard, standing)
    if standing.test in leaderboard.estimate(leader).extras:
        lead += f" by {standing.test}'s own estimates"
    if low:
        lead += f", {low} to {high}"
    sentence = f"Its lead over {other} ({lead}) could be chance"
    reason = explain_doubt(standing, options)
    outlook = describe_outlook(leaderboard, standing, options)
    if reason or math.isnan(standing.detectable) or (outlook and not standing.outlook.is_remote):
        return " ".join([f"{sentence}{reason}.", *outlook])
    detectable = f"{scale * standing.detectable:.{digits}f}{unit}"
    sentence += f"; this study could have detected a gap of about {detectable}."
    return " ".join([sentence, *outlook])


def explain_doubt(standing: Standing, options: Options, *, name_test: bool = True) -> str:
    """Say why there is no win, where the p-value or the interval alone would suggest one."""
    if standing.p < options.alpha <= standing.p_adjusted:
        return ", given how many pairs were tested"
    if standing.p >= options.alpha and (standing.low > 0 or standing.high < 0):
        test = f"the {standing.test} test" if name_test else "the chosen test"
        return f", by {test} at alpha = {options.alpha:g}"
    return ""


def describe_outlook(leaderboard: Leaderboard, standing: Standing, options: Options) -> list[str]:
    """Say how many rows would settle a comparison, and whether less than new rows might.

    The plain t-test understates the variance, so nothing is promised on the strength of it.
    """
    outlook, partition = standing.outlook, leaderboard.benchmark.partition
    if standing.test == "paired_t":
        return []
    is_test_set = counts_test_rows(partition, leaderboard.benchmark.dataset.n_rows)
    rows = "test rows" if is_test_set else "rows"
    if outlook.is_remote:
        return [
            f"No practical number of {rows} would settle so small a gap, if it stays. That does "
            "not make the two equal."
        ]
    remedies = [_REMEDIES[outlook.remedy]] if outlook.remedy else []
    if math.isnan(outlook.rows):
        if outlook.needs_seeds and not remedies:
            return ["It would take both more seeds and more test rows to settle it."]
        return remedies
    if partition.problem.groups is not None:
        rows += ", in more groups of the same size,"
    elif partition.scheme == "forward":
        rows += ", over a longer period,"
    promise = "settle it, if the gap stays"
    if abs(standing.difference) < (options.compare.margin or 0):
        promise = "tell a gap as large as the margin from none"
    return [f"About {outlook.rows:,.0f} {rows} would {promise}.", *remedies]
