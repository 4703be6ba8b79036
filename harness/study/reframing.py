"""Stored predictions under another positive class, other costs or another threshold."""

from dataclasses import replace

from harness.data import cost_matrix, find_label
from harness.errors import HarnessError
from harness.fitting.decisions import Rule
from harness.options import Options
from harness.predictions import ModelOutput, Predictions
from harness.study import provenance
from harness.study.analysis import Contest


def reframed(contest: Contest, options: Options) -> Contest:
    """Apply `dataset.positive`, `dataset.costs` and `threshold`, where they are set."""
    problem, given = contest.partition.problem, options.dataset
    if options.threshold == "model" and any(
        c.predictions.rule.overrides_predict for c in contest.contenders.values()
    ):
        raise HarnessError(
            "these decisions followed costs or a threshold, and the classifiers' own are not here.",
            "Run the study again with threshold=model, or give the threshold as a number.",
        )
    if given.positive is None and given.costs is None and options.threshold in ("auto", "model"):
        return contest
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
        problem = replace(
            problem, costs=cost_matrix(given.costs, problem.classes, problem.positive)
        )
    rule = Rule.of(options.threshold, problem)
    if rule.tuned:
        raise HarnessError(
            f"threshold={options.threshold} needs training rows, and only test rows are here.",
            "Give the threshold as a number, or tune it in a study.",
        )
    rule.check_scale(any(one.predictions.probabilistic for one in contest.contenders.values()))
    partition = replace(contest.partition, problem=problem)
    contenders = {}
    for name, one in contest.contenders.items():
        splits = one.predictions.partition.splits
        own = partition if len(splits) == len(partition.splits) else partition.with_splits(splits)
        turned = problem.positive != contest.partition.problem.positive
        predictions = replace(
            one.predictions, partition=own, threshold=None if turned else one.predictions.threshold
        )
        if given.costs is not None or isinstance(options.threshold, float):
            predictions = _decided(predictions, rule)
        # The figures on training rows were worked out in the old frame.
        contenders[name] = replace(one, predictions=predictions, extras={})
    source = replace(contest.source, positive=provenance.source(problem).positive)
    return replace(contest, source=source, partition=partition, contenders=contenders)


def _decided(predictions: Predictions, rule: Rule) -> Predictions:
    """Decide from the scores where the rule does; else keep the decisions that were given."""
    problem, tested = predictions.partition.problem, predictions.partition.test_rows
    output = ModelOutput(tested, tested, predictions.y_score, predictions.probabilistic)
    cut = rule.cut(None, problem.y_true)
    if predictions.y_score is None or (cut is None and not rule.follows_costs(output)):
        return predictions
    return replace(
        predictions,
        y_pred=rule.decide(output, cut),
        rule=rule.describe(output),
        threshold=rule.turning_point(output, cut),
    )
