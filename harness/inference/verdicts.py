"""From paired tests to verdicts. All the pairs of one metric are adjusted as one family."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from harness.arrays import Array, Floats
from harness.inference.columns import Columns
from harness.inference.estimates import EXCLUSION_NOTE
from harness.inference.family import Family, run_tests
from harness.inference.interval_formulas import excludes
from harness.inference.paired_formulas import PairedTest, Posterior, Side, holm
from harness.inference.paired_tests import PAIRED_TESTS
from harness.inference.rows_needed import Outlook, detectable_gap, find_outlooks
from harness.options import Options

Verdict = Literal["a_better", "b_better", "equivalent", "identical", "inconclusive", "unavailable"]
Relation = Literal["better", "worse", "equivalent", "identical", "inconclusive", "unavailable"]

REFERENCE_TESTS = {
    "paired_t": "the textbook figure: splits share training rows, so its p is too small",
    "corrected_t": "for reference: with some learners its p is too small",
}
"""The tests that are listed after a pair's deciding test, each with its note."""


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
        outlook: For an inconclusive test, what would settle it.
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
    def of(cls, comparison: Comparison, classifier: str) -> Self:
        """See a deciding comparison from one of its two classifiers."""
        assert comparison.verdict is not None, "only a deciding test has a verdict"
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


def side_of(alternative: str, sign: int) -> Side:
    """Translate "a is better" into the side of a - b, for a metric of this direction."""
    if alternative == "two-sided":
        return "two-sided"
    return "greater" if (alternative == "better") == (sign > 0) else "less"


def adjust_p_values(p: ArrayLike, options: Options, n_untested: int = 0) -> Floats:
    """Return the p-values of one family of tests, adjusted as `compare.adjust` says.

    The family has `n_untested` further members, which count as if their p-values were 1.
    """
    values = np.asarray(p, float)
    if options.compare.adjust != "holm":
        return values
    return holm(np.concatenate([values, np.ones(n_untested)]))[: len(values)]


def compare_pairs(family: Family, options: Options, n_rows: int = 0) -> Columns[Comparison]:
    """Return each pair's deciding comparison, followed by the t-tests that do not decide.

    `n_rows` is the size of the data set, for a partition that lacks the rows that were not tested.
    """
    if not len(family):
        return Columns.of(Comparison, [])
    deciding = _test_all(family, options.compare.test, options)
    _decide(deciding, family, n_rows or len(family.members[0].partition.problem), options)
    may_be_fragile = [name for name, method in PAIRED_TESTS.items() if method.may_be_fragile]
    is_win = (deciding.verdict == "a_better") | (deciding.verdict == "b_better")
    if (is_unconfirmed := is_win & np.isin(deciding.test.name, may_be_fragile)).any():
        record = _test_all(family, "record", options)
        deciding.fragile[:] = is_unconfirmed & (record.p_adjusted >= options.alpha)
    if options.compare.test == "paired_t" or not family.has_paired_splits.any():
        return deciding
    parts, is_listed = [deciding], [np.ones(len(family), bool)]
    for name, note in REFERENCE_TESTS.items():
        parts.append(reference := _test_all(family, name, options))
        reference.test.note[reference.test.note == ""] = note
        is_listed.append(family.has_paired_splits & (reference.test.name != deciding.test.name))
    pair, part = np.nonzero(np.transpose(is_listed))
    return Columns.join(parts).take(part * len(family) + pair)


def _test_all(family: Family, method: str, options: Options) -> Columns[Comparison]:
    side = side_of(options.compare.alternative, family.metric.sign)
    tests = run_tests(family, method, options.level, side)
    if len(same := np.flatnonzero(family.is_identical & (tests.name != "none"))):
        kept = {"name": tests.name[same], "df": tests.df[same]}
        ties = Columns.fill(
            PairedTest, len(same), difference=0.0, p=1.0, note="no difference", **kept
        )
        tests.put(same, ties)
    for index in np.flatnonzero(excludes(tests.low, tests.high, tests.difference)):
        tests.note[index] = "; ".join(filter(None, [tests.note[index], EXCLUSION_NOTE]))
    a, b = family.spread(list(family.scores), object)
    adjusted = adjust_p_values(tests.p, options, family.n_untested)
    return Columns.fill(
        Comparison,
        len(family),
        metric=family.metric.name,
        a=a,
        b=b,
        test=tests,
        p_adjusted=adjusted,
    )


def _decide(found: Columns[Comparison], family: Family, n_rows: int, options: Options) -> None:
    """Fill in each verdict: the first of the conditions in docs/inference.md that holds."""
    tests, margin, differences = found.test, options.compare.margin or 0.0, family.differences
    is_tested, directions = family.is_testable & ~np.isnan(tests.p), np.zeros(len(family))
    for name in set(tests.name[is_tested]):
        method, is_own = PAIRED_TESTS[name], is_tested & (tests.name == name)
        directions[is_own] = getattr(tests, method.direction)[is_own]
        if method.posterior:
            for index in np.flatnonzero(is_own):
                found.posterior[index] = method.posterior(family.get_pair(index), margin)
    points_the_same_way = (directions * differences > 0) & (tests.difference * differences > 0)
    is_win = (found.p_adjusted < options.alpha) & points_the_same_way
    conditions: dict[Verdict, Array] = {
        "unavailable": ~is_tested,
        "identical": family.is_identical,
        "equivalent": (np.max([-tests.low, tests.high, np.abs(differences)], axis=0) < margin),
        "a_better": is_win & (family.metric.sign * differences > 0),
        "b_better": is_win,
        "inconclusive": is_tested,
    }
    found.verdict[:] = np.array(list(conditions), object)[np.argmax(list(conditions.values()), 0)]
    if (is_open := found.verdict == "inconclusive").any():
        found.detectable[is_open] = detectable_gap(
            tests.standard_error[is_open], tests.df[is_open], options.alpha, options.compare.sides
        )
        outlooks = find_outlooks(
            family, tests, is_open, _find_own_alphas(found, options), n_rows, options
        )
        found.outlook.put(np.arange(len(family)), outlooks)


def _find_own_alphas(found: Columns[Comparison], options: Options) -> Floats:
    """Return the level below which each p-value must fall, if the p-values keep their order.

    Holm's method divides alpha by the number of p-values that are at least as large, and by more
    where a slightly smaller one must pass first.
    """
    p, divisors = found.test.p, np.ones(len(found))
    if options.compare.adjust == "holm":
        ordered, own = np.sort(p[~np.isnan(p)]), p > 0
        n_as_large = len(ordered) - np.searchsorted(ordered, p[own] * (1 - 1e-9))  # Up to rounding.
        divisors[own] = np.maximum(n_as_large, found.p_adjusted[own] / p[own])
    return options.alpha / divisors
