"""What the product's intervals and tests say about one draw. Every method reads the same fits."""

from collections.abc import Iterator
from itertools import combinations

from calibration.cases import Case
from calibration.fitting import METRICS, Draw
from harness.inference.design import SamplingDesign
from harness.inference.estimates import estimate
from harness.inference.metric_scores import MetricScores, Pair, prepare_scores
from harness.inference.paired_tests import run_test
from harness.inference.stability import has_unstable_decisions
from harness.inference.verdicts import compare_pairs
from harness.metrics.catalogue import catalogue
from harness.options import Options

WINS = ("a_better", "b_better")


def judge_draw(case: Case, index: int, draw: Draw) -> Iterator[dict]:
    partition = draw.results[0].predictions.partition
    design, metrics = SamplingDesign(partition, index), catalogue(partition.problem)
    scorers = [prepare_scores(result, design) for result in draw.results]
    n_units = int(partition.problem.units.max()) + 1
    cautioned = any(has_unstable_decisions(one.predictions, n_units) for one in draw.results[:2])
    for name in METRICS:
        scores = [scorer(metrics[name]) for scorer in scorers]
        place = {"case": case.name, "protocol": case.protocol, "draw": index, "metric": name}
        for row in (*_intervals(scores[:2], len(partition.splits)), *_tests(case, scores)):
            yield place | {"population": draw.population[name], "cautioned": cautioned} | row


def _intervals(scores: list[MetricScores], splits: int) -> Iterator[dict]:
    methods = ["auto", "wilson"] if scores[0].metric.name == "accuracy" else ["auto"]
    if splits > 1:
        methods += ["t", "corrected_t"]
    for method in methods:
        for scored in scores:
            found = estimate(scored, 0.95, method)
            # Where a plain interval has no width the product gives another; count it as it is.
            plain = method == "auto" or found.method == method
            low, high = (found.low, found.high) if plain else (found.value, found.value)
            yield {"question": "interval", "method": method, "low": low, "high": high}


def _tests(case: Case, scores: list[MetricScores]) -> Iterator[dict]:
    sign, splits = scores[0].metric.sign, len(scores[0].by_split)
    families = {"null": [(0, 1)]}
    if case.gap:
        families["gap"] = [(0, len(scores) - 1)]
    if case.equals > 2:
        families["family"] = list(combinations(range(case.equals), 2))
    others = ["paired_t", "corrected_t", "record"] if splits > 1 else []
    if case.protocol == "five_by_two":
        others += ["five_by_two_t", "five_by_two_f"]
    for question, pairs in families.items():
        family = {(str(a), str(b)): Pair(scores[a], scores[b]) for a, b in pairs}
        wanted = ("a_better",) if question == "gap" else WINS
        comparisons = compare_pairs(family, scores[0].metric.name, sign, Options())
        rows = [row for row in comparisons if row.verdict in wanted]
        yield {
            "question": question,
            "method": "auto",
            "found": any(not row.fragile for row in rows),
        }
        yield {"question": question, "method": "auto, fragile too", "found": bool(rows)}
        for method in others if question != "family" else ():
            (pair,) = family.values()
            test = run_test(pair, method, 0.95, "two-sided")
            right_way = question == "null" or sign * test.difference > 0
            yield {
                "question": question,
                "method": method,
                "found": bool(test.p < 0.05 and right_way),
            }
