"""A leaderboard's finding in plain words."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from harness.inference.verdicts import Relation, Standing
from harness.options import Options
from harness.results.guessing import find_unbeaten_guess
from harness.results.leaderboard import Leaderboard
from harness.results.undecided import describe_outlook, describe_undecided, may_win
from harness.text import digits_for, format_level, join_names, natural_order


def write_verdict(leaderboard: Leaderboard, options: Options) -> str:
    """Say which classifier leads, which it beats, and what could not be decided."""
    ranked = leaderboard.ranked
    if not ranked and len(leaderboard.benchmark.stopped) == len(leaderboard.order):
        return f"Stopped early, and not ranked: {join_names(leaderboard.order)}."
    if not ranked:
        return f"No classifier has a complete score on {leaderboard.rank_by}."
    if len(ranked) == 1:
        sentences = [f"{ranked[0]} scores {_best_score(leaderboard, options)}."]
    elif leaderboard.baseline in (None, ranked[0]):
        sentences = _against_the_rest(leaderboard, options)
    else:
        sentences = _against_the_baseline(leaderboard, options)
    if guess := find_unbeaten_guess(leaderboard):
        sentences.append(f"No classifier is shown to beat {guess.description}.")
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
    if best.method in best.extras:  # The interval is centred on the method's own estimate.
        score += f"; by {best.method} {best.extras[best.method]:.{digits}f}"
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
    beats = ""
    if beaten := groups["better", False]:
        beats = f" and beats {join_names(beaten)}{_qualify_wins(options)}"
    margin = options.compare.margin
    templates: dict[tuple[Relation, bool], str] = {
        ("better", True): "Its win over {} is fragile: a stricter test does not confirm it.",
        ("equivalent", False): f"It is equivalent to {{}}, within the margin of {margin}.",
        ("identical", False): "It does exactly as {}.",
        ("unavailable", False): "No valid test compares it with {}.",
    }
    sentences = [f"{best} {leads} ({_best_score(leaderboard, options)}){beats}."]
    sentences += [text.format(join_names(groups[k])) for k, text in templates.items() if groups[k]]
    inconclusive = groups["inconclusive", False]
    undecided = [name for name in inconclusive if may_win(leaderboard, best, name, options)]
    if undecided:
        sentences.append(describe_undecided(leaderboard, best, undecided[0], options))
    if undecided[1:]:
        sentences.append(f"Nor is it shown to beat {join_names(undecided[1:])}.")
    if untested := [name for name in inconclusive if name not in undecided]:
        question = f"{join_names(untested)} {'are' if untested[1:] else 'is the'} better"
        sentences.append(
            f"The one-sided test asks only whether {question}, and finds no sign of it."
        )
    return sentences


def _qualify_wins(options: Options) -> str:
    """Name the test where it can find a win although the difference's interval includes 0."""
    if options.compare.alternative != "two-sided":
        return " by a one-sided test"
    return f" at alpha = {options.alpha:g}" if options.alpha > 1 - options.level + 1e-9 else ""


def _against_the_baseline(leaderboard: Leaderboard, options: Options) -> list[str]:
    best, baseline, margin = (
        leaderboard.ranked[0],
        str(leaderboard.baseline),
        options.compare.margin,
    )
    groups = _group({name: leaderboard.standing(name, baseline) for name in leaderboard.ranked})
    how = _qualify_wins(options)
    templates: dict[tuple[Relation, bool], str] = {
        ("better", False): f"Better than {{1}}{how}: {{0}}.",
        ("better", True): "Better than {1}, but not by a stricter test: {0}.",
        ("equivalent", False): f"Equivalent to {{1}}, within the margin of {margin}: {{0}}.",
        ("identical", False): "Identical to {1}: {0}.",
        ("worse", True): "Worse than {1}, but not by a stricter test: {0}.",
        ("worse", False): f"Worse than {{1}}{how}: {{0}}.",
        ("unavailable", False): "No valid test compares {0} with {1}.",
    }
    sentences = [f"{best} leads ({_best_score(leaderboard, options)})."]
    for key, template in templates.items():
        if groups[key]:
            sentences.append(template.format(join_names(groups[key]), baseline))
    undecided = groups["inconclusive", False]
    starts_with_best = undecided[:1] == [best] and may_win(leaderboard, best, baseline, options)
    if starts_with_best:
        sentences.append(describe_undecided(leaderboard, undecided.pop(0), baseline, options))
    if not undecided:
        return sentences
    if (alternative := options.compare.alternative) == "two-sided":
        sentences.append(f"Not told apart from {baseline}: {join_names(undecided)}.")
    else:
        claim = f"Not shown to be {alternative} than {baseline}, which is all that the test asks"
        sentences.append(f"{claim}: {join_names(undecided)}.")
    standing = leaderboard.standing(undecided[0], baseline)
    if standing and not starts_with_best:
        outlook = describe_outlook(leaderboard, standing, options)
        if outlook and undecided[1:]:
            outlook[0] = f"For {undecided[0]}, {outlook[0][0].lower()}{outlook[0][1:]}"
        sentences += outlook
    return sentences
