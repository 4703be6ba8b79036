"""The gate: a one-sided test of whether one classifier may replace another."""

import math
from dataclasses import dataclass

from harness.inference.metric_scores import Pair
from harness.inference.paired_tests import PAIRED_TESTS, run_test
from harness.inference.verdicts import Family, Untestable, side_of
from harness.options import Options


@dataclass(frozen=True)
class Gate:
    """Whether `candidate` may replace `baseline`, and why."""

    candidate: str
    baseline: str
    metric: str
    passed: bool
    reason: str


def decide_gate(family: Family, metric: str, options: Options) -> Gate | None:
    """Decide `compare.gate`, if it is set."""
    candidate, baseline = options.compare.gate, options.compare.baseline
    if candidate is None or baseline is None:
        return None
    return Gate(candidate, baseline, metric, *_test_gate(family[candidate, baseline], options))


def _test_gate(pair: Pair | Untestable, options: Options) -> tuple[bool, str]:
    """Return whether a passes against b, and why.

    With a margin, a must be shown to be worse than b by less than that. Without one, it must be
    shown to be better. Both tests are one-sided.
    """
    if isinstance(pair, Untestable):
        return False, f"there is no test: {pair.reason}"
    alpha, margin, sign = options.alpha, options.compare.margin, pair.metric.sign
    level, side = 1 - 2 * alpha, side_of("better", sign)
    test = run_test(pair, options.compare.test, level, side)
    if pair.identical:
        return margin is not None, "the predictions are identical"
    method = PAIRED_TESTS.get(test.name)
    if method and not method.needs_predictions and pair.has_unmatched_splits:
        return False, "some splits have a score for only one of the two"
    bound = min(test.low if sign > 0 else -test.high, sign * pair.difference)
    if method is None or math.isnan(test.p) or (margin is not None and math.isnan(bound)):
        return False, f"there is no valid test: {test.note}"
    if margin is not None:
        claim = f"at least {bound:.4g} better" if bound > 0 else f"at most {-bound:.4g} worse"
        reason = f"it is {claim} ({1 - alpha:.4g} one-sided bound), and the margin is {margin:g}"
        return bound > -margin, reason
    if test.p >= alpha or sign * pair.difference <= 0:
        return False, f"it is not shown to be better (one-sided p = {test.p:.3g})"
    if method.may_be_fragile and run_test(pair, "record", level, side).p >= alpha:
        return False, "its win is fragile: the record-level test does not confirm it"
    reason = f"it is better (one-sided p = {test.p:.3g})"
    if options.compare.sides == 2 and 2 * test.p >= alpha:
        reason += ", though the verdict's two-sided test needs stronger evidence"
    return True, reason
