"""One draw of a case, through the product's own protocols and fits."""

from dataclasses import dataclass

import numpy as np
import sklearn

from calibration.cases import LEARNERS, Case, Sample
from harness import protocols
from harness.data import Dataset
from harness.fitting.assembly import Assembly
from harness.fitting.decisions import Rule
from harness.fitting.model import Model
from harness.fitting.plan import Plan
from harness.fitting.runner import tasks_for
from harness.fitting.task import Bench, perform
from harness.metrics.catalogue import catalogue
from harness.metrics.inputs import MetricInput
from harness.options import Options, ProtocolOptions
from harness.predictions import Predictions
from harness.problem import Problem

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss")
POPULATION = 3000


@dataclass(frozen=True)
class Draw:
    """Each block's predictions, and how a model of the protocol's training size really scores."""

    predictions: list[Predictions]
    population: dict[str, float]


def fit_draw(case: Case, draw: int) -> Draw:
    random = case.random(draw)
    sample, population = case.sample(case.n, random), case.sample(POPULATION, random)
    datasets = [_dataset(sample, block) for block in sample.blocks]
    options = Options(seed=draw, protocol=ProtocolOptions(name=case.protocol), train_scores=False)
    partition = protocols.draw_partition(datasets[0], options)
    plan = Plan(estimator=LEARNERS[case.learner], preprocess=None, multiclass="native", search=None)
    tasks = tasks_for({case.learner: plan}, partition.splits, partition, options)
    rule, metrics = Rule.of("auto", partition.problem), catalogue(partition.problem)

    predictions, outcomes = [], []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for bench in map(Bench, datasets):
            fits = {task.split: perform(task, bench) for task in tasks}
            predictions.append(Assembly.of(fits, partition, rule).test)
        for index, dataset in enumerate(datasets[: case.equals]):
            train = partition.splits[(draw + index) % len(tasks)].train_rows(case.n)
            model = Model.fit(
                plan.build({}, draw), dataset.features[train], sample.truth[train], dataset.labels
            )
            said = model.output(population.blocks[index], np.arange(POPULATION))
            outcomes.append(
                MetricInput(
                    y_true=population.truth,
                    n_classes=len(dataset.labels),
                    y_pred=said.y_pred,
                    y_score=said.y_score,
                )
            )
    real = {
        name: float(np.mean([metrics[name].value(one) for one in outcomes])) for name in METRICS
    }
    return Draw(predictions, real)


def _dataset(sample: Sample, block: np.ndarray) -> Dataset:
    labels = np.unique(sample.truth)
    problem = Problem(
        y_true=sample.truth,
        classes=tuple(map(str, labels)),
        row_numbers=np.arange(len(block)),
        positive=1 if len(labels) == 2 else None,
        groups=None if sample.groups is None else sample.groups.astype(str),
    )
    return Dataset(
        name="simulated",
        features=block,
        problem=problem,
        labels=labels,
        roles={},
        fingerprint="",
        origin="",
        reader=None,
    )
