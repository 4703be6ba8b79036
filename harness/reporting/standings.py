"""A classifier's standing in a few words, for an output that has no table around them."""

from harness.reporting.wording import RELATIONS
from harness.results import Leaderboard, Ranking


def describe_standing(ranks: Leaderboard | Ranking, classifier: str) -> str:
    """Say how a classifier stands, as in "leads", "worse than knn" or "not ranked: fits failed".

    On a leaderboard it is compared with the baseline, or else the best. In a ranking over data
    sets it is compared with the best. The text is empty if there is nothing to compare it with.
    """
    if isinstance(ranks, Ranking):
        reference: str | None = ranks.ranked[0]
    elif reason := ranks.unranked_reason(classifier):
        reasons = {
            "failed": "fits failed",
            "stopped": "stopped",
            "undefined": f"{ranks.rank_by} is undefined",
        }
        return f"not ranked: {reasons[reason]}"
    elif classifier == ranks.baseline:
        return "baseline"
    else:
        reference = ranks.reference
    if reference is None or len(ranks.ranked) < 2:
        return ""
    if classifier == reference:
        return "shares the lead" if ranks.lead_is_shared else "leads"
    standing = ranks.standing(classifier, reference)
    return f"{RELATIONS[standing.relation][1]} {reference}" if standing else ""
