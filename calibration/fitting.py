"""One draw of a case, through the product's own protocols and fits."""

from dataclasses import dataclass

import numpy as np
import sklearn

from calibration.cases import LEARNERS, Case, Sample
from harness import protocols
from harness.benchmark import ClassifierResult
from harness.data import Dataset
from harness.fitting.executors.base import InlineExecutor
from harness.fitting.fitted_model import FittedModel
from harness.fitting.fitter import Fitter
from harness.fitting.runner import Runner
from harness.fitting.schedule import FitRequest
from harness.fitting.spec import ClassifierSpec
from harness.metrics.catalogue import catalogue
from harness.metrics.inputs import MetricInput
from harness.options import Options, ProtocolOptions
from harness.problem import Problem

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss")
POPULATION = 3000


@dataclass(frozen=True)
class Draw:
    """Each block's predictions, and how a model of the protocol's training size really scores."""

    results: list[ClassifierResult]
    population: dict[str, float]


def fit_draw(case: Case, draw: int) -> Draw:
    random = case.random(draw)
    sample, population = case.sample(case.n, random), case.sample(POPULATION, random)
    datasets = [_dataset(sample, block) for block in sample.blocks]
    options = Options(seed=draw, protocol=ProtocolOptions(name=case.protocol), train_scores=False)
    partition = protocols.draw_partition(datasets[0], options)
    spec, metrics = ClassifierSpec(estimator=LEARNERS[case.learner]), catalogue(partition.problem)
    runner = Runner(InlineExecutor())

    results, on_population = [], []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for dataset in datasets:
            fitter = Fitter(dataset, partition, {case.learner: spec}, options, runner)
            fitter.fit([FitRequest(partition=partition, classifiers=[case.learner])])
            results.append(fitter.benchmark().classifiers[case.learner])
        for index, dataset in enumerate(datasets[: case.equals]):
            train = partition.splits[(draw + index) % len(partition.splits)].train_rows(case.n)
            model = FittedModel.fit(
                spec.build({}, draw), dataset.features[train], sample.truth[train], dataset.labels
            )
            output = model.predict(population.blocks[index], np.arange(POPULATION))
            on_population.append(
                MetricInput(
                    y_true=population.truth,
                    n_classes=len(dataset.labels),
                    y_pred=output.y_pred,
                    y_score=output.y_score,
                )
            )
    real = {
        name: float(np.mean([metrics[name].value(inputs) for inputs in on_population]))
        for name in METRICS
    }
    return Draw(results, real)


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
