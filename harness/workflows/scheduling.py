"""The order in which the fits of a study or a sweep are made: all at once, or as a race."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from harness.fitting.fit_queue import FitQueue
from harness.fitting.fitter import Fitter
from harness.fitting.schedule import Batch
from harness.inference.race import MIN_SPLITS, N_KEPT, find_beaten, list_checkpoints
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import defined_mean
from harness.workflows.plan import StudyPlan

Round = dict[Fitter, Batch]
"""For each study, the fits that can be made without waiting for any of the others."""


def fit_studies(plans: Sequence[StudyPlan]) -> None:
    """Make the fits of these studies in one queue. Those that share a leaderboard race together."""
    by_leaderboard, at_once = defaultdict(list), Round()
    for plan in plans:
        if plan.options.race and list_checkpoints(plan.rows.partition, plan.choice.rank_by):
            by_leaderboard[_identify_leaderboard(plan)].append(plan)
        else:
            at_once[plan.fitter] = plan.requests
    races, queue = [Race(own) for own in by_leaderboard.values()], FitQueue()
    for rounds in zip_longest(
        [at_once], *(race.list_rounds() for race in races), fillvalue=Round()
    ):
        batches = {fitter: batch for one in rounds for fitter, batch in one.items()}
        Fitter.fit_together(batches, queue, sum(race.n_later_fits for race in races))


def describe_idle_race(plan: StudyPlan) -> Iterator[str]:
    """Say why `race` stops nothing, if the protocol is the reason."""
    partition, rank_by = plan.rows.partition, plan.choice.rank_by
    if plan.options.race and not list_checkpoints(partition, rank_by):
        need = f"more than {MIN_SPLITS} splits that are drawn at random"
        if rank_by.max_row_loss is not None:
            need += f", and for {rank_by.name} several repeats"
        yield f"race has no effect, since it needs {need}. Use protocol=repeated_kfold."


def _identify_leaderboard(plan: StudyPlan) -> Hashable:
    partition = plan.rows.partition
    scoring = partition.problem.digest_scoring(partition.distinct_test_rows)
    return plan.rows.dataset.name, partition.fingerprint, scoring, plan.choice.rank_by.name


@dataclass(eq=False)
class _Entry:
    """A classifier in a race. One that is not swept belongs to several studies.

    Attributes:
        signed_scores: Its score on each split so far, such that greater is better.
    """

    name: str
    plans: list[StudyPlan] = field(default_factory=list)
    signed_scores: list[float] = field(default_factory=list)

    def score_splits(self, n_done: int) -> bool:
        """Add the scores of the splits that are new, and tell whether all their fits succeeded."""
        plan = self.plans[0]
        metric = plan.choice.rank_by
        for split in plan.rows.partition.splits[len(self.signed_scores) : n_done]:
            if (predictions := plan.fitter.get_predictions(self.name, split)) is None:
                return False
            value = np.nan
            if not metric.missing_input(predictions):
                value = float(metric.signed(metric.value(MetricInput.of(predictions))))
            self.signed_scores.append(value)
        return True

    @property
    def mean(self) -> float:
        return float(np.nan_to_num(defined_mean(np.array(self.signed_scores)), nan=-np.inf))


class Race:
    """Fits the classifiers of one leaderboard split by split, and drops those that fall behind.

    Attributes:
        n_later_fits: How many fits follow the current round, unless further classifiers stop.
    """

    def __init__(self, plans: Sequence[StudyPlan]) -> None:
        entries: dict[Hashable, _Entry] = {}
        for plan in plans:
            for name in plan.specs:
                entries.setdefault(plan.fitter.identify(name), _Entry(name)).plans.append(plan)
        self._running = list(entries.values())
        self._partition, self._metric = plans[0].rows.partition, plans[0].choice.rank_by
        self._baselines = {plan.options.compare.baseline for plan in plans}
        self._gated = {plan.options.compare.gate for plan in plans}
        self.n_later_fits = 0

    def list_rounds(self) -> Iterator[Round]:
        """Yield each round's fits, which must be made before the next round is asked for."""
        n_earlier = 0
        for n_done in list_checkpoints(self._partition, self._metric):
            if len(self._running) <= N_KEPT:
                break
            names = self._list_names()
            self.n_later_fits = sum(
                len(own) * (sum(len(one.partition.splits) for one in plan.requests) - n_done)
                for plan, own in names.items()
            )
            yield {
                plan.fitter: [
                    replace(plan.requests[0], classifiers=own, splits=range(n_earlier, n_done))
                ]
                for plan, own in names.items()
            }
            self._stop_beaten(n_done)
            n_earlier = n_done
        # The last round also has the auxiliary fits, which only the finishers need.
        self.n_later_fits = 0
        yield {
            plan.fitter: [replace(request, classifiers=own) for request in plan.requests]
            for plan, own in self._list_names().items()
        }

    def _list_names(self) -> dict[StudyPlan, list[str]]:
        names = defaultdict(list)
        for entry in self._running:
            for plan in entry.plans:
                names[plan].append(entry.name)
        return names

    def _stop_beaten(self, n_done: int) -> None:
        """A classifier with a failed fit cannot be ranked, so it stops too."""
        running = [entry for entry in self._running if entry.score_splits(n_done)]
        if len(running) > N_KEPT:
            scores = np.array([entry.signed_scores for entry in running])
            is_beaten = find_beaten(scores, len(self._partition.splits))
            # Where the gate's classifier is swept, its best setting is enough to decide the gate.
            gated = [entry for entry in running if entry.name in self._gated]
            best_gated = max(gated, key=lambda entry: entry.mean, default=None)
            running = [
                entry
                for entry, is_behind in zip(running, is_beaten, strict=True)
                if not is_behind or entry is best_gated or entry.name in self._baselines
            ]
        self._running = running
