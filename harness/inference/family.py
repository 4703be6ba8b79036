"""All the pairs of classifiers that are compared on one metric, and their tests.

The number of pairs grows with the square of the number of classifiers. So the tests that every
resampled study runs are computed for all pairs at once, and any other test pair by pair.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import SupportsIndex

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.inference.columns import Columns
from harness.inference.contrasts import Contrasts
from harness.inference.interval_formulas import standard_errors
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, Side, studentize
from harness.inference.paired_tests import clip_to_range, run_test
from harness.inference.repeated_variance import measure_terms
from harness.metrics.metric import Metric

_SCORES_AT_ONCE = 5_000_000


@dataclass(frozen=True)
class Untestable:
    """Why a classifier cannot be tested against any other, as when its fits failed.

    Attributes:
        is_in_family: Whether Holm's adjustment counts its pairs. That holds for those that a race
            left untested, since their scores decided which others are tested.
    """

    reason: str
    is_in_family: bool = False


def list_pairs(names: Sequence[str], baseline: str | None) -> list[tuple[str, str]]:
    """Return the pairs (a, b) to compare: each classifier with the baseline, or else all pairs."""
    if baseline is None:
        return list(combinations(names, 2))
    return [(name, baseline) for name in names if name != baseline]


@dataclass(frozen=True, eq=False)
class Family:
    """The classifiers' scores on one metric. Arrays have one value for each of `list_pairs`."""

    scores: Mapping[str, MetricScores]
    baseline: str | None = None
    untestable: Mapping[str, Untestable] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions[0])

    @property
    def metric(self) -> Metric:
        return self.members[0].metric

    @cached_property
    def members(self) -> list[MetricScores]:
        return list(self.scores.values())

    @cached_property
    def positions(self) -> tuple[Ints, Ints]:
        """Where each pair's a and b stand among the members."""
        if self.baseline is None:
            a, b = np.triu_indices(len(self.scores), 1)
            return a, b
        baseline = list(self.scores).index(self.baseline)
        others = np.delete(np.arange(len(self.scores)), baseline)
        return others, np.full(len(others), baseline)

    def spread(self, by_member: Sequence[object], dtype: type = float) -> tuple[Array, Array]:
        """Turn one value for each classifier into that of each pair's a, and that of its b."""
        values: Array = np.array(by_member, dtype)
        return values[self.positions[0]], values[self.positions[1]]

    def get_pair(self, index: SupportsIndex) -> Pair:
        """Return the pair at this position, which must be testable."""
        return Pair(*(self.members[side[index]] for side in self.positions))

    def find(self, a: str, b: str) -> Pair | Untestable:
        """Return the pair of these two classifiers, or why it cannot be tested."""
        obstacles = (self.untestable[name] for name in (a, b) if name in self.untestable)
        obstacle = min(obstacles, key=lambda one: one.is_in_family, default=None)
        return obstacle or Pair(self.scores[a], self.scores[b])

    @cached_property
    def obstacles(self) -> tuple[Array, Array]:
        """Why each pair cannot be tested, or "", and whether Holm's adjustment still counts it."""
        own = [self.untestable.get(name, Untestable("", True)) for name in self.scores]
        of_a, of_b = self.spread([one.reason for one in own], object)
        counts_a, counts_b = self.spread([one.is_in_family for one in own], bool)
        blames_a = (of_a != "") & (counts_b | ~counts_a)
        return np.where(blames_a, of_a, of_b), counts_a & counts_b

    @cached_property
    def is_testable(self) -> Array:
        return np.asarray(self.obstacles[0] == "")

    @property
    def n_untested(self) -> int:
        """How many pairs have no test, and still count in Holm's adjustment."""
        return int(np.count_nonzero(self.obstacles[1] & ~self.is_testable))

    @cached_property
    def differences(self) -> Floats:
        """The estimate of a minus that of b, or their distances from the metric's ideal."""
        a, b = self.spread([one.value for one in self.members])
        if (ideal := self.metric.ideal) is not None:
            return np.asarray(np.abs(a - ideal) - np.abs(b - ideal))
        return np.asarray(a - b)

    @cached_property
    def is_identical(self) -> Array:
        """Whether the two agree in everything that the metric reads."""
        found = self.is_testable & ~(np.abs(self.differences) > 1e-9)
        found[found] = [self.get_pair(index).identical for index in np.flatnonzero(found)]
        return np.asarray(found)

    @cached_property
    def has_paired_splits(self) -> Array:
        """Whether a t-test over splits applies. Training runs on one test set are not paired."""
        a, b = self.spread([not x.has_runs and len(x.by_split) > 1 for x in self.members], bool)
        return np.asarray(self.is_testable & a & b)


