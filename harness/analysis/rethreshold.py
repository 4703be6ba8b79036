"""A benchmark under another positive class, other costs or another threshold."""

from dataclasses import replace

import numpy as np

from harness.benchmark import Benchmark, ClassifierResult
from harness.data import cost_matrix, find_label
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.options import DatasetOptions, Options
from harness.partition import Partition
from harness.predictions import DecisionRule, ModelOutput, Predictions
from harness.problem import Problem


def rethreshold(benchmark: Benchmark, options: Options) -> Benchmark:
    """Apply `dataset.positive`, `dataset.costs` and `threshold`, where they are set.

    Labels are decided again from the kept scores, on auxiliary predictions too. A classifier
    whose scores cannot follow the new rule keeps the labels that it had.
    """
    results = benchmark.classifiers
    if options.threshold == "model" and any(
        result.predictions.rule.overrides_predict for result in results.values()
    ):
        raise HarnessError(
            "these decisions followed costs or a threshold, and the classifiers' own are not here.",
            "Run the study again with threshold=model, or give the threshold as a number.",
        )
    decides_again = options.dataset.costs is not None or options.threshold != "auto"
    if not decides_again and options.dataset.positive is None:
        return benchmark
    problem = _update_problem(benchmark.problem, options.dataset)
    policy = DecisionPolicy.of(options.threshold, problem)
    if policy.is_tuned:
        raise HarnessError(
            f"threshold={options.threshold} needs training rows, and only test rows are here.",
            "Give the threshold as a number, or tune it in a study.",
        )
    policy.check_range(any(result.predictions.probabilistic for result in results.values()))
    partition = replace(benchmark.partition, problem=problem)
    positive = None if problem.positive is None else problem.classes[problem.positive]
    return replace(
        benchmark,
        dataset=replace(benchmark.dataset, positive=positive),
        partition=partition,
        classifiers={
            name: _update_result(result, partition, policy if decides_again else None)
            for name, result in results.items()
        },
    )


def _update_problem(problem: Problem, given: DatasetOptions) -> Problem:
    if given.positive is not None:
        if problem.positive is None:
            raise HarnessError(
                "a positive class needs one target with two classes.", "Leave it out."
            )
        problem = replace(problem, positive=find_label(given.positive, problem.classes))
    if given.costs is not None:
        if problem.multilabel:
            raise HarnessError(
                "costs do not apply to multi-label data.", "Leave dataset.costs out."
            )
        costs = cost_matrix(given.costs, problem.classes, problem.positive)
        problem = replace(problem, costs=costs)
    return problem


def _update_result(
    result: ClassifierResult, partition: Partition, policy: DecisionPolicy | None
) -> ClassifierResult:
    """Update the predictions, and with them all that was derived from the earlier ones."""
    earlier = result.predictions
    predictions = _update_predictions(earlier, partition, policy)
    fits = result.fits
    if predictions.rule.kind != earlier.rule.kind or predictions.rule.threshold is not None:
        fits = tuple(replace(fit, threshold=predictions.rule.threshold) for fit in fits)
    result = replace(
        result,
        predictions=predictions,
        auxiliary={
            name: _update_predictions(auxiliary, partition, policy)
            for name, auxiliary in result.auxiliary.items()
        },
        fits=fits,
    )
    old, new = earlier.partition.problem, partition.problem
    same_rule = (
        replace(earlier.rule, ignores_costs=predictions.rule.ignores_costs) == predictions.rule
    )
    same_costs = np.array_equal(np.asarray(old.costs), np.asarray(new.costs))
    if same_rule and same_costs and old.positive == new.positive:
        return result
    fits = tuple(replace(fit, train_accuracy=None) for fit in fits)
    return replace(result, fits=fits, auxiliary_scores={}, saved_scores={})


def _update_predictions(
    predictions: Predictions, partition: Partition, policy: DecisionPolicy | None
) -> Predictions:
    own, problem = predictions.partition, partition.problem
    if problem.positive != own.problem.positive:
        rule = DecisionRule("other_class") if predictions.rule.uses_threshold else predictions.rule
        predictions = replace(predictions, rule=rule, threshold=None)
    own = partition if own.splits == partition.splits else replace(own, problem=problem)
    predictions = replace(predictions, partition=own)
    if policy is None:
        return predictions
    # The model's own labels are not kept. An empty array stands in, since a rule that overrides
    # them never reads them.
    output = ModelOutput(own.test_rows, np.empty(0), predictions.y_score, predictions.probabilistic)
    rule = policy.rule_for(output)
    if not rule.overrides_predict:
        ignores_costs = rule.ignores_costs and predictions.y_pred is not None
        return replace(predictions, rule=replace(predictions.rule, ignores_costs=ignores_costs))
    return replace(
        predictions,
        y_pred=policy.decide(output, rule.threshold),
        rule=rule,
        threshold=policy.effective_threshold(output, rule.threshold),
    )
