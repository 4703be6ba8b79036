"""What the product's intervals and tests say about one draw. Every method reads the same fits."""

from collections.abc import Iterator
from itertools import combinations

from calibration.cases import Case
from calibration.fitting import METRICS, Draw
from harness.inference.estimates import estimate
from harness.inference.layout import Layout
from harness.inference.pairs import RecordPair
from harness.inference.scored import Sample, Scored
from harness.inference.steadiness import wavers
from harness.inference.verdicts import judge
from harness.metrics.catalogue import catalogue
from harness.options import Options

WINS = ("a_better", "b_better")


def judge_draw(case: Case, index: int, draw: Draw) -> Iterator[dict]:
    partition = draw.predictions[0].partition
    layout, metrics = Layout(partition, index), catalogue(partition.problem)
    samples = [Sample.of(one, layout) for one in draw.predictions]
    cautioned = any(map(wavers, draw.predictions[:2]))
    for name in METRICS:
        scores = [Scored(metrics[name], sample) for sample in samples]
        place = {"case": case.name, "protocol": case.protocol, "draw": index, "metric": name}
        for row in (*_intervals(scores[:2], len(partition.splits)), *_tests(case, scores)):
            yield place | {"population": draw.population[name], "cautioned": cautioned} | row


def _intervals(scores: list[Scored], splits: int) -> Iterator[dict]:
    methods = ["auto"] + ["wilson"] * (scores[0].metric.name == "accuracy")
    for method in methods + ["t", "corrected_t"] * (splits > 1):
        for scored in scores:
            found = estimate(scored, 0.95, method)
            # Where a plain interval has no width the product gives another; count it as it is.
            plain = method == "auto" or found.method == method
            low, high = (found.low, found.high) if plain else (found.value, found.value)
            yield {"question": "interval", "method": method, "low": low, "high": high}


def _tests(case: Case, scores: list[Scored]) -> Iterator[dict]:
    sign, splits = scores[0].metric.sign, len(scores[0].splits)
    families = {"null": [(0, 1)]}
    if case.gap:
        families["gap"] = [(0, len(scores) - 1)]
    if case.equals > 2:
        families["family"] = list(combinations(range(case.equals), 2))
    others = ["paired_t", "corrected_t", "record"] * (splits > 1)
    others += ["five_by_two_t", "five_by_two_f"] * (case.protocol == "five_by_two")
    for question, pairs in families.items():
        family = {(str(a), str(b)): RecordPair(scores[a], scores[b]) for a, b in pairs}
        wanted = ("a_better",) if question == "gap" else WINS
        rows = [row for row in judge(family, sign, Options()) if row.verdict in wanted]
        yield {
            "question": question,
            "method": "auto",
            "found": any(not row.fragile for row in rows),
        }
        yield {"question": question, "method": "auto, fragile too", "found": bool(rows)}
        for method in others if question != "family" else ():
            (pair,) = family.values()
            test = pair.test(method, 0.95, "two-sided")
            right_way = question == "null" or sign * test.difference > 0
            yield {
                "question": question,
                "method": method,
                "found": bool(test.p < 0.05 and right_way),
            }
