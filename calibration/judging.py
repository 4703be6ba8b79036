"""What the product's intervals and tests say about one draw. Every method reads the same fits."""

from collections.abc import Iterator
from typing import Any

from calibration.cases import CORE, Case
from calibration.fitting import METRICS, Draw
from calibration.populations import Gaussian
from harness.inference.design import SamplingDesign
from harness.inference.estimates import estimate
from harness.inference.family import Family
from harness.inference.metric_scores import MetricScores, Pair, prepare_scores
from harness.inference.paired_tests import run_test
from harness.inference.stability import Weakness, find_weaknesses
from harness.inference.verdicts import compare_pairs
from harness.metrics.catalogue import catalogue
from harness.options import Options

Row = dict[str, Any]

PUBLISHED_METHODS = ["influence", "conservative_z", "nested_cv"]
LEVEL = 0.95


def judge_draw(case: Case, index: int, draw: Draw) -> Iterator[Row]:
    """Yield a row for each metric, question and method.

    A row has either `found`, or the bounds `low` and `high` with the `truth` that they should
    hold. Unless `exact` is set, that is one draw's share of an expectation over all draws.
    """
    partition = draw.results[0].predictions.partition
    design, metrics = SamplingDesign(partition, index), catalogue(partition.problem)
    scorers = [prepare_scores(result, design) for result in draw.results]
    n_units = int(partition.problem.units.max()) + 1
    shown = {name: metrics[name] for name in METRICS}
    weaknesses = [find_weaknesses(one(metrics["accuracy"]), shown, n_units) for one in scorers[:2]]
    for name in METRICS:
        scores = [scorer(metrics[name]) for scorer in scorers]
        place = {"case": case.name, "protocol": case.protocol_name, "published": case.published}
        place |= {"draw": index, "metric": name, "learner": ""}
        for row in (*_intervals(case, draw, scores, weaknesses), *_tests(case, draw, scores)):
            yield place | row


def _interval_methods(case: Case, metric: str) -> list[str]:
    if case.published:
        return ["auto", "corrected_t", *PUBLISHED_METHODS]
    if case in CORE:
        return ["auto", "corrected_t", "t", *["wilson"] * (metric == "accuracy")]
    return ["auto"]


def _test_methods(case: Case) -> list[str]:
    if case.published:
        return ["auto", "corrected_t", *PUBLISHED_METHODS]
    if case.protocol.name == "five_by_two":
        return ["auto", "five_by_two_t", "five_by_two_f"]
    return ["auto", "corrected_t", "paired_t"] if case in CORE else ["auto"]


def _intervals(
    case: Case, draw: Draw, scores: list[MetricScores], weaknesses: list[dict[str, Weakness]]
) -> Iterator[Row]:
    metric = scores[0].metric.name
    is_series = isinstance(case.population, Gaussian) and case.population.kind == "drifting"
    for index, (own, in_doubt) in enumerate(zip(scores[:2], weaknesses, strict=True)):
        for method in _interval_methods(case, metric):
            found = estimate(own, LEVEL, method)
            low, high = found.low, found.high
            if method in ("t", "corrected_t", "wilson") and found.method != method:
                low = high = found.value  # The plain formula has no width here.
            truth = (draw.published_targets or {}).get(method, draw.true_scores)[index][metric]
            yield {
                "question": "interval",
                "method": method,
                "learner": (case.learner, case.rival)[index] if case.rival else "",
                "low": low,
                "high": high,
                # No fresh rows continue a drifting series, so the target is the mean estimate.
                "truth": own.value if is_series else truth,
                "exact": case.fixes_training_rows or method in ("influence", "nested_cv"),
                "gave_way": method in PUBLISHED_METHODS and found.method != method,
                "cautioned": metric in in_doubt,
            }


def _tests(case: Case, draw: Draw, scores: list[MetricScores]) -> Iterator[Row]:
    metric, equal = scores[0].metric, Pair(scores[0], scores[1])
    for method in _test_methods(case):
        test = run_test(equal, method, LEVEL, "two-sided")
        row = {"question": "null", "method": method}
        row["gave_way"] = method in PUBLISHED_METHODS and test.name != method
        if case.rival:
            # Two learners are never exactly equal, so the null is their true difference.
            first, second = (true[metric.name] for true in draw.true_scores)
            yield row | {"low": test.low, "high": test.high, "truth": first - second}
        else:
            yield row | {"found": test.p < 1 - LEVEL}
        if case.gap:
            test = run_test(Pair(scores[0], scores[-1]), method, LEVEL, "two-sided")
            found = test.p < 1 - LEVEL and metric.sign * test.difference > 0
            yield {"question": "gap", "method": method, "found": found}
    if case.equals > 2:
        family = Family({str(index): scores[index] for index in range(case.equals)})
        comparisons = compare_pairs(family, Options())
        found = any(comparison.winner for comparison in comparisons)
        yield {"question": "family", "method": "auto", "found": found}
