"""The recommendation that opens every output: what to use, for what, how sure, and how.

It is for a reader who knows none of the methods, so it names none.
"""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.analysis.guessing import (
    Guess,
    beats_guess,
    find_guess,
    find_unbeaten_guess,
    list_ranked_learners,
)
from harness.analysis.undecided import describe_outlook, explain_doubt, format_lead
from harness.analysis.verdict import join_names
from harness.options import Options
from harness.reporting.blocks import Text
from harness.reporting.plain_words import (
    describe_mistakes,
    describe_purpose,
    describe_score,
    describe_threshold,
    find_share_wording,
    format_score,
)
from harness.reporting.section import Section
from harness.results import Leaderboard, Ranking, Results
from harness.text import format_count, format_level

_NEW_PARAGRAPH = ""
_MAX_ALTERNATIVES = 3
_NOTABLE_SPEED_RATIO = 2
_CLOSE = ("inconclusive", "equivalent", "identical")
_REASONS_TO_WAIT = {
    "leak": "a feature may give the answer away",
    "hidden_groups": "rows that belong together may have been split apart",
    "duplicates": "copies of a row may have been split apart",
    "id_column": "a classifier may have learned from an ID",
    "training_rows": "training rows may have been scored",
    "test_overlap": "the final test may repeat rows of the study",
    "final_test_worse": "it did worse on the rows that were set aside",
    "unmet_constraint": "a threshold does not meet its constraint",
    "subgroup": "some subgroups are served worse",
}
"""The cautions that could overturn a recommendation, in a few words each."""


def state_advice(results: Results) -> Iterator[Text]:
    """Yield the advice in one sentence, and any reason not to act on it yet."""
    yield Text(next(_recommend(results)), "strong")
    raised = {caution.code for caution in results.cautions}
    if reasons := [reason for code, reason in _REASONS_TO_WAIT.items() if code in raised]:
        yield Text(f"{join_names(reasons)}.", "doubt", "Read the cautions first")


def give_reasons(results: Results) -> Iterator[Text]:
    """Yield the few paragraphs that back the advice."""
    _, *sentences = _recommend(results)
    for is_break, paragraph in groupby(sentences, key=lambda sentence: sentence == _NEW_PARAGRAPH):
        if not is_break:
            yield Text(" ".join(paragraph))


def _recommend(results: Results) -> Iterator[str]:
    if len(results.rankings) == 1:
        return _recommend_by_ranks(results.rankings[0], results)
    if len(results.leaderboards) == 1:
        return _recommend_one(results.leaderboards[0], results)
    return _recommend_across(results.rankings or results.leaderboards, results)


def _advise(names: Sequence[str], purpose: str, results: Results, most: int = 1) -> Iterator[str]:
    """Advise up to `most` of these, or else the first. None that fails the gate is advised."""
    failed = results.gate.candidate if results.gate and not results.gate.passed else None
    its_settings = {
        name
        for benchmark in results.benchmarks
        for name, result in benchmark.classifiers.items()
        if result.info.settings and result.info.name == failed
    }
    reason = "fails the gate in some of its settings" if its_settings else "fails the gate"
    usable = [name for name in names if name != failed and name not in its_settings]
    if names[0] not in usable:
        yield f"Do not use {failed}{purpose} yet: it has the best score, but {reason}."
        return
    if results.gate and results.gate.passed and results.gate.candidate in usable:
        usable = [results.gate.candidate]  # No other has been through the gate.
    elif results.confirmation:
        usable = usable[:1]  # No other has been through the final test.
    if len(usable) > most:
        yield f"Use {usable[0]}{purpose}, though it is not shown to be the best."
    else:
        listed = " or ".join(filter(None, [", ".join(usable[:-1]), usable[-1]]))
        yield f"Use {listed}{purpose}."
    if failed:
        yield f"{failed} {reason}."


def _recommend_one(leaderboard: Leaderboard, results: Results) -> Iterator[str]:
    options, purpose = results.options, describe_purpose(leaderboard.benchmark)
    if not leaderboard.ranked:
        yield f"No classifier can be recommended, since none has a complete {leaderboard.rank_by}."
        return
    if not (learners := list_ranked_learners(leaderboard)):
        best = leaderboard.ranked[0]
        yield "No classifier can be recommended, since none that was ranked uses the features."
        yield f"{best} {describe_score(leaderboard, best, options.level)}."
        return
    best = learners[0]
    score = describe_score(leaderboard, best, options.level)
    if guess := find_unbeaten_guess(leaderboard):
        yield f"No classifier here is shown to do better than {_name_guess(leaderboard, guess)}."
        yield f"The best one, {best}, {score}."
        yield "Look for better features or more rows before you use any."
        return
    standings = {name: leaderboard.standing(best, name) for name in learners[1:]}
    close = [n for n, one in standings.items() if one and (one.relation in _CLOSE or one.fragile)]
    yield from _advise([best, *close], purpose, results, _MAX_ALTERNATIVES)
    yield f"{best} {score}."
    yield from _allow_for_selection(leaderboard, best)
    beaten = [n for n, one in standings.items() if one and one.relation == "better"]
    yield from _describe_wins(leaderboard, best, [n for n in beaten if n not in close], options)
    if untested := [name for name in standings if name not in (*close, *beaten)]:
        yield f"It scores above {join_names(untested)}, but no test shows that it is better."
    if failed := [n for n in leaderboard.order if leaderboard.unranked_reason(n) == "failed"]:
        yield f"{join_names(failed)} could not be judged, since some fits failed."
    yield _NEW_PARAGRAPH
    if close:
        yield from _describe_tie(leaderboard, best, close, options)
    yield _NEW_PARAGRAPH
    threshold = describe_threshold(leaderboard, best)
    mistakes = describe_mistakes(
        leaderboard.benchmark.classifiers[best], "it" if threshold else best
    )
    yield from filter(None, [threshold, mistakes])


