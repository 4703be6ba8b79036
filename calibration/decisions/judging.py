"""What the product's default intervals, tests and cautions say about one draw."""

import math
from collections.abc import Iterator, Sequence

from calibration.decisions.cases import DecisionCase
from calibration.decisions.fitting import HARD_COLUMN, DecisionDraw, find_metrics, fit_draw
from calibration.judging import LEVEL, Row
from calibration.simulation import STANDARD, Simulation
from harness.analysis.decision_checks import find_worse_subgroups
from harness.analysis.subgroups import estimate_subgroups
from harness.benchmark import Benchmark, DatasetInfo
from harness.inference.design import SamplingDesign
from harness.inference.estimates import estimate
from harness.inference.metric_scores import Pair, prepare_scores
from harness.inference.paired_tests import run_test
from harness.inference.stability import find_weaknesses
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.results.leaderboard import Leaderboard
from harness.row_details import RowDetails


def judge_draw(case: DecisionCase, index: int, draw: DecisionDraw) -> Iterator[Row]:
    """Yield rows like those of `calibration.judging.judge_draw`."""
    problem = draw.results[0].predictions.partition.problem
    metrics = find_metrics(case, problem)
    place = {"case": case.name, "protocol": case.protocol_name, "published": False, "draw": index}
    place |= {"learner": "", "method": "auto", "exact": case.holdout}
    place |= {"cautioned": False, "gave_way": False}
    judge = _judge_subgroups if draw.slicings else _judge_pair
    return (place | row for row in judge(draw, metrics, index))


def _judge_pair(draw: DecisionDraw, metrics: Sequence[Metric], seed: int) -> Iterator[Row]:
    design = SamplingDesign(draw.results[0].predictions.partition, seed)
    scorers = [prepare_scores(result, design) for result in draw.results]
    n_rows = len(design.partition.problem)
    shown = {metric.name: metric for metric in metrics}
    weaknesses = [find_weaknesses(scorer(ACCURACY), shown, n_rows) for scorer in scorers]
    for metric in metrics:
        scores = [scorer(metric) for scorer in scorers]
        for own, in_doubt in zip(scores, weaknesses, strict=True):
            found = estimate(own, LEVEL)
            yield {
                "question": "interval",
                "metric": metric.name,
                "low": found.low,
                "high": found.high,
                "truth": draw.true_scores["all"][metric.name],
                "cautioned": metric.name in in_doubt,
            }
        if not metric.is_descriptive:
            pair = Pair(*scores)
            is_defined = not math.isnan(pair.difference)
            is_win = is_defined and run_test(pair, "auto", LEVEL, "two-sided").p < 1 - LEVEL
            yield {"question": "null", "metric": metric.name, "found": is_win}


def _judge_subgroups(draw: DecisionDraw, metrics: Sequence[Metric], seed: int) -> Iterator[Row]:
    """Each subgroup is a target of its own, which `learner` names."""
    partition = draw.results[0].predictions.partition
    benchmark = Benchmark(
        dataset=DatasetInfo.of("simulated", partition.problem),
        protocol=partition.protocol,
        partition=partition,
        classifiers={"model": draw.results[0]},
        details=RowDetails(slicings=draw.slicings),
    )
    subgroups = estimate_subgroups(benchmark, metrics, Options(seed=seed))
    for one in subgroups:
        own, others = "all", "all"
        if one.column == HARD_COLUMN:
            own, others = one.subgroup, "easy" if one.subgroup == "hard" else "hard"
        truth, rest = (draw.true_scores[key][one.metric] for key in (own, others))
        row = {
            "question": "interval",
            "metric": one.metric,
            "learner": f"{one.column}={one.subgroup}",
        }
        yield row | {"low": one.low, "high": one.high, "truth": truth}
        yield row | {
            "method": "gap",
            "low": one.gap_low,
            "high": one.gap_high,
            "truth": truth - rest,
        }
    for metric in metrics:
        leaderboard = Leaderboard(
            benchmark=benchmark,
            rank_by=metric.name,
            greater_is_better={metric.name: metric.greater_is_better},
            ranked=("model",),
            baseline=None,
            estimates={},
            comparisons={},
            split_scores={},
            threshold_tables={},
            subgroups=subgroups,
        )
        question = "gap" if "hard" in draw.true_scores else "null"
        is_raised = any(find_worse_subgroups(leaderboard))
        yield {"question": question, "metric": metric.name, "method": "caution", "found": is_raised}


DECISIONS = Simulation(
    fit_draw,
    judge_draw,
    fitting_sources=(
        *STANDARD.fitting_sources,
        "calibration/decisions/fitting.py",
        "calibration/decisions/population.py",
    ),
    judging_sources=(
        *STANDARD.judging_sources,
        "calibration/decisions/judging.py",
        "harness/analysis/decision_checks.py",
        "harness/analysis/subgroups.py",
    ),
)