def run_tests(family: Family, name: str, level: float, side: Side) -> Columns[PairedTest]:
    """Give each pair the test that `run_test` gives it, or the reason why it has none."""
    tests = Columns.fill(PairedTest, len(family), name="none", note=family.obstacles[0])
    is_left = family.is_testable.copy()
    for pairs, found in _test_together(family, name, level, side):
        # Without a standard error, a pair needs the note that `run_test` writes.
        usable = np.flatnonzero(found.standard_error > 0)
        tests.put(pairs[usable], found.take(usable))
        is_left[pairs[usable]] = False
    if len(left := np.flatnonzero(is_left)):
        alone = (run_test(family.get_pair(index), name, level, side) for index in left)
        tests.put(left, Columns.of(PairedTest, alone))
    return tests


def _test_together(
    family: Family, name: str, level: float, side: Side
) -> Iterator[tuple[Ints, Columns[PairedTest]]]:
    """Yield the positions of some pairs with their tests, if the test can be run on arrays."""
    if family.metric.ideal is not None or np.count_nonzero(family.is_testable) < 2:
        return
    first = family.get_pair(int(family.is_testable.argmax())).a
    if first.partition.scheme not in ("folds", "resampled"):
        return
    if name in ("paired_t", "corrected_t"):
        ratio = first.partition.test_to_train if name == "corrected_t" else 0.0
        if len(first.by_split) > 1 and ratio >= 0:
            yield from _run_t_tests(family, first, name, ratio, level, side)
    elif name in ("auto", "record") and first.has_predictions:
        has_variance = first.influence is not None and first.design.n_units > 1
        if has_variance:
            yield _run_record_tests(family, first, level, side)


def _select(
    family: Family, first: MetricScores, suits: Callable[[MetricScores], bool] = lambda one: True
) -> tuple[list[MetricScores], Ints, Contrasts]:
    """Return the testable classifiers that suit a test, and the pairs among them."""
    is_chosen = np.array(
        [
            name not in family.untestable and one.design is first.design and suits(one)
            for name, one in family.scores.items()
        ]
    )
    (a, b), numbers = family.positions, np.cumsum(is_chosen) - 1
    pairs = np.flatnonzero(is_chosen[a] & is_chosen[b])
    chosen = [family.members[position] for position in np.flatnonzero(is_chosen)]
    return chosen, pairs, Contrasts(numbers[a[pairs]], numbers[b[pairs]])


def _run_t_tests(
    family: Family, first: MetricScores, name: str, ratio: float, level: float, side: Side
) -> Iterator[tuple[Ints, Columns[PairedTest]]]:
    chosen, pairs, contrasts = _select(family, first, lambda x: bool(np.isfinite(x.by_split).all()))
    by_split, n_splits = np.array([one.by_split for one in chosen]), len(first.by_split)
    step = max(1, _SCORES_AT_ONCE // n_splits)
    for part in (slice(start, start + step) for start in range(0, len(pairs), step)):
        d = by_split[contrasts.a[part]] - by_split[contrasts.b[part]]
        figures = studentize(d.mean(axis=1), standard_errors(d, ratio), n_splits - 1, level, side)
        yield pairs[part], Columns.fill(PairedTest, len(d), name=name, **figures)


def _run_record_tests(
    family: Family, first: MetricScores, level: float, side: Side
) -> tuple[Ints, Columns[PairedTest]]:
    chosen, pairs, contrasts = _select(family, first)
    design, metric = first.design, first.metric
    if design.has_repeats:
        variance = measure_terms([one.parts for one in chosen], metric, design, contrasts).variance
    else:
        by_unit = np.array([design.repeats.by_unit(np.asarray(one.influence)) for one in chosen])
        of_fixed_models = contrasts.variance(by_unit) / design.n_units
        variance = design.inflate(1.0, np.empty(0), metric.threshold_sensitive) * of_fixed_models
    steps = np.array([one.resolution for one in chosen])
    errors = np.sqrt(variance + np.maximum(steps[contrasts.a], steps[contrasts.b]) ** 2)
    has_many_classes = design.has_repeats and np.count_nonzero(design.class_counts) > 2
    is_df_shared = not (has_many_classes or first.rests_on_heavy_rows)
    df = np.array([family.get_pair(index).df for index in (pairs[:1] if is_df_shared else pairs)])
    figures = studentize(family.differences[pairs], errors, df, level, side)
    figures |= {end: clip_to_range(figures[end], metric) for end in ("low", "high")}
    return pairs, Columns.fill(PairedTest, len(pairs), name="record", **figures)
