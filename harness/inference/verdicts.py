"""From paired tests to verdicts. All the pairs of one metric are adjusted as one family."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal, NamedTuple, Self

from harness.inference.estimates import EXCLUSION_NOTE
from harness.inference.interval_formulas import excludes
from harness.inference.metric_scores import Pair
from harness.inference.paired_formulas import PairedTest, Posterior, Side, holm
from harness.inference.paired_tests import PAIRED_TESTS, run_test
from harness.inference.rows_needed import Outlook, detectable_gap, find_outlook
from harness.options import Options

Verdict = Literal["a_better", "b_better", "equivalent", "identical", "inconclusive", "unavailable"]
Relation = Literal["better", "worse", "equivalent", "identical", "inconclusive", "unavailable"]

REFERENCE_TESTS = {
    "paired_t": "the textbook figure: splits share training rows, so its p is too small",
    "corrected_t": "for reference: with some learners its p is too small",
}
"""The tests that are listed after a pair's deciding test, each with its note."""


@dataclass(frozen=True)
class Untestable:
    """A pair of classifiers that cannot be tested, as when one of them failed.

    Attributes:
        is_in_family: Whether Holm's adjustment counts it. That holds for the pairs that a race left
            untested, since their scores decided which others are tested.
    """

    reason: str
    is_in_family: bool = False


Family = Mapping[tuple[str, str], Pair | Untestable]
"""The scores of each pair of classifiers (a, b) on one metric."""


class Tally(NamedTuple):
    """How often a classifier scored better than, the same as and worse than a rival."""

    wins: int
    ties: int
    losses: int


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A test of a against b on one metric. Only a pair's deciding test has a verdict.

    Attributes:
        fragile: Whether it is a win that the row-level test does not confirm.
        detectable: The true difference that this study would find four times in five.
        outlook: For an inconclusive test, what would settle it. Only its rows are saved.
        posterior: The probabilities that a is better, within the margin, or worse.
        tally: Over several data sets, a's wins, ties and losses against b.
    """

    metric: str
    a: str
    b: str
    test: PairedTest
    p_adjusted: float
    verdict: Verdict | None = None
    fragile: bool = False
    detectable: float = math.nan
    outlook: Outlook = field(default_factory=Outlook)
    posterior: Posterior | None = None
    tally: Tally | None = None

    @property
    def deciding(self) -> bool:
        return self.verdict is not None

    @property
    def rows_needed(self) -> float:
        """About how many rows would settle an inconclusive test, or NaN."""
        return self.outlook.rows

    @property
    def winner(self) -> str | None:
        """The classifier that is shown to be better, if one is."""
        return {"a_better": self.a, "b_better": self.b}.get(self.verdict or "")


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A deciding comparison as seen from one classifier: its score minus the other's."""

    relation: Relation
    difference: float
    low: float
    high: float
    p: float
    p_adjusted: float
    fragile: bool
    detectable: float
    outlook: Outlook
    test: str
    note: str
    posterior: Posterior | None
    tally: Tally | None

    @property
    def rows_needed(self) -> float:
        """About how many rows would settle an inconclusive test, or NaN."""
        return self.outlook.rows

    @classmethod
    def among(
        cls, deciding: Mapping[tuple[str, str], Comparison], classifier: str, other: str
    ) -> Self | None:
        """Find the comparison of two classifiers, whichever of them it has as a."""
        comparison = deciding.get((classifier, other)) or deciding.get((other, classifier))
        if comparison is None or comparison.verdict is None:
            return None
        test, posterior, tally = comparison.test, comparison.posterior, comparison.tally
        difference, low, high = test.difference, test.low, test.high
        if comparison.a != classifier:
            difference, low, high = -difference, -high, -low
            posterior = posterior and Posterior(*posterior[::-1])
            tally = tally and Tally(*tally[::-1])
        relation: Relation
        if comparison.verdict == "a_better" or comparison.verdict == "b_better":
            relation = "better" if comparison.winner == classifier else "worse"
        else:
            relation = comparison.verdict
        return cls(
            relation=relation,
            difference=difference,
            low=low,
            high=high,
            p=test.p,
            p_adjusted=comparison.p_adjusted,
            fragile=comparison.fragile,
            detectable=comparison.detectable,
            outlook=comparison.outlook,
            test=test.name,
            note=test.note,
            posterior=posterior,
            tally=tally,
        )


def list_pairs(names: Sequence[str], baseline: str | None) -> list[tuple[str, str]]:
    """Return the pairs (a, b) to compare: each classifier with the baseline, or else all pairs."""
    if baseline is None:
        return list(combinations(names, 2))
    return [(name, baseline) for name in names if name != baseline]


def side_of(alternative: str, sign: int) -> Side:
    """Translate "a is better" into the side of a - b, for a metric of this direction."""
    if alternative == "two-sided":
        return "two-sided"
    return "greater" if (alternative == "better") == (sign > 0) else "less"


def adjust_p_values(
    tests: Sequence[PairedTest], options: Options, n_untested: int = 0
) -> list[float]:
    """Return the p-values of one family of tests, adjusted as `compare.adjust` says.

    The family has `n_untested` further members, which count as if their p-values were 1.
    """
    p = [test.p for test in tests]
    if options.compare.adjust != "holm":
        return p
    return list(holm(p + [1.0] * n_untested).tolist()[: len(p)])


