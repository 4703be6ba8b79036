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
    """A classifier in a race. One that is not swept belongs to several studies."""

    name: str
    plans: list[StudyPlan] = field(default_factory=list)
    _signed_scores: list[float] = field(default_factory=list)

    @property
    def has_failed(self) -> bool:
        return self.plans[0].fitter.has_failed(self.name)

    def score_splits(self, n_done: int) -> list[float]:
        """Return its score on each of the first splits, such that greater is better."""
        plan = self.plans[0]
        metric = plan.choice.rank_by
        for split in plan.rows.partition.splits[len(self._signed_scores) : n_done]:
            predictions, value = plan.fitter.get_predictions(self.name, split), np.nan
            if not metric.missing_input(predictions):
                value = float(metric.signed(metric.value(MetricInput.of(predictions))))
            self._signed_scores.append(value)
        return self._signed_scores[:n_done]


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
        self._entries = list(entries.values())
        self._partition, self._metric = plans[0].rows.partition, plans[0].choice.rank_by
        self._baselines = {plan.options.compare.baseline for plan in plans}
        self._gated = {plan.options.compare.gate for plan in plans}
        self.n_later_fits = 0

    def list_rounds(self) -> Iterator[Round]:
        """Yield each round's fits, which must be made before the next round is asked for.

        A classifier with a failed fit cannot be ranked, and may have stopped the one that should
        win. So the race then starts again without it, from the fits that it has made.
        """
        running, n_earlier = self._entries, 0
        checkpoints = list_checkpoints(self._partition, self._metric)
        while running:
            n_done = next((n for n in checkpoints if n > n_earlier and len(running) > N_KEPT), None)
            yield self._make_round(running, n_earlier, n_done)
            if any(entry.has_failed for entry in running):
                running, n_earlier = [one for one in self._entries if not one.has_failed], 0
            elif n_done is None:
                return
            else:
                running, n_earlier = self._drop_beaten(running, n_done), n_done

    def _make_round(self, running: Sequence[_Entry], n_earlier: int, n_done: int | None) -> Round:
        """Without `n_done` it is the last round, with the auxiliary fits that finishers need."""
        names = defaultdict(list)
        for entry in running:
            for plan in entry.plans:
                names[plan].append(entry.name)
        batches, self.n_later_fits = Round(), 0
        for plan, own in names.items():
            requests = [replace(request, classifiers=own) for request in plan.requests]
            if n_done is not None:
                n_splits = sum(len(request.partition.splits) for request in requests)
                self.n_later_fits += len(own) * (n_splits - n_done)
                requests = [replace(requests[0], splits=range(n_earlier, n_done))]
            batches[plan.fitter] = requests
        return batches

    def _drop_beaten(self, running: Sequence[_Entry], n_done: int) -> list[_Entry]:
        scores = np.array([entry.score_splits(n_done) for entry in running])
        is_beaten = find_beaten(scores, len(self._partition.splits))
        # Where the gate's classifier is swept, its best setting is enough to decide the gate.
        if gated := [at for at, entry in enumerate(running) if entry.name in self._gated]:
            means = np.nan_to_num(defined_mean(scores[gated].T), nan=-np.inf)
            is_beaten[gated[means.argmax()]] = False
        return [
            entry
            for entry, is_behind in zip(running, is_beaten, strict=True)
            if not is_behind or entry.name in self._baselines
        ]
