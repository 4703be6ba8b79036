"""The recommendation that opens every output: what to use, for what, how sure, and how.

It is for a reader who knows none of the methods, so it names none.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from harness.reporting.blocks import Text
from harness.reporting.plain_words import (
    describe_mistakes,
    describe_purpose,
    describe_score,
    describe_threshold,
)
from harness.reporting.section import Section
from harness.reporting.sections import reasons
from harness.results import Leaderboard, Ranking, Results
from harness.results.guessing import (
    beats_guess,
    find_guess,
    find_unbeaten_guess,
    list_ranked_learners,
    rewards_guessing,
)
from harness.text import join_names

_NEW_PARAGRAPH = ""
_MAX_ALTERNATIVES = 3
_REASONS_TO_WAIT = {
    "leak": "a feature may give the answer away",
    "hidden_groups": "rows that belong together may have been split apart",
    "duplicates": "copies of a row may have been split apart",
    "id_column": "a classifier may have learned from an ID",
    "training_rows": "training rows may have been scored",
    "unseen_class": "some tested classes were missing from the training rows",
    "paired_t": "the chosen test finds differences too often",
    "test_overlap": "the final test may repeat rows of the study",
    "final_test_worse": "it did worse on the rows that were set aside",
    "unmet_constraint": "a threshold does not meet its constraint",
    "subgroup": "some subgroups are served worse",
}
"""The cautions that could overturn a recommendation, in a few words each."""


class _Advice(NamedTuple):
    """The opening sentence with any remark on the gate, and the classifier that it names first."""

    classifier: str
    sentences: list[str]


def state_advice(results: Results) -> Iterator[Text]:
    """Yield the advice in one sentence, and any reason not to act on it yet."""
    yield Text(next(_recommend(results)), "strong")
    raised = {caution.code for caution in results.cautions}
    if doubts := [reason for code, reason in _REASONS_TO_WAIT.items() if code in raised]:
        yield Text(f"{join_names(doubts)}.", "doubt", "Read the cautions first")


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


def _advise(
    names: Sequence[str], ranked: Sequence[str], purpose: str, results: Results, *, is_settled: bool
) -> _Advice:
    """Advise these, the best first, as far as the gate and the final test allow.

    `is_settled` says that every other classifier in `ranked` is shown to be worse.
    """
    outcomes = results.gate_outcomes
    passed, failed = ([n for n in ranked if outcomes.get(n) is value] for value in (True, False))
    if names[0] in failed:
        opening = f"Do not use {names[0]}{purpose} yet: it has the best score, but fails the gate."
        return _Advice(names[0], [opening])
    names = [name for name in names if name not in failed]
    if results.confirmation:
        tested = results.confirmation.benchmarks[0].classifiers
        names = [names[0], *(name for name in names[1:] if name in tested)]
    # A gate that names no classifier is on each leaderboard's own leader, and so settles no tie.
    is_named = results.options.compare.gate is not None
    if passed and passed[0] in names and (is_named or len(results.leaderboards) == 1):
        names, is_settled = passed[:1], True
    if results.confirmation:
        names, is_settled = names[:1], True  # A final test confirms one classifier.
    opening = f"Use {names[0]}{purpose}, though it is not shown to be the best."
    if is_settled and len(names) <= _MAX_ALTERNATIVES:
        opening = f"Use {' or '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}{purpose}."
    return _Advice(names[0], [opening, *_remark_on_gate(names[0], passed, failed, is_named)])


def _remark_on_gate(
    advised: str, passed: Sequence[str], failed: Sequence[str], is_named: bool
) -> Iterator[str]:
    """Name those that fail the gate, and say so if the advised one has not been through it."""
    if failed:
        ending = ", and no other has been through it" if is_named and not passed else ""
        yield f"{join_names(failed)} {'fail' if failed[1:] else 'fails'} the gate{ending}."
    if is_named and passed and advised not in passed:
        verb = "pass" if passed[1:] else "passes"
        yield f"{join_names(passed)} {verb} the gate, which {advised} has not been through."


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
        named = reasons.name_guess(leaderboard, guess)
        yield f"No classifier here is shown to do better than {named}."
        yield f"The best one, {best}, {score}."
        yield "Look for better features or more rows before you use any."
        return
    beaten, close, untested = reasons.sort_rivals(leaderboard, options)
    guess = find_guess(leaderboard)
    useful = [n for n in (best, *close) if guess is None or beats_guess(leaderboard, n, guess)]
    names = list(dict.fromkeys([best, *useful]))
    is_settled = not untested and best == leaderboard.ranked[0] and len(useful) > len(close)
    advised, opening = _advise(names, leaderboard.order, purpose, results, is_settled=is_settled)
    yield from opening
    if advised != best:
        own_score = describe_score(leaderboard, advised, options.level)
        yield f"{advised} passes the gate, and {own_score}."
    yield f"{best} {score}."
    yield from reasons.allow_for_selection(leaderboard, best)
    yield from reasons.describe_wins(leaderboard, best, beaten, options)
    if untested:
        yield f"No test shows that it is better than {join_names(untested)}."
    if rewards_guessing(leaderboard):
        yield f"Guessing can score as well on {leaderboard.rank_by}, so weigh other metrics too."
    yield from reasons.name_unranked(leaderboard)
    yield _NEW_PARAGRAPH
    if close:
        yield from reasons.describe_tie(leaderboard, best, close, options)
    yield _NEW_PARAGRAPH
    threshold = describe_threshold(leaderboard, advised)
    mistakes = describe_mistakes(
        leaderboard.benchmark.classifiers[advised], "it" if threshold else advised
    )
    yield from filter(None, [threshold, mistakes])


def _list_dummies(results: Results) -> set[str]:
    return {
        name
        for benchmark in results.benchmarks
        for name, result in benchmark.classifiers.items()
        if result.info.is_dummy
    }


def _recommend_by_ranks(ranking: Ranking, results: Results) -> Iterator[str]:
    dummies = _list_dummies(results)
    best, *rest = ranking.ranked
    if best in dummies:
        yield "No classifier can be recommended, since guessing ranks best on these data sets."
        return
    standings = {name: ranking.standing(best, name) for name in rest}
    beaten = [name for name, one in standings.items() if one and one.relation == "better"]
    close = [name for name, one in standings.items() if one and name not in (*beaten, *dummies)]
    leaderboards = [one for one in results.leaderboards if one.protocol == ranking.protocol]
    if leaderboards and dummies.isdisjoint(beaten) and all(map(find_unbeaten_guess, leaderboards)):
        yield "No classifier is shown to do better than guessing on any of these data sets."
    else:
        purpose = f" on data like these {len(ranking.datasets)} sets"
        is_settled = _beats_all(ranking, best)
        passed = [name for name in close if results.gate_outcomes.get(name)][:1]
        names = [best, *passed] if results.options.compare.gate else [best]
        advised, opening = _advise(names, ranking.ranked, purpose, results, is_settled=is_settled)
        yield from opening
        if advised != best:
            yield f"{advised} passes the gate, which {best} has not been through."
    yield (
        f"By {ranking.metric}, {best} comes in place {ranking.mean_ranks[best]:.1f} of "
        f"{len(ranking.ranked)} on average."
    )
    if beaten:
        yield f"It beats {join_names(beaten)} by more than chance explains."
    if close:
        yield f"These data sets cannot separate it from {join_names(close)}; more of them might."
    if any(standings.get(name) and name not in beaten for name in dummies):
        yield "Its ranks do not show that it beats guessing."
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
    n_clear = sum(_beats_all(one, one.ranked[0]) for one in ranked)
    if len(leaders) > 1:
        counts = [f"{name} leads on {count}" for name, count in leaders.most_common()]
        everywhere = "both" if len(parts) == 2 else f"all {len(parts)}"
        yield f"No classifier leads on {everywhere} {noun}: {join_names(counts)}."
        if n_clear:
            yield "Go by the one whose setting is most like your own."
        else:
            yield "No leader is shown to beat all others, so the change of order could be chance."
        return
    (best,) = leaders
    if best in _list_dummies(results):
        yield f"No classifier can be recommended, since guessing leads on the {noun}."
        return
    if any(isinstance(one, Leaderboard) and find_unbeaten_guess(one) for one in ranked):
        yield f"{best} has the best scores, but is not always shown to do better than guessing."
        return
    yield from _advise([best], ranked[0].ranked, "", results, is_settled=n_clear > 0).sentences
    yield f"{best} leads on {len(ranked)} of the {len(parts)} {noun}."
    yield f"On {n_clear or 'none'} of them, it beats all others by more than chance explains."


def _beats_all(ranks: Leaderboard | Ranking, best: str) -> bool:
    standings = [ranks.standing(best, name) for name in ranks.ranked[1:]]
    wins = (one and one.relation == "better" and not one.fragile for one in standings)
    return bool(standings) and all(wins)


ADVICE = Section(name="advice", title="Recommendation", for_results=state_advice, place="opening")
REASONS = Section(name="reasons", title="Recommendation", for_results=give_reasons, place="opening")
