"""A benchmark under another positive class, prevalence, costs or threshold."""

from dataclasses import replace
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.benchmark import TRAIN, Benchmark, ClassifierResult
from harness.data import OwnColumns, add_costs, add_prevalence, find_column, find_label
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.options import DatasetOptions, Options
from harness.partition import Partition
from harness.predictions import DecisionRule, ModelOutput, Predictions
from harness.problem import Problem


def rethreshold(
    benchmark: Benchmark, options: Options, columns: OwnColumns | None = None
) -> Benchmark:
    """Apply `dataset.positive`, `.prevalence`, `.costs` and `threshold`, where they are set.

    Labels are decided again from the kept scores, on auxiliary predictions too. A classifier
    whose scores cannot follow the new rule keeps the labels that it had. Weights and new costs by
    row are read from `columns`.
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
    given = options.dataset
    if not (decides_again or columns) and given.positive is None and given.prevalence is None:
        return benchmark
    problem = _update_problem(benchmark.problem, given, columns)
    policy = DecisionPolicy.of(options.threshold, problem)
    if policy.is_tuned:
        raise HarnessError(
            f"threshold={policy.spelling} needs training rows, and only test rows are here.",
            "Give the threshold as a number, or tune it in a study. To compare the scores at an "
            "operating point, use a metric such as recall_at_fpr_0.05.",
        )
    policy.check_range(any(result.predictions.probabilistic for result in results.values()))
    partition = replace(benchmark.partition, problem=problem)
    positive = None if problem.positive is None else problem.classes[problem.positive]

    def choose_policy(result: ClassifierResult) -> DecisionPolicy | None:
        """Decisions by cost follow a new prevalence. Any other rule stays unless one is given."""
        follows = given.prevalence is not None and result.predictions.rule.kind == "least_cost"
        return policy if decides_again or follows else None

    return replace(
        benchmark,
        dataset=replace(benchmark.dataset, positive=positive),
        partition=partition,
        classifiers={
            name: _update_result(result, partition, choose_policy(result))
            for name, result in results.items()
        },
    )


def _update_problem(problem: Problem, given: DatasetOptions, columns: OwnColumns | None) -> Problem:
    if columns:
        problem = columns.weigh_problem()[0]
    if given.positive is not None:
        if problem.positive is None:
            raise HarnessError(
                "a positive class needs one target with two classes.", "Leave it out."
            )
        positive, shares = find_label(given.positive, problem.classes), problem.target_shares
        prevalence = None if shares is None else float(shares[positive])
        problem = replace(problem, positive=positive, prevalence=prevalence)
    if given.prevalence is not None:
        problem = add_prevalence(problem, given.prevalence)
    if given.costs is not None:
        if problem.multilabel:
            raise HarnessError(
                "costs do not apply to multi-label data.", "Leave dataset.costs out."
            )
        read_costs = columns.read_costs if columns else partial(_find_kept_costs, problem)
        problem = add_costs(problem, given.costs, read_costs)
    return problem


def _find_kept_costs(problem: Problem, given: str) -> tuple[str, Floats]:
    kept = {column.name: column.values for column in problem.cost_columns}
    try:
        name = find_column(given, list(kept), "", "")
    except HarnessError:
        raise HarnessError(
            f'dataset.costs names "{given}", and the run did not keep that column.',
            "Run the study again with these costs, which reuses its fits.",
        ) from None
    return name, kept[name]


def _update_result(
    result: ClassifierResult, partition: Partition, policy: DecisionPolicy | None
) -> ClassifierResult:
    """Update the predictions, and with them all that was derived from the earlier ones."""
    earlier = result.predictions
    weighted = result.info.weighted or not result.info.estimator
    update = partial(_update_predictions, partition=partition, policy=policy, weighted=weighted)
    predictions = update(earlier)
    fits = result.fits
    if predictions.rule.kind != earlier.rule.kind or predictions.rule.threshold is not None:
        fits = tuple(replace(fit, threshold=predictions.rule.threshold) for fit in fits)
    result = replace(
        result,
        predictions=predictions,
        auxiliary={
            name: update(auxiliary, is_train=name == TRAIN)
            for name, auxiliary in result.auxiliary.items()
        },
        fits=fits,
    )
    old, new = earlier.partition.problem, partition.problem
    same_rule = (
        replace(earlier.rule, ignores_costs=predictions.rule.ignores_costs) == predictions.rule
    )
    rows = partition.distinct_test_rows
    if same_rule and old.digest_scoring(rows) == new.digest_scoring(rows):
        return result
    fits = tuple(replace(fit, train_accuracy=None) for fit in fits)
    return replace(result, fits=fits, auxiliary_scores={}, saved_scores={})


def _update_predictions(
    predictions: Predictions,
    partition: Partition,
    policy: DecisionPolicy | None,
    *,
    weighted: bool,
    is_train: bool = False,
) -> Predictions:
    """With `is_train`, the predictions are for the training rows of the main partition's splits."""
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
    y_score, main = output.y_score, {split.key: split for split in partition.splits}
    assert y_score is not None
    outputs = [
        replace(output, rows=output.rows[part], y_score=y_score[part]) for part in own.split_slices
    ]
    decided = policy.decide_splits(
        own,
        outputs,
        [rule.threshold] * len(outputs),
        weighted=weighted,
        fitted_on=[main[split.key] for split in own.splits] if is_train else None,
    )
    return replace(predictions, y_pred=decided.y_pred, rule=rule, threshold=decided.threshold)
