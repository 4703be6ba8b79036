"""A classifier's standing in a few words, for an output that has no table around them."""

from harness.reporting.wording import RELATIONS
from harness.results import Leaderboard, Ranking


def describe_standing(ranks: Leaderboard | Ranking, classifier: str) -> str:
    """Say how a classifier stands, as in "leads", "worse than knn" or "not ranked: fits failed".

    It is compared with the baseline, or else the best, as in the terminal's table. The text is
    empty if there is nothing to compare it with.
    """
    if isinstance(ranks, Leaderboard) and (reason := ranks.unranked_reason(classifier)):
        reasons = {
            "failed": "fits failed",
            "stopped": "stopped",
            "undefined": f"{ranks.rank_by} is undefined",
        }
        return f"not ranked: {reasons[reason]}"
    if classifier == ranks.baseline:
        return "baseline"
    if len(ranks.ranked) < 2:
        return ""
    reference = ranks.baseline or ranks.ranked[0]
    if classifier == reference:
        return "shares the lead" if ranks.lead_is_shared else "leads"
    if (standing := ranks.standing(classifier, reference)) is None:
        return ""
    # The warning comes before the other's name, where a narrow column cannot cut it off.
    words = f"{RELATIONS[standing.relation][1]} {reference}"
    return f"fragile: {words}" if standing.fragile else words
