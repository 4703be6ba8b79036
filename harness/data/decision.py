"""The terms of the decision: the positive class, its prevalence and the costs of errors."""

from dataclasses import replace

from harness.arrays import Ints
from harness.data.cells import quote
from harness.data.costs import ReadCosts, has_unlisted_errors, read_costs
from harness.data.labels import choose_positive
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.options import DatasetOptions
from harness.problem import Problem


def define_decision(
    problem: Problem,
    options: DatasetOptions,
    key: str,
    read_column: ReadCosts,
    rows: Ints | None = None,
) -> tuple[Problem, list[str]]:
    """Add the positive class, its prevalence and the costs, and say what was assumed.

    `key` is the key or flag that names the positive class. If it is not set, the rarer class
    among `rows`, or else among all rows, may be taken.
    """
    if problem.multilabel:
        for name, value in ((key, options.positive), ("dataset.costs", options.costs)):
            if value is not None:
                raise HarnessError(f"{name} does not apply to several labels.", "Leave it out.")
        return add_prevalence(problem, options.prevalence), []
    classes = problem.classes
    counts = problem.class_counts if rows is None else problem.count_classes(rows)
    positive, notices = choose_positive(classes, counts, options.positive, key)
    problem = add_prevalence(replace(problem, positive=positive), options.prevalence)
    problem = add_costs(problem, options.costs, read_column)
    if positive is not None:
        name = quote(classes[positive])
        if options.prevalence is not None:
            share = f"{100 * options.prevalence:g}%"
            notice = f"Scores are reweighted to rows of which {share} are {name}."
            notices.append(RoutineNotice(notice, f"reweighted to {share} {name}"))
        if problem.costs is not None:
            miss = problem.describe_cost(positive, 1 - positive)
            false_alarm = problem.describe_cost(1 - positive, positive)
            notice = f"A missed {name} costs {miss}, a false one {false_alarm}."
            notices.append(RoutineNotice(notice, f"a missed {name} costs {miss}"))
    elif problem.costs is not None and has_unlisted_errors(options.costs, classes):
        notice = "An error that dataset.costs does not list costs 1."
        notices.append(RoutineNotice(notice, "unlisted errors cost 1"))
    return problem, notices


def add_prevalence(problem: Problem, prevalence: float | None) -> Problem:
    """Return the problem with this share of positives, or refuse it if there is no such class."""
    if prevalence is not None and (problem.positive is None or not problem.class_counts.all()):
        raise HarnessError("dataset.prevalence needs one target with two classes.", "Leave it out.")
    return replace(problem, prevalence=prevalence)


def add_costs(problem: Problem, costs: object, read_column: ReadCosts) -> Problem:
    """Return the problem with the costs that `dataset.costs` gives."""
    matrix, columns = read_costs(costs, problem.classes, problem.positive, read_column)
    return replace(problem, costs=matrix, cost_columns=columns)
