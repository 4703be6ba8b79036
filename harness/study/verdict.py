"""A leaderboard's finding in plain words."""

import math
from collections import defaultdict
from collections.abc import Sequence

from harness.options import Options
from harness.results import Panel, Standing
from harness.text import digits_for, format_level, join_words

NAMES_AT_MOST = 4
IN_POINTS = (
    "accuracy",
    "error_rate",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "fpr",
)


def spoken(names: Sequence[str]) -> str:
    return join_words(names, NAMES_AT_MOST)


def verdict(panel: Panel, options: Options) -> str:
    sentences = []
    if not panel.ranked:
        sentences.append(f"No classifier has a complete score on {panel.rank_by}.")
    elif len(panel.ranked) == 1:
        sentences.append(f"{panel.ranked[0]} scores {_score(panel, options)}.")
    elif panel.baseline in (None, panel.ranked[0]):
        sentences += _against_the_rest(panel, options)
    else:
        sentences += _against_the_baseline(panel, options)
    if panel.ranked and (unranked := panel.order[len(panel.ranked) :]):
        sentences.append(f"Not ranked, for a failed fit or an undefined score: {spoken(unranked)}.")
    return " ".join(sentences)


def _score(panel: Panel, options: Options) -> str:
    best = panel.estimate(panel.ranked[0], panel.rank_by)
    digits = digits_for(best.high - best.low)
    bounds = f", {format_level(options.level)} CI {best.low:.{digits}f} to {best.high:.{digits}f}"
    return f"{panel.rank_by} {best.value:.{digits}f}{'' if math.isnan(best.low) else bounds}"


def _sorted(standings: dict[str, Standing | None]) -> dict[str, list[str]]:
    """Group names by how they stand, with fragile wins and losses apart."""
    groups = defaultdict(list)
    for name, standing in standings.items():
        if standing is not None:
            groups["fragile " * standing.fragile + standing.stand].append(name)
    return groups


def _against_the_rest(panel: Panel, options: Options) -> list[str]:
    best, *rest = panel.ranked
    groups = _sorted({name: panel.standing(best, name) for name in rest})
    values = [panel.estimate(name, panel.rank_by).value for name in panel.ranked[:2]]
    leads = "shares the lead" if math.isclose(*values, abs_tol=1e-12) else "leads"
    beats = f" and beats {spoken(groups['better'])}" if groups["better"] else ""
    sentences = [f"{best} {leads} ({_score(panel, options)}){beats}."]
    phrases = {
        "fragile better": "Its win over {} is fragile: a stricter test does not confirm it.",
        "equivalent": f"It is equivalent to {{}}, within the margin of {options.compare.margin}.",
        "identical": "It does exactly as {}.",
        "unavailable": "No valid test compares it with {}.",
    }
    sentences += [
        words.format(spoken(groups[key])) for key, words in phrases.items() if groups[key]
    ]
    if groups["inconclusive"]:
        closest, *others = groups["inconclusive"]
        sentences.append(_undecided(panel, best, closest, options))
        if others:
            sentences.append(f"Nor is it shown to beat {spoken(others)}.")
    return sentences


def _against_the_baseline(panel: Panel, options: Options) -> list[str]:
    baseline = str(panel.baseline)
    groups = _sorted({name: panel.standing(name, baseline) for name in panel.ranked})
    phrases = {
        "better": "Better than {1}: {0}.",
        "fragile better": "Better than {1}, but not by a stricter test: {0}.",
        "equivalent": f"Equivalent to {{1}}, within the margin of {options.compare.margin}: {{0}}.",
        "identical": "Identical to {1}: {0}.",
        "fragile worse": "Worse than {1}, but not by a stricter test: {0}.",
        "worse": "Worse than {1}: {0}.",
        "unavailable": "No valid test compares {0} with {1}.",
    }
    sentences = [f"{panel.ranked[0]} leads ({_score(panel, options)})."]
    sentences += [
        words.format(spoken(groups[key]), baseline) for key, words in phrases.items() if groups[key]
    ]
    undecided = groups["inconclusive"]
    if undecided[:1] == [panel.ranked[0]]:
        sentences.append(_undecided(panel, undecided.pop(0), baseline, options))
    if undecided:
        sentences.append(f"Not told apart from {baseline}: {spoken(undecided)}.")
    return sentences


def _undecided(panel: Panel, leader: str, other: str, options: Options) -> str:
    standing = panel.standing(leader, other)
    assert standing is not None
    names, alternative = list(panel.entries), options.compare.alternative
    leader_is_a = other == panel.baseline or (
        leader != panel.baseline and names.index(leader) < names.index(other)
    )
    if alternative != "two-sided" and leader_is_a != (alternative == "better"):
        return (
            f"The one-sided test asks only whether {other} is the better, and finds no sign of it."
        )
    in_points = panel.rank_by in IN_POINTS and panel.partition is not None
    digits = digits_for(standing.high - standing.low)
    scale, digits, unit = (100, digits - 2, " points") if in_points else (1, digits, "")
    sign = scale if panel.greater_is_better[panel.rank_by] else -scale
    low, high = sorted([sign * standing.low, sign * standing.high])
    size = f"{sign * standing.difference + 0:+.{digits}f}{unit}"
    size += "" if math.isnan(low) else f", {low:+.{digits}f} to {high:+.{digits}f}"
    sentence = f"Its lead over {other} ({size}) could be chance"
    if standing.p < options.alpha <= standing.p_adjusted:
        return f"{sentence}, given how many pairs were tested."
    if math.isnan(standing.detectable):
        return f"{sentence}."
    detectable = f"{scale * standing.detectable:.{digits}f}{unit}"
    return f"{sentence}; this study could have detected a gap of about {detectable}."
