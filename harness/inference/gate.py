"""The gate: one-sided conditions that a classifier must meet before it is put to use."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from harness.inference.estimates import estimate
from harness.inference.family import Untestable
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest
from harness.inference.paired_tests import PAIRED_TESTS, run_test
from harness.inference.verdicts import side_of
from harness.options import Options


@dataclass(frozen=True, kw_only=True)
class GateCondition:
    """One condition of a gate, with the figures that decided it. What does not apply is None.

    Attributes:
        kind: The key of `compare` that sets it.
        metric: The metric that it is about, or for `fail_on` the caution's code.
        limit: The floor, the ceiling, or the least lead that will do, which is minus the margin.
        value: The estimate, or the lead over the baseline, which is positive if it is better.
        bound: The one-sided confidence bound on `value`, which is held against `limit`.
        p: The one-sided p-value of the lead.
        in_final_test: Whether the rows of the final test decided it.
    """

    kind: Literal["baseline", "at_least", "at_most", "fail_on"]
    metric: str
    passed: bool
    reason: str
    limit: float | None = None
    value: float | None = None
    bound: float | None = None
    p: float | None = None
    in_final_test: bool = False


@dataclass(frozen=True)
class Gate:
    """Whether `candidate` meets every condition, and why.

    Attributes:
        baseline: The classifier that it is to replace, if any.
        reason: The conditions that failed, or else all of them, in words.
        outcomes: For a gate that combines those of several jobs or leaderboards, whether each
            classifier passed, by its name on the leaderboard. It is empty for any other gate.
    """

    candidate: str
    baseline: str | None
    metric: str
    passed: bool
    reason: str
    conditions: tuple[GateCondition, ...] = ()
    outcomes: dict[str, bool] = field(default_factory=dict, hash=False)

    @classmethod
    def of(
        cls, candidate: str, baseline: str | None, metric: str, conditions: Iterable[GateCondition]
    ) -> Self:
        """Make the gate that passes if all of these conditions do."""
        conditions = tuple(conditions)
        failed = [condition for condition in conditions if not condition.passed]
        reason = "; ".join(condition.reason for condition in failed or conditions)
        return cls(candidate, baseline, metric, not failed, reason, conditions)

    def fail_all(self, reason: str) -> Self:
        """Return this gate as failed for every classifier that it checked."""
        outcomes = dict.fromkeys(self.outcomes, False)
        return replace(self, passed=False, reason=reason, outcomes=outcomes)


def find_outcomes(gate: Gate) -> dict[str, bool]:
    """Return whether each classifier that a gate checked has passed it."""
    return gate.outcomes or {gate.candidate: gate.passed}


def check_limit(
    scores: MetricScores, kind: Literal["at_least", "at_most"], limit: float, options: Options
) -> GateCondition:
    """Decide a floor or a ceiling by the one-sided confidence bound of the metric.

    That is one end of its interval at the level 1 - 2 alpha. Since every condition must hold, the
    chance that a gate passes wrongly is at most alpha without any adjustment (Berger, 1982).
    """
    name, alpha, sign = scores.metric.name, options.alpha, 1 if kind == "at_least" else -1
    found = estimate(scores, 1 - 2 * alpha, options.interval)
    # Some methods can exclude the estimate, which must meet the limit too.
    bound = min(found.low, found.value) if sign > 0 else max(found.high, found.value)
    if math.isnan(bound):
        lack = "no value" if math.isnan(found.value) else "no confidence bound"
        unmet = refuse_limit(name, kind, limit, f"it has {lack} ({found.note})")
        return replace(unmet, value=_if_finite(found.value))
    passed, wanted = sign * bound >= sign * limit, _describe_limit(kind, limit)
    claim = f"{'which is' if passed else 'but is not'} shown to be {wanted}"
    if sign * found.value < sign * limit:
        claim = f"and must be {wanted}"
    return GateCondition(
        kind=kind,
        metric=name,
        passed=passed,
        reason=f"{name} is {_format_beside(found.value, limit)}, {claim} "
        f"(one-sided {100 * (1 - alpha):.4g}% bound {_format_beside(bound, limit)})",
        limit=limit,
        value=_if_finite(found.value),
        bound=_if_finite(bound),
    )


def refuse_limit(
    metric: str, kind: Literal["at_least", "at_most"], limit: float, why: str
) -> GateCondition:
    """Return a floor or a ceiling that fails because it could not be checked."""
    reason = f"{metric} must be {_describe_limit(kind, limit)}, but {why}"
    return GateCondition(kind=kind, metric=metric, passed=False, reason=reason, limit=limit)


def _describe_limit(kind: str, limit: float) -> str:
    return f"{kind.replace('_', ' ')} {limit:.15g}"


def _format_beside(value: float, limit: float) -> str:
    """Write enough digits to show on which side of the limit a value lies.

    >>> _format_beside(0.89996, 0.9), _format_beside(0.12344, 0.1234)
    ('0.89996', '0.12344')
    """
    rounded = (float(f"{value:.{digits}g}") for digits in range(3, 16))
    sides = (value < limit, value > limit)
    shown = next((one for one in rounded if (one < limit, one > limit) == sides), value)
    return f"{shown:.15g}"


def _if_finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def check_baseline(pair: Pair | Untestable, metric: str, options: Options) -> GateCondition:
    """Decide whether a may replace b.

    With a margin, a must be shown to be worse than b by less than that. Without one, it must be
    shown to be better. Both tests are one-sided.
    """
    margin = options.compare.margin
    if isinstance(pair, Untestable):
        reason = f"there is no test: {pair.reason}"
        return GateCondition(kind="baseline", metric=metric, passed=False, reason=reason)
    sign = pair.metric.sign
    test = run_test(pair, options.compare.test, 1 - 2 * options.alpha, side_of("better", sign))
    bound = min(test.low if sign > 0 else -test.high, sign * pair.difference)
    passed, reason = _judge(pair, test, bound, options)
    return GateCondition(
        kind="baseline",
        metric=metric,
        passed=bool(passed),
        reason=reason,
        limit=0.0 - (margin or 0.0),
        value=_if_finite(sign * pair.difference + 0.0),
        bound=_if_finite(bound),
        p=_if_finite(test.p),
    )


def _judge(pair: Pair, test: PairedTest, bound: float, options: Options) -> tuple[bool, str]:
    alpha, margin, sign = options.alpha, options.compare.margin, pair.metric.sign
    level, side = 1 - 2 * alpha, side_of("better", sign)
    if pair.identical:
        return margin is not None, "the predictions are identical"
    method = PAIRED_TESTS.get(test.name)
    if method and not method.needs_predictions and pair.has_unmatched_splits:
        return False, "some splits have a score for only one of the two"
    if method is None or math.isnan(test.p) or (margin is not None and math.isnan(bound)):
        return False, f"there is no valid test: {test.note}"
    if margin is not None:
        claim = f"is at least {bound:.4g} better" if bound > 0 else f"is at most {-bound:.4g} worse"
        if bound <= -margin:
            claim = f"may be up to {-bound:.4g} worse"
        percent = f"{100 * (1 - alpha):.4g}%"
        reason = f"it {claim} (one-sided {percent} bound), and the margin is {margin:g}"
        return bound > -margin, reason
    if test.p >= alpha or sign * pair.difference <= 0:
        return False, f"it is not shown to be better (one-sided p = {test.p:.3g})"
    if method.may_be_fragile and run_test(pair, "record", level, side).p >= alpha:
        return False, "its win is fragile: the record-level test does not confirm it"
    reason = f"it is better (one-sided p = {test.p:.3g})"
    if options.compare.sides == 2 and 2 * test.p >= alpha:
        reason += ", though the verdict's two-sided test needs stronger evidence"
    return True, reason
