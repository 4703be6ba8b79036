"""What a sweep takes over from its jobs, so that no classifier's predictions are analysed twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.analysis.metric_choice import MetricChoice
from harness.benchmark import Benchmark
from harness.inference.estimates import Estimate
from harness.results.leaderboard import (
    EstimateKey,
    Leaderboard,
    LearningPoint,
    SubgroupEstimate,
    ThresholdTable,
)


@dataclass(frozen=True)
class ClassifierFindings:
    """The part of a leaderboard that is about one classifier, and depends on no other."""

    estimates: dict[EstimateKey, Estimate]
    threshold_table: ThresholdTable | None
    subgroups: list[SubgroupEstimate]
    learning_curve: list[LearningPoint]


def find_reusable(
    benchmark: Benchmark, choice: MetricChoice, earlier: Sequence[Leaderboard]
) -> dict[str, ClassifierFindings]:
    """Return the findings about each classifier whose predictions an earlier leaderboard has.

    That leaderboard must have the same metrics, the same `rank_by` and the same subgroups.
    """
    names = {id(result.predictions): name for name, result in benchmark.classifiers.items()}
    metrics = [metric.name for metric in choice.metrics]
    return {
        name: _extract(leaderboard, old_name, name)
        for leaderboard in earlier
        if list(leaderboard.greater_is_better) == metrics
        if leaderboard.rank_by == choice.rank_by.name
        if leaderboard.benchmark.details.slicings == benchmark.details.slicings
        for old_name, result in leaderboard.benchmark.classifiers.items()
        if (name := names.get(id(result.predictions)))
    }


def _extract(leaderboard: Leaderboard, old_name: str, name: str) -> ClassifierFindings:
    """Take one classifier's findings from a leaderboard, and give them its new name."""
    subgroups = (one for one in leaderboard.subgroups if one.classifier == old_name)
    points = (one for one in leaderboard.learning_curve if one.classifier == old_name)
    return ClassifierFindings(
        estimates=dict(_rename_estimates(leaderboard, old_name, name)),
        threshold_table=leaderboard.threshold_tables.get(old_name),
        subgroups=[replace(one, classifier=name) for one in subgroups],
        learning_curve=[replace(one, classifier=name) for one in points],
    )


def _rename_estimates(
    leaderboard: Leaderboard, old_name: str, name: str
) -> Iterator[tuple[EstimateKey, Estimate]]:
    for key, found in leaderboard.estimates.items():
        if key.classifier == old_name:
            # The correction for selection depends on the other classifiers.
            extras = {extra: value for extra, value in found.extras.items() if extra != "bbc_cv"}
            yield key._replace(classifier=name), replace(found, extras=extras)
