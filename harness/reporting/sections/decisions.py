"""How the classifiers came to their predictions: rules, thresholds, costs and tuning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from harness.benchmark import Benchmark, FitRecord
from harness.metrics.catalogue import find_built_in
from harness.problem import Problem
from harness.reporting.blocks import Text
from harness.reporting.section import Section
from harness.reporting.sections.thresholds import describe_thresholds
from harness.results import Leaderboard, Results
from harness.results.guessing import find_cheapest_constant
from harness.text import join_words

_MAX_TUNED_SHOWN = 10


def describe_rules(benchmarks: Sequence[Benchmark]) -> str:
    """Describe the decision rule, or each rule with its classifiers if they differ.

    The text is empty if there are no predictions.
    """
    classifiers: dict[str, list[str]] = defaultdict(list)
    for benchmark in benchmarks:
        for name, result in benchmark.classifiers.items():
            predictions = result.predictions
            if benchmark.has_predictions and predictions.partition.splits:
                classifiers[predictions.rule.describe(predictions.probabilistic)].append(name)
    if len(classifiers) == 1:
        return next(iter(classifiers))
    return "; ".join(
        f"{rule} for {join_words(dict.fromkeys(names))}" for rule, names in classifiers.items()
    )


def describe_weights(benchmark: Benchmark) -> str:
    """Say what the scores are weighted by. The text is empty if all rows count the same."""
    problem, parts = benchmark.problem, []
    if problem.sample_weight is not None:
        columns = (name for name, role in benchmark.dataset.columns.items() if role == "weight")
        parts.append(
            next((f'by the column "{name}"' for name in columns), "by the rows' sampling weights")
        )
    if problem.prevalence is not None:
        parts.append(
            f'to a prevalence of {100 * problem.prevalence:g}% "{benchmark.dataset.positive}"'
        )
    return f"every score is weighted {' and '.join(parts)}" if parts else ""


def _explain_uncorrected(leaderboard: Leaderboard) -> str:
    """Say why probabilities that were right for the data look wrong at another prevalence."""
    problem = leaderboard.benchmark.problem
    if problem.prevalence is None:
        return ""
    # Another prevalence shifts all log odds alike, which leaves the slope much as it is.
    names = (name for name in leaderboard.greater_is_better if name != "calibration_slope")
    metrics = find_built_in(names, problem)
    affected = [name for name, one in metrics.items() if one and one.needs == "probabilities"]
    if not affected:
        return ""
    return f" The probabilities are not corrected for it, which shows in {join_words(affected)}."


def state_rules(results: Results) -> Iterator[Text]:
    """Sum up the rules of several leaderboards in one line."""
    if len(results.leaderboards) > 1 and (rules := describe_rules(results.benchmarks)):
        yield Text(f"{rules}.", label="Decisions")


def explain_decisions(leaderboard: Leaderboard, results: Results) -> Iterator[Text]:
    benchmark = leaderboard.benchmark
    if weights := describe_weights(benchmark):
        yield Text(f"{weights}.{_explain_uncorrected(leaderboard)}", label="Weights")
    if rules := describe_rules([benchmark]):
        yield Text(f"{rules}.", label="Decisions")
    if thresholds := describe_thresholds(leaderboard):
        yield Text(f"{thresholds}.", label="Thresholds")
    if constant := find_cheapest_constant(benchmark):
        label, cost = constant
        cheapest = f'The cheapest constant answer is "{label}", at {cost:.3f} a row.'
        yield Text(f"{_describe_costs(benchmark.problem)}. {cheapest}", label="Costs")
    tuned = {
        name: fits
        for name in leaderboard.order
        if (fits := [fit for fit in benchmark.classifiers[name].fits if fit.best_params])
    }
    for name in list(tuned)[:_MAX_TUNED_SHOWN]:
        yield Text(f"{name} chose {_describe_best_params(tuned[name])}.", label="Tuning")


def _describe_costs(problem: Problem) -> str:
    costs, positive = problem.costs, problem.positive
    if costs is None or positive is None or costs.diagonal().any():
        return "by a matrix of actual and predicted classes"
    miss, alarm = (problem.describe_cost(one, 1 - one) for one in (positive, 1 - positive))
    return f'a missed "{problem.classes[positive]}" costs {miss}, and a false alarm {alarm}'


def _describe_best_params(fits: Sequence[FitRecord]) -> str:
    """Give the arguments that tuning chose most often."""
    # The values may be lists, which cannot be counted as they are.
    keys = [repr(fit.best_params) for fit in fits]
    ((commonest, n_fits),) = Counter(keys).most_common(1)
    arguments = ", ".join(
        f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in fits[keys.index(commonest)].best_params.items()
    )
    return f"{arguments} most often ({n_fits} of {len(fits)} fits)" if len(fits) > 1 else arguments


DECISION_RULES = Section(
    name="decision_rules",
    title="Leaderboard",
    for_results=state_rules,
    outputs=("terminal", "summary"),
)
DECISIONS = Section(
    name="decisions",
    title="Leaderboard",
    for_leaderboard=explain_decisions,
    outputs=("terminal", "summary", "html"),
    repeated_in=("html",),
)
