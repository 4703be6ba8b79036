"""From paired tests to verdicts: all the pairs of one metric, as one family."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from harness.inference.distributions import critical_t, quantile
from harness.inference.paired import PairedTest, Posterior, Side, bayes, holm
from harness.inference.pairs import SPLIT_TESTS, Pair
from harness.options import Options

Verdict = Literal["a_better", "b_better", "equivalent", "identical", "inconclusive", "unavailable"]
Family = Mapping[tuple[str, str], Pair | str]
"""The evidence for each pair of names, or the reason why there is none."""

POWER = 0.8
_MAY_BE_FRAGILE = ("corrected_t", "bayes")
TEXTBOOK = "the textbook figure: splits share training rows, so its p is too small"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A test of a against b. Only a pair's deciding test has a verdict.

    Attributes:
        detectable: The true difference that this study would find four times in five.
        posterior: The probabilities that a is better, within the margin, or worse.
    """

    a: str
    b: str
    test: PairedTest
    p_adjusted: float
    verdict: Verdict | None = None
    fragile: bool = False
    detectable: float = math.nan
    posterior: Posterior | None = None


def pairings(names: Sequence[str], baseline: str | None) -> list[tuple[str, str]]:
    if baseline is None:
        return list(combinations(names, 2))
    return [(name, baseline) for name in names if name != baseline]


def side_of(alternative: str, sign: int) -> Side:
    """Translate "a is better" into the side of a - b, for a metric of this direction."""
    if alternative == "two-sided":
        return "two-sided"
    return "greater" if (alternative == "better") == (sign > 0) else "less"


def adjusted_p(tests: Sequence[PairedTest], options: Options) -> list[float]:
    """Return the p-values of one family of tests, adjusted as `compare.adjust` says."""
    p = [test.p for test in tests]
    return list(holm(p).tolist()) if options.compare.adjust == "holm" else p


def judge(family: Family, sign: int, options: Options) -> list[Comparison]:
    """Return each pair's deciding comparison, followed by the textbook t-test if it differs."""
    deciding = _tested(family, options.compare.test, sign, options)
    judged = [
        _with_verdict(row, pair, sign, options)
        for row, pair in zip(deciding, family.values(), strict=True)
    ]
    if any(map(_needs_confirming, judged)):
        second = zip(judged, _tested(family, "record", sign, options), strict=True)
        judged = [_confirmed(row, record, options.alpha) for row, record in second]
    rows = []
    textbook = _tested(family, "paired_t", sign, options)
    for row, plain, pair in zip(judged, textbook, family.values(), strict=True):
        rows.append(row)
        if not isinstance(pair, str) and len(pair.splits.a) > 1 and row.test.name != "paired_t":
            rows.append(replace(plain, test=replace(plain.test, note=plain.test.note or TEXTBOOK)))
    return rows


def _tested(family: Family, name: str, sign: int, options: Options) -> list[Comparison]:
    side = side_of(options.compare.alternative, sign)
    tests = []
    for pair in family.values():
        if isinstance(pair, str):
            tests.append(PairedTest(name="none", note=pair))
            continue
        test = pair.test(name, options.level, side)
        if pair.identical and test.name != "none":
            test = PairedTest(
                name=test.name, difference=0.0, df=test.df, p=1.0, note="no difference"
            )
        tests.append(test)
    return [
        Comparison(a=a, b=b, test=test, p_adjusted=p)
        for (a, b), test, p in zip(family, tests, adjusted_p(tests, options), strict=True)
    ]


def _with_verdict(row: Comparison, pair: Pair | str, sign: int, options: Options) -> Comparison:
    test, margin = row.test, options.compare.margin
    if isinstance(pair, str) or math.isnan(test.p):
        return replace(row, verdict="unavailable")
    if test.name == "bayes":
        a, b = (sign * scores for scores in pair.splits.defined)
        ratio = pair.splits.test_to_train
        row = replace(row, posterior=bayes(a, b, test_to_train=ratio, margin=margin or 0.0))
    if pair.identical:
        return replace(row, verdict="identical")
    if (
        margin is not None
        and max(-test.low, test.high, abs(pair.gap)) < margin
        and not math.isnan(test.low)
    ):
        return replace(row, verdict="equivalent")
    # Dietterich's t rests on one fold, which may point away from the other nine.
    direction = test.statistic if test.name == "five_by_two_t" else test.difference
    if row.p_adjusted < options.alpha and min(direction * pair.gap, test.difference * pair.gap) > 0:
        return replace(row, verdict="a_better" if sign * pair.gap > 0 else "b_better")
    critical = critical_t(test.df, alpha=options.alpha, sides=options.compare.sides)
    errors = critical + quantile(POWER, test.df)
    return replace(row, verdict="inconclusive", detectable=errors * test.standard_error)


def _needs_confirming(row: Comparison) -> bool:
    return row.verdict in ("a_better", "b_better") and row.test.name in _MAY_BE_FRAGILE


def _confirmed(row: Comparison, record: Comparison, alpha: float) -> Comparison:
    """Mark a corrected t's win as fragile if the record-level test ran and does not agree."""
    return replace(row, fragile=_needs_confirming(row) and record.p_adjusted >= alpha)


@dataclass(frozen=True)
class Gate:
    """Whether `candidate` may replace `baseline`, and why."""

    candidate: str
    baseline: str
    metric: str
    passed: bool
    reason: str


def gate(family: Family, metric: str, sign: int, options: Options) -> Gate | None:
    """Decide `compare.gate`, if it is set."""
    candidate, baseline = options.compare.gate, options.compare.baseline
    if candidate is None or baseline is None:
        return None
    return Gate(candidate, baseline, metric, *_passes(family[candidate, baseline], sign, options))


def _passes(pair: Pair | str, sign: int, options: Options) -> tuple[bool, str]:
    """Test one side only: a is no worse than b by the margin or, without one, better."""
    if isinstance(pair, str):
        return False, f"there is no test: {pair}"
    alpha, margin, side = options.alpha, options.compare.margin, side_of("better", sign)
    test = pair.test(options.compare.test, 1 - 2 * alpha, side)
    if pair.identical:
        return margin is not None, "the predictions are identical"
    if test.name in SPLIT_TESTS and pair.splits.lopsided:
        return False, "some splits have a score for only one of the two"
    bound = min(test.low if sign > 0 else -test.high, sign * pair.gap)
    if math.isnan(test.p) or (margin is not None and math.isnan(bound)):
        return False, f"there is no valid test: {test.note}"
    if margin is not None:
        stand = f"at least {bound:.4g} better" if bound > 0 else f"at most {-bound:.4g} worse"
        reason = f"it is {stand} ({1 - alpha:.4g} one-sided bound), and the margin is {margin:g}"
        return bound > -margin, reason
    if test.p >= alpha or sign * pair.gap <= 0:
        return False, f"it is not shown to be better (one-sided p = {test.p:.3g})"
    if test.name in _MAY_BE_FRAGILE and pair.test("record", 1 - 2 * alpha, side).p >= alpha:
        return False, "its win is fragile: the record-level test does not confirm it"
    return True, f"it is better (one-sided p = {test.p:.3g})"