def compare_pairs(
    family: Family, metric: str, sign: int, options: Options, n_rows: int = 0
) -> list[Comparison]:
    """Return each pair's deciding comparison, followed by the t-tests that do not decide.

    `n_rows` is the size of the data set, for a partition that lacks the rows that were not tested.
    """

    n_untested = sum(isinstance(pair, Untestable) and pair.is_in_family for pair in family.values())

    def test_all(method: str) -> list[Comparison]:
        side = side_of(options.compare.alternative, sign)
        tests = [_test(pair, method, options.level, side) for pair in family.values()]
        adjusted = adjust_p_values(tests, options, n_untested)
        return [
            Comparison(metric=metric, a=a, b=b, test=test, p_adjusted=p)
            for (a, b), test, p in zip(family, tests, adjusted, strict=True)
        ]

    tested = test_all(options.compare.test)
    deciding = [
        _decide(comparison, pair, n_rows, alpha, options)
        for comparison, pair, alpha in zip(
            tested, family.values(), _list_own_alphas(tested, options), strict=True
        )
    ]
    if any(map(_needs_confirmation, deciding)):
        deciding = [
            replace(one, fragile=_needs_confirmation(one) and record.p_adjusted >= options.alpha)
            for one, record in zip(deciding, test_all("record"), strict=True)
        ]
    if options.compare.test == "paired_t" or not any(map(_has_paired_splits, family.values())):
        return deciding
    comparisons = []
    references = map(test_all, REFERENCE_TESTS)
    for pair, one, *others in zip(family.values(), deciding, *references, strict=True):
        comparisons.append(one)
        if _has_paired_splits(pair):
            comparisons += [_add_note(row) for row in others if row.test.name != one.test.name]
    return comparisons


def _has_paired_splits(pair: Pair | Untestable) -> bool:
    """Whether a t-test over splits applies. Training runs on one test set are not paired."""
    return isinstance(pair, Pair) and not pair.has_runs and len(pair.a.by_split) > 1


def _add_note(reference: Comparison) -> Comparison:
    test = reference.test
    return replace(reference, test=replace(test, note=test.note or REFERENCE_TESTS[test.name]))


def _list_own_alphas(tested: Sequence[Comparison], options: Options) -> list[float]:
    """Return the level below which each p-value must fall, if the p-values keep their order.

    Holm's method divides alpha by the number of p-values that are at least as large, and by more
    where a slightly smaller one must pass first.
    """
    if options.compare.adjust != "holm":
        return [options.alpha] * len(tested)
    ordered = sorted(one.test.p for one in tested if not math.isnan(one.test.p))
    alphas = []
    for one in tested:
        p, divisor = one.test.p, 1.0
        if p > 0:
            divisor = max(len(ordered) - bisect_left(ordered, p), one.p_adjusted / p)
        alphas.append(options.alpha / divisor)
    return alphas


def _test(pair: Pair | Untestable, method: str, level: float, side: Side) -> PairedTest:
    if isinstance(pair, Untestable):
        return PairedTest(name="none", note=pair.reason)
    test = run_test(pair, method, level, side)
    if pair.identical and test.name != "none":
        return PairedTest(name=test.name, difference=0.0, df=test.df, p=1.0, note="no difference")
    if excludes(test.low, test.high, test.difference):
        return replace(test, note="; ".join(filter(None, [test.note, EXCLUSION_NOTE])))
    return test


def _decide(
    comparison: Comparison, pair: Pair | Untestable, n_rows: int, own_alpha: float, options: Options
) -> Comparison:
    """Give the verdict: the first of the conditions in docs/inference.md that holds."""
    test, margin = comparison.test, options.compare.margin
    if isinstance(pair, Untestable) or math.isnan(test.p):
        return replace(comparison, verdict="unavailable")
    method, difference = PAIRED_TESTS[test.name], pair.difference
    if method.posterior:
        comparison = replace(comparison, posterior=method.posterior(pair, margin or 0.0))
    if pair.identical:
        return replace(comparison, verdict="identical")
    has_interval = not math.isnan(test.low)
    if margin and has_interval and max(-test.low, test.high, abs(difference)) < margin:
        return replace(comparison, verdict="equivalent")
    points_the_same_way = min(method.direction(test) * difference, test.difference * difference) > 0
    if comparison.p_adjusted < options.alpha and points_the_same_way:
        a_wins = pair.metric.sign * difference > 0
        return replace(comparison, verdict="a_better" if a_wins else "b_better")
    n_rows = n_rows or len(pair.design.partition.problem)
    return replace(
        comparison,
        verdict="inconclusive",
        detectable=detectable_gap(
            test.standard_error, test.df, options.alpha, options.compare.sides
        ),
        outlook=find_outlook(pair, test, n_rows, own_alpha, options),
    )


def _needs_confirmation(comparison: Comparison) -> bool:
    return comparison.winner is not None and PAIRED_TESTS[comparison.test.name].may_be_fragile
