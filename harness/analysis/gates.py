"""Deciding the gate: on each leaderboard, over all of them, and by the run's cautions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from harness.analysis.metric_choice import MetricChoice, choose_metrics
from harness.benchmark import Benchmark
from harness.inference.design import SamplingDesign
from harness.inference.family import Family
from harness.inference.gate import Gate, GateCondition, check_baseline, check_limit, refuse_limit
from harness.inference.metric_scores import Scorer, prepare_scores
from harness.options import Options
from harness.results import Leaderboard, Results

_INCOMPLETE = "it lacks predictions for some splits"


def decide_gate(
    benchmark: Benchmark,
    scorers: dict[str, Scorer],
    family: Family,
    leader: str | None,
    choice: MetricChoice,
    options: Options,
) -> Gate | None:
    """Check the gate's classifier, or else the leader, against the baseline and the limits.

    `family` holds the pairs on `rank_by`.
    """
    compare, rank_by = options.compare, choice.rank_by.name
    if compare.gate is None and not compare.has_conditions:
        return None
    candidate, baseline = compare.gate or leader, compare.gate and compare.baseline
    if candidate is None:
        return refuse_gate("", None, rank_by, f"none has a complete score on {rank_by}")
    is_complete = benchmark.status(candidate) == "complete"
    if not (baseline or is_complete or compare.limits):
        return refuse_gate(candidate, None, rank_by, _INCOMPLETE)
    conditions = []
    if baseline:
        conditions.append(check_baseline(family.find(candidate, baseline), rank_by, options))
    conditions += _check_limits(scorers[candidate] if is_complete else None, choice, options)
    return Gate.of(candidate, baseline, rank_by, conditions)


def confirm_limits(results: Results) -> Results:
    """Check the gate's floors and ceilings again on the final test, where they must hold too.

    The baseline is a condition of the study alone, which has more rows to tell two learners apart.
    """
    gate, options = results.gate, replace(results.options, interval="auto")
    if not (gate and gate.candidate and results.confirmation and options.compare.limits):
        return results
    final, scorer = results.confirmation.benchmarks[0], None
    if gate.candidate in final.classifiers and final.status(gate.candidate) == "complete":
        design = SamplingDesign(final.partition, options.seed)
        scorer = prepare_scores(final.classifiers[gate.candidate], design)
    confirmed = [
        replace(one, in_final_test=True, reason=f"in the final test, {one.reason}")
        for one in _check_limits(scorer, choose_metrics(options, final.problem), options)
    ]
    gate = Gate.of(gate.candidate, gate.baseline, gate.metric, [*gate.conditions, *confirmed])
    return replace(results, gate=gate)


def _check_limits(
    scorer: Scorer | None, choice: MetricChoice, options: Options
) -> Iterator[GateCondition]:
    """Check each floor and ceiling. An incomplete classifier has no scorer, and meets none."""
    for kind, name, limit in options.compare.limits:
        metric = choice.find(name)
        if scorer is None:
            yield refuse_limit(metric.name, kind, limit, _INCOMPLETE)
        else:
            yield check_limit(scorer(metric), kind, limit, options)


def refuse_gate(candidate: str, baseline: str | None, metric: str, reason: str) -> Gate:
    """Return a gate that fails because its conditions could not be checked."""
    return Gate(candidate, baseline, metric, False, reason)


def without_gate(options: Options) -> Options:
    """Return the options without the gate and its conditions."""
    compare = replace(options.compare, gate=None, at_least=None, at_most=None, fail_on=())
    return replace(options, compare=compare)


def restrict_to(names: Collection[str], options: Options) -> Options:
    """Unset the baseline and the gate where they are not among these classifiers."""
    compare = options.compare
    lacks_baseline = compare.baseline is not None and compare.baseline not in names
    if compare.gate is not None and (lacks_baseline or compare.gate not in names):
        options = without_gate(options)
    if lacks_baseline:
        options = replace(options, compare=replace(options.compare, baseline=None))
    return options


def strictest_gate(gates: Sequence[tuple[str, Gate]]) -> Gate | None:
    """Return the first gate that failed, or else the first, since a gate must pass everywhere.

    Each gate comes with its classifier's name on the leaderboard. The returned gate's `outcomes`
    says for each of those names whether all its gates passed.
    """
    outcomes: dict[str, bool] = {}
    for name, gate in gates:
        if name:
            outcomes[name] = outcomes.get(name, True) and gate.passed
    strictest = min((gate for _, gate in gates), key=lambda gate: gate.passed, default=None)
    return strictest and replace(strictest, outcomes=outcomes)


def combine_gates(
    leaderboards: Sequence[Leaderboard], gates: Sequence[Gate | None], options: Options
) -> Gate | None:
    """Return the strictest of the leaderboards' gates. One that lacks its classifiers fails."""
    candidate, baseline, placed = options.compare.gate, options.compare.baseline, []
    for leaderboard, gate in zip(leaderboards, gates, strict=True):
        if gate is None and candidate is not None:
            reason = "the two were not paired" if baseline else "it was not tested"
            gate = refuse_gate(candidate, baseline, leaderboard.rank_by, reason)
        if gate and gate.reason and len(leaderboards) > 1:
            gate = replace(gate, reason=f"on {leaderboard.dataset}, {gate.reason}")
        if gate:
            placed.append((gate.candidate, gate))
    return placed[0][1] if len(placed) == 1 else strictest_gate(placed)


def apply_fail_on(results: Results, options: Options) -> Results:
    """Add `compare.fail_on` to the gate. A workflow calls this once it has all its cautions."""
    gate, raised = results.gate, {caution.code for caution in results.cautions}
    if gate is None:
        return results
    # A sweep starts from a job's gate, which has these conditions for its own cautions.
    checked = {one.metric: one for one in gate.conditions if one.kind == "fail_on"}
    added = {
        code: GateCondition(
            kind="fail_on",
            metric=code,
            passed=code not in raised,
            reason=f"the caution {code} was {'' if code in raised else 'not '}raised",
        )
        for code in options.compare.fail_on
        if code not in checked or (checked[code].passed and code in raised)
    }
    are_added_met = all(one.passed for one in added.values())
    passed = gate.passed and are_added_met
    parts: list[Gate | GateCondition] = [gate, *added.values()]
    reasons = [part.reason for part in parts if part.passed == passed and part.reason]
    others = (one for one in gate.conditions if one.kind != "fail_on")
    conditions = (*others, *(checked | added).values())
    gate = replace(gate, reason="; ".join(reasons), conditions=conditions)
    return replace(results, gate=gate if are_added_met else gate.fail_all(gate.reason))
