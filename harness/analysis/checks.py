"""The registry of checks on a leaderboard. To add a caution, write a check and list it in CHECKS.

A check reads only the leaderboard, and never the options. So a run raises the same cautions after
it has been saved, loaded and compared.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from harness.analysis.decision_checks import (
    find_unequal_constraints,
    find_unmet_constraints,
    find_worse_subgroups,
)
from harness.analysis.unseen_classes import is_spoiled
from harness.cautions import Caution
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import prepare_scores
from harness.inference.stability import WEAKNESSES, find_weaknesses
from harness.metrics.catalogue import find_built_in
from harness.metrics.rowwise import ACCURACY
from harness.results.guessing import (
    ACCURACY_METRICS,
    Guess,
    find_guess,
    find_unbeaten_guess,
    list_ranked_learners,
)
from harness.results.leaderboard import Leaderboard
from harness.text import digits_for, format_number, join_names

MIN_CLASS_ROWS = 10


@dataclass(frozen=True)
class Check:
    """A reason to doubt a leaderboard.

    Attributes:
        code: The caution's stable code, which needs a row in docs/cautions.md.
        find: Yields a message for each case that it finds, saying what is wrong and what to do.
        needs_predictions: False if it also applies to a table of fold scores.
    """

    code: str
    find: Callable[[Leaderboard], Iterable[str]]
    needs_predictions: bool = True


def find_cautions(leaderboard: Leaderboard) -> list[Caution]:
    """Run every check that applies."""
    return [
        Caution(check.code, message)
        for check in CHECKS
        if leaderboard.benchmark.has_predictions or not check.needs_predictions
        for message in check.find(leaderboard)
    ]


def _failed_fits(leaderboard: Leaderboard) -> Iterator[str]:
    for name, result in leaderboard.benchmark.classifiers.items():
        if causes := Counter(failure.cause for failure in result.failures):
            cause = causes.most_common(1)[0][0].rstrip(".")
            if len(causes) > 1:
                cause += f" ({len(causes) - 1} other causes are in results.json)"
            if not result.n_failed_splits:
                cause += ". All its test splits are complete, so it keeps its rank"
            advice = "Mend it and run again; the other fits are kept."
            if leaderboard.benchmark.unseen_share:
                advice = "Some splits' training rows lack a class, so mend the splits first."
            yield f"{name} failed in {causes.total()} of its fits: {cause}. {advice}"


def _fragile_wins(leaderboard: Leaderboard) -> Iterator[str]:
    fragile = leaderboard.deciding.take(np.flatnonzero(leaderboard.deciding.fragile))
    if wins := [f"{one.winner} over {one.b if one.winner == one.a else one.a}" for one in fragile]:
        yield (
            f"The record-level test does not confirm the win of {join_names(wins)}. "
            "Treat it as likely, not shown, until more data bears it out."
        )


def _plain_t_test_decides(leaderboard: Leaderboard) -> Iterator[str]:
    if "paired_t" in leaderboard.deciding.test.name:
        yield (
            "The plain paired t-test takes splits to be independent, though they share training "
            "rows, so it finds differences too often. Use compare.test=auto to decide."
        )


def _no_valid_test(leaderboard: Leaderboard) -> Iterator[str]:
    untested = {*leaderboard.deciding.test.name} <= {"none"}
    if leaderboard.benchmark.partition.scheme == "loo" and len(leaderboard.ranked) > 1 and untested:
        yield "Under leave-one-out no test holds its error rate. Use protocol=repeated_kfold."


def _selected_winner(leaderboard: Leaderboard) -> Iterator[str]:
    benchmark, ranked = leaderboard.benchmark, leaderboard.ranked
    n_candidates = len(ranked) + len(benchmark.stopped)
    if benchmark.has_picked_winner and ranked and n_candidates > 1:
        best = leaderboard.estimate(ranked[0])
        corrected = best.extras.get("bbc_cv", math.nan)
        digits = digits_for(best.high - best.low)
        seen, expected = (format_number(value, digits) for value in (best.value, corrected))
        advice = f"Report {expected}, the score corrected for that (bbc_cv)."
        if math.isnan(corrected):
            advice = "No corrected score (bbc_cv) could be computed, so confirm it on new rows."
        elif seen == expected or not leaderboard.is_worse(
            leaderboard.rank_by, corrected, best.value
        ):
            return  # The winner was so clear that picking it flattered nothing.
        yield (
            f"{ranked[0]} was picked as the best of {n_candidates}, which flatters its "
            f"{seen}. {advice}"
        )


def _small_classes(leaderboard: Leaderboard) -> Iterator[str]:
    partition, min_rows = leaderboard.benchmark.partition, MIN_CLASS_ROWS
    if partition.scheme == "folds":
        min_rows = max(min_rows, len(partition.splits) // len(partition.repeat_slices))
    counts = leaderboard.benchmark.dataset.class_counts
    if small := [f'"{label}" ({n})' for label, n in counts.items() if 0 < n < min_rows]:
        yield (
            f"Few rows are {join_names(small)}: a split may lack them, and figures by class are "
            f"rough. Gather more{', or merge classes' if len(counts) > 2 else ''}."
        )


def _reversed_scores(leaderboard: Leaderboard) -> Iterator[str]:
    if "roc_auc" not in leaderboard.greater_is_better or is_spoiled(leaderboard.benchmark):
        return
    areas = {name: leaderboard.estimate(name, "roc_auc").value for name in leaderboard.order}
    if below := [f"{name} ({area:.3f})" for name, area in areas.items() if area < 0.5 - 1e-9]:
        reason = "carry no signal or are reversed: check which class they are for"
        if all(one.info.estimator for one in leaderboard.benchmark.classifiers.values()):
            reason = "are of no use on new rows"
        yield f"ROC AUC is under 0.5 for {join_names(below)}. The scores {reason}."


def _costs_ignored(leaderboard: Leaderboard) -> Iterator[str]:
    results = leaderboard.benchmark.classifiers.items()
    if names := [name for name, result in results if result.predictions.rule.ignores_costs]:
        advice = "Give probabilities for them."
        if all(leaderboard.benchmark.classifiers[name].info.estimator for name in names):
            advice = "In a study, a classifier's calibrate=sigmoid gives it probabilities."
            if leaderboard.benchmark.problem.positive is not None:
                advice = "In a study, threshold=cost tunes a threshold on their scores."
        listed = join_names(names)
        yield f"Without probabilities, the decisions of {listed} ignore the costs. {advice}"


def _no_better_than_majority(leaderboard: Leaderboard) -> Iterator[str]:
    """Only the ranking metric counts, since a user who chose another gives up accuracy for it."""
    if is_spoiled(leaderboard.benchmark) or leaderboard.rank_by == "cost":
        return
    if unbeaten := find_unbeaten_guess(leaderboard):
        advice = "Check that the features say something about the target."
        if leaderboard.rank_by in ACCURACY_METRICS:
            advice = "Check the features, or see whether rank_by=roc_auc finds a signal."
        yield f"{_describe_guess(leaderboard, unbeaten)}, which none is shown to beat. {advice}"
    elif leaderboard.rank_by in ACCURACY_METRICS and (guess := find_guess(leaderboard)):
        scores = {n: leaderboard.estimate(n).value for n in list_ranked_learners(leaderboard)}
        if names := [
            name
            for name, score in scores.items()
            if math.isclose(score, guess.value, abs_tol=1e-12)
            or leaderboard.is_worse(leaderboard.rank_by, score, guess.value)
        ]:
            yield (
                f"{_describe_guess(leaderboard, guess)}, and {join_names(names)} "
                f"{'do no better, so avoid them' if names[1:] else 'does no better, so avoid it'}."
            )


def _no_cheaper_than_constant(leaderboard: Leaderboard) -> Iterator[str]:
    if leaderboard.rank_by == "cost" and (guess := find_unbeaten_guess(leaderboard)):
        yield (
            f"{_describe_guess(leaderboard, guess)}, which none is shown to beat. At these costs, "
            "no classifier is shown to be worth having. Check the costs and the features."
        )


def _describe_guess(leaderboard: Leaderboard, guess: Guess) -> str:
    subject = guess.description[0].upper() + guess.description[1:]
    return f"{subject} has {leaderboard.rank_by} {guess.value:.3f}"


def _unstable_decisions(leaderboard: Leaderboard) -> Iterator[str]:
    benchmark = leaderboard.benchmark
    if is_spoiled(benchmark):
        return
    design, n_units = SamplingDesign(benchmark.partition, 0), benchmark.dataset.n_groups
    shown = dict.fromkeys([leaderboard.rank_by, *leaderboard.greater_is_better])
    metrics = find_built_in(shown, benchmark.problem)
    names_by_doubt = defaultdict(list)
    for name in list_ranked_learners(leaderboard):
        accuracy = prepare_scores(benchmark.classifiers[name], design)(ACCURACY)
        found = find_weaknesses(accuracy, metrics, n_units or benchmark.dataset.n_rows)
        for metric, weakness in found.items():
            if not math.isnan(leaderboard.estimate(name, metric).low):
                names_by_doubt[weakness, metric].append(name)
    sentences, is_ranking_affected = [], False
    for weakness in WEAKNESSES:
        if affected := [metric for metric in shown if names_by_doubt[weakness, metric]]:
            names = dict.fromkeys(
                x for metric in affected for x in names_by_doubt[weakness, metric]
            )
            is_ranking_affected |= leaderboard.rank_by in affected
            sentences.append(
                f"For {join_names(list(names))}, {weakness.description}, so the intervals and "
                f"tests of {join_names(affected)} may be too sure."
            )
    if sentences and not is_ranking_affected:
        sentences.append(f"Those of {leaderboard.rank_by} hold up better.")
    if sentences:
        yield " ".join(sentences)


def _hard_probabilities(leaderboard: Leaderboard) -> Iterator[str]:
    if leaderboard.rank_by != "log_loss":
        return
    results = leaderboard.benchmark.classifiers
    y_scores = {name: np.asarray(results[name].predictions.y_score) for name in leaderboard.ranked}
    if names := [name for name, y_score in y_scores.items() if np.isin(y_score, (0, 1)).all()]:
        yield (
            f"The probabilities of {join_names(names)} are all 0 or 1, so log loss only counts "
            "misses at an arbitrary price, and its tests may be too sure. "
            "Rank by brier or accuracy."
        )


CHECKS = (
    Check("failed_fits", _failed_fits),
    Check("fragile", _fragile_wins),
    Check("paired_t", _plain_t_test_decides, needs_predictions=False),
    Check("no_verdict", _no_valid_test),
    Check("selection", _selected_winner),
    Check("small_class", _small_classes),
    Check("reversed_scores", _reversed_scores),
    Check("costs_ignored", _costs_ignored),
    Check("no_better_than_majority", _no_better_than_majority),
    Check("no_cheaper_than_constant", _no_cheaper_than_constant),
    Check("unmet_constraint", find_unmet_constraints),
    Check("unmet_constraint", find_unequal_constraints),
    Check("subgroup", find_worse_subgroups),
    Check("rough_interval", _unstable_decisions),
    Check("rough_interval", _hard_probabilities),
)
