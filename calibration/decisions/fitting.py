"""One draw of a case, with the product's own protocols and decision rules."""

from dataclasses import dataclass, replace

import numpy as np

from calibration.decisions.cases import DecisionCase
from calibration.decisions.population import MEAN_AMOUNT, Rows
from calibration.fitting import Scores, as_dataset, fit_classifier, predict_splits
from harness import protocols
from harness.arrays import Floats
from harness.benchmark import ClassifierResult
from harness.metrics.catalogue import catalogue
from harness.metrics.families import find_family
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric
from harness.options import Options, ProtocolOptions
from harness.partition import Partition, Split
from harness.problem import CostColumn, Problem, scale_weights
from harness.row_details import Slicing

N_FRESH_ROWS = 3000
N_FRESH_ROWS_FOR_ONE_DRAW = 30_000
HARD_COLUMN = "kind"


@dataclass(frozen=True)
class DecisionDraw:
    """What one sample gave.

    Attributes:
        results: The predictions of two equal classifiers, or where there are subgroups of one.
        true_scores: How a model of the protocol's training size scores on fresh rows, by metric.
            The keys are "all", and where those are subgroups "easy" and "hard".
    """

    results: list[ClassifierResult]
    true_scores: dict[str, Scores]
    slicings: tuple[Slicing, ...]


def fit_draw(case: DecisionCase, draw: int) -> DecisionDraw:
    """Draw a sample, and fit the case's learner on its blocks."""
    random = case.random(draw)
    sample = case.population.sample(random)
    n_fresh = N_FRESH_ROWS_FOR_ONE_DRAW if case.holdout else N_FRESH_ROWS
    fresh = case.population.fresh_rows(n_fresh, random)
    slicings = [
        Slicing(
            str(i), tuple(map(str, range(len(p)))), random.choice(len(p), case.population.n, p=p)
        )
        for i, p in enumerate(case.slices)
    ]
    if case.slices_hard_rows:
        slicings.append(Slicing(HARD_COLUMN, ("easy", "hard"), sample.is_hard.astype(int)))
    protocol = ProtocolOptions(name="holdout") if case.holdout else ProtocolOptions()
    options = Options(seed=draw, protocol=protocol, threshold=case.threshold, train_scores=False)
    problem, (first, second) = _make_problem(case, sample), sample.blocks
    partition = protocols.draw_partition(as_dataset(first, problem), options)
    split = partition.splits[draw % len(partition.splits)]
    if case.holdout:  # One fitted model is tested on both blocks.
        second[split.train_rows(len(first))] = first[split.train_rows(len(first))]
    results = [
        fit_classifier(case.learner, as_dataset(X, problem), partition, options, {})
        for X in ([first] if slicings else [first, second])
    ]
    true_scores = _score_on_fresh_rows(case, sample, fresh, split, options)
    return DecisionDraw(results, true_scores, tuple(slicings))


def find_metrics(case: DecisionCase, problem: Problem) -> list[Metric]:
    """Return the metrics that are measured on a case."""
    known = catalogue(problem)
    return [
        family.build(name, problem) if (family := find_family(name)) else known[name]
        for name in case.metrics
    ]


def _make_problem(case: DecisionCase, rows: Rows) -> Problem:
    return Problem(
        y_true=rows.y_true,
        classes=("0", "1"),
        row_numbers=np.arange(len(rows.y_true)),
        positive=1,
        costs=np.array([[0.0, 1.0], [MEAN_AMOUNT, 0.0]]) if case.costs else None,
        cost_columns=(CostColumn(1, 0, "amount", rows.amounts),) if case.costs else (),
        sample_weight=None if rows.weights is None else scale_weights(rows.weights),
        prevalence=case.prevalence,
    )


def _score_on_fresh_rows(
    case: DecisionCase, sample: Rows, fresh: Rows, split: Split, options: Options
) -> dict[str, Scores]:
    """Make a split's fit again, and test it on the fresh rows."""

    def join(own: Floats, other: Floats) -> Floats:
        return np.concatenate([own, other])

    n_rows, n_fresh = len(sample.y_true), len(fresh.y_true)
    both = Rows(
        [join(sample.blocks[0], fresh.blocks[0])],
        np.concatenate([sample.y_true, fresh.y_true]),
        join(sample.is_hard, fresh.is_hard),
        join(sample.amounts, fresh.amounts),
        None if sample.weights is None else join(sample.weights, np.ones(n_fresh)),
    )
    problem = _make_problem(case, both)
    moved = replace(split, train=split.train_rows(n_rows), test=n_rows + np.arange(n_fresh))
    partition = Partition(
        problem=problem, protocol="given", description="", scheme="single", splits=(moved,)
    )
    dataset = as_dataset(both.blocks[0], problem)
    inputs = MetricInput.of(predict_splits(case.learner, dataset, partition, options)[0])
    parts = {"all": replace(inputs, sample_weight=None)}
    if case.slices_hard_rows:
        parts |= {
            "easy": parts["all"].take(~fresh.is_hard),
            "hard": parts["all"].take(fresh.is_hard),
        }
    metrics = find_metrics(case, problem)
    return {
        key: {metric.name: float(metric.value(part)) for metric in metrics}
        for key, part in parts.items()
    }
