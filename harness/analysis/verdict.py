"""A leaderboard's finding in plain words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from harness.inference.verdicts import Relation, Standing
from harness.options import Options
from harness.results.leaderboard import Leaderboard
from harness.text import digits_for, format_level, join_words, natural_order

_MAX_NAMES = 4
_METRICS_IN_POINTS = (
    "accuracy",
    "error_rate",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "fpr",
)


def join_names(names: Sequence[str]) -> str:
    """Join names for a sentence. Beyond a few, the rest are counted."""
    return join_words(names, _MAX_NAMES)


def write_verdict(leaderboard: Leaderboard, options: Options) -> str:
    """Say which classifier leads, which it beats, and what could not be decided."""
    ranked = leaderboard.ranked
    if not ranked:
        return f"No classifier has a complete score on {leaderboard.rank_by}."
    if len(ranked) == 1:
        sentences = [f"{ranked[0]} scores {_best_score(leaderboard, options)}."]
    elif leaderboard.baseline in (None, ranked[0]):
        sentences = _against_the_rest(leaderboard, options)
    else:
        sentences = _against_the_baseline(leaderboard, options)
    unranked = sorted(leaderboard.order[len(ranked) :], key=natural_order)
    stopped = [name for name in unranked if leaderboard.unranked_reason(name) == "stopped"]
    if others := [name for name in unranked if name not in stopped]:
        sentences.append(
            f"Not ranked, for a failed fit or an undefined score: {join_names(others)}."
        )
    if stopped:
        sentences.append(f"Stopped early, and not ranked: {join_names(stopped)}.")
    return " ".join([*sentences, *_name_single_runs(leaderboard)])


def _name_single_runs(leaderboard: Leaderboard) -> list[str]:
    """Among training runs on one test set, name the classifiers that have a score from only one."""
    if leaderboard.benchmark.partition.scheme != "seeds":
        return []
    names = [
        name
        for name in leaderboard.ranked
        if np.count_nonzero(~np.isnan(leaderboard.split_scores[name, leaderboard.rank_by])) == 1
    ]
    if not names:
        return []
    subject = "has one run, so the variance between its"
    if len(names) > 1:
        subject = "have one run each, so the variance between their"
    return [f"{join_names(names)} {subject} seeds is not counted."]


def _best_score(leaderboard: Leaderboard, options: Options) -> str:
    best = leaderboard.estimate(leaderboard.ranked[0])
    digits = digits_for(best.high - best.low)
    score = f"{leaderboard.rank_by} {best.value:.{digits}f}"
    if math.isnan(best.low):
        return score
    return (
        f"{score}, {format_level(options.level)} CI {best.low:.{digits}f} to {best.high:.{digits}f}"
    )


def _group(standings: Mapping[str, Standing | None]) -> dict[tuple[Relation, bool], list[str]]:
    """Group names by their relation, and by whether it is fragile."""
    groups = defaultdict(list)
    for name, standing in standings.items():
        if standing is not None:
            groups[standing.relation, standing.fragile].append(name)
    return groups


def _against_the_rest(leaderboard: Leaderboard, options: Options) -> list[str]:
    best, *rest = leaderboard.ranked
    groups = _group({name: leaderboard.standing(best, name) for name in rest})
    leads = "shares the lead" if leaderboard.lead_is_shared else "leads"
    beats = f" and beats {join_names(beaten)}" if (beaten := groups["better", False]) else ""
    margin = options.compare.margin
    templates: dict[tuple[Relation, bool], str] = {
        ("better", True): "Its win over {} is fragile: a stricter test does not confirm it.",
        ("equivalent", False): f"It is equivalent to {{}}, within the margin of {margin}.",
        ("identical", False): "It does exactly as {}.",
        ("unavailable", False): "No valid test compares it with {}.",
    }
    sentences = [f"{best} {leads} ({_best_score(leaderboard, options)}){beats}."]
    sentences += [text.format(join_names(groups[k])) for k, text in templates.items() if groups[k]]
    if undecided := groups["inconclusive", False]:
        sentences.append(_undecided(leaderboard, best, undecided[0], options))
        if undecided[1:]:
            sentences.append(f"Nor is it shown to beat {join_names(undecided[1:])}.")
    return sentences


def _against_the_baseline(leaderboard: Leaderboard, options: Options) -> list[str]:
    best, baseline, margin = (
        leaderboard.ranked[0],
        str(leaderboard.baseline),
        options.compare.margin,
    )
    groups = _group({name: leaderboard.standing(name, baseline) for name in leaderboard.ranked})
    templates: dict[tuple[Relation, bool], str] = {
        ("better", False): "Better than {1}: {0}.",
        ("better", True): "Better than {1}, but not by a stricter test: {0}.",
        ("equivalent", False): f"Equivalent to {{1}}, within the margin of {margin}: {{0}}.",
        ("identical", False): "Identical to {1}: {0}.",
        ("worse", True): "Worse than {1}, but not by a stricter test: {0}.",
        ("worse", False): "Worse than {1}: {0}.",
        ("unavailable", False): "No valid test compares {0} with {1}.",
    }
    sentences = [f"{best} leads ({_best_score(leaderboard, options)})."]
    for key, template in templates.items():
        if groups[key]:
            sentences.append(template.format(join_names(groups[key]), baseline))
    undecided = groups["inconclusive", False]
    if undecided[:1] == [best]:
        sentences.append(_undecided(leaderboard, undecided.pop(0), baseline, options))
    if undecided:
        sentences.append(f"Not told apart from {baseline}: {join_names(undecided)}.")
    return sentences


def _undecided(leaderboard: Leaderboard, leader: str, other: str, options: Options) -> str:
    """Describe a lead that the test could not confirm."""
    standing = leaderboard.standing(leader, other)
    assert standing is not None
    alternative, leader_is_a = options.compare.alternative, (leader, other) in leaderboard.deciding
    if alternative != "two-sided" and leader_is_a != (alternative == "better"):
        return (
            f"The one-sided test asks only whether {other} is the better, and finds no sign of it."
        )
    scale, digits, unit = 1, digits_for(standing.high - standing.low), ""
    if leaderboard.rank_by in _METRICS_IN_POINTS and leaderboard.benchmark.has_predictions:
        scale, digits, unit = 100, digits - 2, " points"
    factor = scale if leaderboard.greater_is_better[leaderboard.rank_by] else -scale
    low, high = sorted([factor * standing.low, factor * standing.high])
    lead = f"{factor * standing.difference + 0:+.{digits}f}{unit}"  # Adding 0 turns -0.0 into 0.0.
    if not math.isnan(low):
        lead += f", {low:+.{digits}f} to {high:+.{digits}f}"
    sentence = f"Its lead over {other} ({lead}) could be chance"
    if standing.p < options.alpha <= standing.p_adjusted:
        return f"{sentence}, given how many pairs were tested."
    if math.isnan(standing.detectable):
        return f"{sentence}."
    detectable = f"{scale * standing.detectable:.{digits}f}{unit}"
    return f"{sentence}; this study could have detected a gap of about {detectable}."