def _name_guess(leaderboard: Leaderboard, guess: Guess) -> str:
    return f"{guess.description} ({format_score(leaderboard, guess.value)})"


def _allow_for_selection(leaderboard: Leaderboard, best: str) -> Iterator[str]:
    found = leaderboard.estimate(best)
    corrected = found.extras.get("bbc_cv", found.value)
    if leaderboard.is_worse(leaderboard.rank_by, corrected, found.value):
        expected, seen = (format_score(leaderboard, x) for x in (corrected, found.value))
        if expected != seen:
            yield f"Since it was picked as the best of many, expect about {expected} on new rows."


def _describe_tie(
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
    else:
        evidence = "These splits"
        if benchmark.has_predictions:
            n_rows = len(benchmark.partition.distinct_test_rows)
            evidence = f"The {format_count(n_rows, 'tested row')}"
        lead = _describe_lead(leaderboard, best, rival, options)
        doubt = explain_doubt(standing, options, name_test=False)
        yield f"{evidence} cannot separate {best} from {rival}{doubt}: it leads by {lead}."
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
    seconds = {name: statistics.median(fit.seconds for fit in own) for name, own in fits.items()}
    quickest = min(seconds, key=seconds.__getitem__)
    if max(seconds.values()) < _NOTABLE_SPEED_RATIO * seconds[quickest]:
        yield "They take about as long to fit."
    else:
        yield f"{quickest} is the {'quickest of them' if names[2:] else 'quicker'} to fit."


def _describe_wins(
    leaderboard: Leaderboard, best: str, beaten: Sequence[str], options: Options
) -> Iterator[str]:
    """Give the lead over the nearest classifier that is beaten, and name the others."""
    others = [join_names(beaten[1:])] if beaten[1:] else []
    if (guess := find_guess(leaderboard)) and beats_guess(leaderboard, best, guess):
        others.append(_name_guess(leaderboard, guess))
    if beaten:
        lead = _describe_lead(leaderboard, best, beaten[0], options)
        yield f"It beats {beaten[0]} by {lead}, which is more than chance explains."
    if others:
        yield f"It {'also ' if beaten else ''}beats {', as well as '.join(others)}."


def _recommend_by_ranks(ranking: Ranking, results: Results) -> Iterator[str]:
    dummies = {
        name
        for benchmark in results.benchmarks
        for name, result in benchmark.classifiers.items()
        if result.info.is_dummy
    }
    best, *rest = ranking.ranked
    if best in dummies:
        yield "No classifier can be recommended, since guessing ranks best on these data sets."
        return
    standings = {name: ranking.standing(best, name) for name in rest}
    beaten = [name for name, one in standings.items() if one and one.relation == "better"]
    close = [name for name, one in standings.items() if one and name not in (*beaten, *dummies)]
    yield from _advise([best, *close], f" on data like these {len(ranking.datasets)} sets", results)
    yield (
        f"By {ranking.metric}, {best} comes in place {ranking.mean_ranks[best]:.1f} of "
        f"{len(ranking.ranked)} on average."
    )
    if beaten:
        yield f"It beats {join_names(beaten)} by more than chance explains."
    if close:
        yield f"These data sets cannot separate it from {join_names(close)}; more of them might."
    if untested := [name for name, one in standings.items() if one is None]:
        yield f"It was not tested against {join_names(untested)}."


def _recommend_across(
    parts: Sequence[Leaderboard] | Sequence[Ranking], results: Results
) -> Iterator[str]:
    """Sum up leaderboards that share no test, such as those of several protocols."""
    ranked = [one for one in parts if one.ranked]
    if not ranked:
        yield "No classifier can be recommended, since none has a complete score."
        return
    noun = "rankings" if results.rankings else "leaderboards"
    if all(len(one.ranked) == 1 for one in ranked):
        yield f"Each of the {len(parts)} {noun} ranks one classifier, so none is recommended."
        return
    leaders = Counter(one.ranked[0] for one in ranked)
    if len(leaders) > 1:
        counts = [f"{name} leads on {count}" for name, count in leaders.most_common()]
        yield f"No classifier leads on all {len(parts)} {noun}: {join_names(counts)}."
        yield "Go by the one whose setting is most like your own."
        return
    (best,) = leaders
    if any(isinstance(one, Leaderboard) and find_unbeaten_guess(one) for one in ranked):
        yield f"{best} has the best scores, but is not always shown to do better than guessing."
        return
    yield from _advise([best], "", results)
    n_clear = sum(_beats_all(one, best) for one in ranked)
    yield f"{best} leads on {len(ranked)} of the {len(parts)} {noun}."
    yield f"On {n_clear or 'none'} of them, it beats all others by more than chance explains."


def _beats_all(ranks: Leaderboard | Ranking, best: str) -> bool:
    standings = [ranks.standing(best, name) for name in ranks.ranked[1:]]
    wins = (one and one.relation == "better" and not one.fragile for one in standings)
    return bool(standings) and all(wins)


ADVICE = Section(name="advice", title="Recommendation", for_results=state_advice, place="opening")
REASONS = Section(name="reasons", title="Recommendation", for_results=give_reasons, place="opening")
