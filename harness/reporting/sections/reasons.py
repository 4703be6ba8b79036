"""The sentences that back a recommendation: which rivals the best classifier beats or ties."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.options import Options
from harness.reporting.plain_words import find_share_wording, format_score
from harness.reporting.sections.fits import find_median_seconds
from harness.results import Leaderboard
from harness.results.guessing import Guess, beats_guess, find_guess, list_ranked_learners
from harness.results.undecided import (
    describe_outlook,
    explain_doubt,
    format_lead,
    may_win,
    orient_lead,
)
from harness.text import format_count, format_level, join_names

_MAX_STOPPED_NAMED = 3
_NOTABLE_SPEED_RATIO = 2


class Rivals(NamedTuple):
    """The other classifiers that use the features, by how the best one stands against them."""

    beaten: list[str]
    close: list[str]
    untested: list[str]


def sort_rivals(leaderboard: Leaderboard, options: Options) -> Rivals:
    """Sort the others by what the tests show. A fragile win counts as close."""
    best, *others = list_ranked_learners(leaderboard)
    rivals = Rivals([], [], [])
    for name in others:
        standing = leaderboard.standing(best, name)
        is_asked = may_win(leaderboard, best, name, options)
        if (
            not standing
            or standing.relation == "unavailable"
            or (standing.relation == "inconclusive" and not is_asked)
        ):
            rivals.untested.append(name)
        elif standing.relation == "better" and not standing.fragile:
            rivals.beaten.append(name)
        else:
            rivals.close.append(name)
    return rivals


def name_unranked(leaderboard: Leaderboard) -> Iterator[str]:
    """Say which classifiers have no place in the ranking, and why."""
    results = leaderboard.benchmark.classifiers
    learners = [name for name in leaderboard.order if not results[name].info.is_dummy]
    for reason in ("failed", "undefined", "stopped"):
        if names := [name for name in learners if leaderboard.unranked_reason(name) == reason]:
            cause = {
                "failed": "some fits failed",
                "undefined": f"{leaderboard.rank_by} is undefined",
                "stopped": f"{'they were' if names[1:] else 'it was'} stopped early",
            }[reason]
            # A race stops many, and the leaderboard names them.
            is_counted = reason == "stopped" and len(names) > _MAX_STOPPED_NAMED
            subject = f"{len(names)} others" if is_counted else join_names(names)
            yield f"{subject} could not be judged, since {cause}."


def name_guess(leaderboard: Leaderboard, guess: Guess) -> str:
    """Write a guess with its score, as in `always answering "no" (62 of 100)`."""
    return f"{guess.description} ({format_score(leaderboard, guess.value)})"


def allow_for_selection(leaderboard: Leaderboard, best: str) -> Iterator[str]:
    """Give the score that is corrected for selection, if it is visibly worse."""
    found = leaderboard.estimate(best)
    corrected = found.extras.get("bbc_cv", found.value)
    if leaderboard.is_worse(leaderboard.rank_by, corrected, found.value):
        expected, seen = (format_score(leaderboard, x) for x in (corrected, found.value))
        if expected != seen:
            yield f"Since it was picked as the best of many, expect about {expected} on new rows."


def describe_tie(
    leaderboard: Leaderboard, best: str, close: Sequence[str], options: Options
) -> Iterator[str]:
    """Describe the nearest rival, what would separate the two, and which of all is quickest."""
    rival, benchmark = close[0], leaderboard.benchmark
    standing = leaderboard.standing(best, rival)
    assert standing is not None
    if standing.relation == "identical":
        yield f"{rival} does exactly the same as {best}."
    elif standing.relation == "equivalent":
        yield f"{rival} is as good as {best}, to within your margin of {options.compare.margin:g}."
    elif standing.fragile:
        lead = _describe_lead(leaderboard, best, rival, options)
        yield f"{best} leads {rival} by {lead}, but a stricter test does not confirm that."
    else:
        evidence = "These splits"
        if benchmark.has_predictions:
            n_rows = len(benchmark.partition.distinct_test_rows)
            evidence = f"The {format_count(n_rows, 'tested row')}"
        lead = _describe_lead(leaderboard, best, rival, options)
        doubt = explain_doubt(standing, options, name_test=False)
        gap = f"it leads by {lead}" if abs(standing.difference) > 1e-12 else "they score the same"
        yield f"{evidence} cannot separate {best} from {rival}{doubt}: {gap}."
        yield from describe_outlook(leaderboard, standing, options)
    if close[1:]:
        yield f"Nor is {best} shown to beat {join_names(close[1:])}."
    yield from _name_quickest(leaderboard, [best, *close])


def _describe_lead(leaderboard: Leaderboard, best: str, other: str, options: Options) -> str:
    standing = leaderboard.standing(best, other)
    assert standing is not None
    in_points = find_share_wording(leaderboard) is not None
    lead, low, high = format_lead(leaderboard, standing, in_points=in_points)
    if low.startswith("+"):
        low, high = low[1:], high[1:]
    interval = f" ({format_level(options.level)} CI {low} to {high})" if low else ""
    return lead.removeprefix("+") + interval


def _name_quickest(leaderboard: Leaderboard, names: Sequence[str]) -> Iterator[str]:
    fits = {name: leaderboard.benchmark.classifiers[name].fits for name in names}
    if not all(fits.values()):
        return
    seconds = {name: find_median_seconds(own) for name, own in fits.items()}
    quickest = min(seconds, key=seconds.__getitem__)
    if max(seconds.values()) < _NOTABLE_SPEED_RATIO * seconds[quickest]:
        yield "They take about as long to fit."
    else:
        yield f"{quickest} is the {'quickest of them' if names[2:] else 'quicker'} to fit."


def describe_wins(
    leaderboard: Leaderboard, best: str, beaten: Sequence[str], options: Options
) -> Iterator[str]:
    """Give the lead over the nearest classifier that is beaten, and name the others."""
    others = [join_names(beaten[1:])] if beaten[1:] else []
    doubts = []
    if guess := find_guess(leaderboard):
        named = name_guess(leaderboard, guess)
        standing = leaderboard.standing(best, guess.classifier) if guess.classifier else None
        if not beats_guess(leaderboard, best, guess):
            doubts.append(f"It is not shown to beat {named}.")
        elif standing and standing.fragile:
            doubts.append(f"A stricter test does not confirm its win over {named}.")
        else:
            others.append(named)
    if beaten and (standing := leaderboard.standing(best, beaten[0])):
        finding = "is more than chance explains"
        if orient_lead(leaderboard, standing)[1] <= 0:
            finding = "the chosen test counts as a win"
        lead = _describe_lead(leaderboard, best, beaten[0], options)
        yield f"It beats {beaten[0]} by {lead}, which {finding}."
    if others:
        yield f"It {'also ' if beaten else ''}beats {', as well as '.join(others)}."
    yield from doubts
