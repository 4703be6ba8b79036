"""The arithmetic behind the t-tests and Wilson intervals, to be followed by hand."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from harness.arrays import Floats
from harness.inference.distributions import critical_t, critical_value
from harness.inference.verdicts import Comparison, side_of
from harness.metrics.catalogue import catalogue
from harness.metrics.inputs import MetricInput
from harness.options import Options
from harness.reporting.blocks import Block, Column, Table, Text
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_level, format_number

DIGITS = 6


def show_working(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if results.options.compare.working:
        yield from _tabulate_wilson(leaderboard, results.options)
        yield from _show_t_tests(leaderboard, results.options)


def _format(value: float) -> str:
    return format_number(value, DIGITS)


def _show_t_tests(leaderboard: Leaderboard, options: Options) -> Iterator[Block]:
    t_tests: dict[tuple[str, str], list[Comparison]] = defaultdict(list)
    found = leaderboard.comparisons[None]
    for one in found.take(np.flatnonzero(found.metric == leaderboard.rank_by)):
        if one.test.name in ("paired_t", "corrected_t") and not math.isnan(one.test.difference):
            t_tests[one.a, one.b].append(one)
    for (a, b), comparisons in t_tests.items():
        scores_a, scores_b = _get_split_scores(leaderboard, a), _get_split_scores(leaderboard, b)
        splits = sorted(scores_a.keys() & scores_b.keys())
        if len(splits) < 2:
            continue
        differences = np.array([scores_a[split] - scores_b[split] for split in splits])
        repeats, folds = zip(*splits, strict=True)
        columns = [
            *(
                Column.of(title, numbers, "words")
                for title, numbers in (("repeat", repeats), ("fold", folds))
                if len(set(numbers)) > 1
            ),
            Column.of(a, (_format(scores_a[split]) for split in splits)),
            Column.of(b, (_format(scores_b[split]) for split in splits)),
            Column.of("difference d", map(_format, differences)),
        ]
        yield Table(columns, f"t-test of {leaderboard.rank_by}: {a} against {b}")
        mean, sd = _format(differences.mean()), _format(differences.std(ddof=1))
        yield Text(
            f"J = {len(splits)} splits, mean = {mean}, sd = {sd} (the sample standard deviation)",
            label="d",
        )
        for one in comparisons:
            text = _explain_t_test(one, differences, leaderboard, options)
            yield Text(text, label=one.test.name)


def _get_split_scores(leaderboard: Leaderboard, name: str) -> Mapping[tuple[int, int], float]:
    """Return the defined scores on the ranking metric, by repeat and fold."""
    if (scores := leaderboard.split_scores.get((name, leaderboard.rank_by))) is None:
        return {}
    splits = leaderboard.benchmark.classifiers[name].predictions.partition.splits
    return {split.key: x for split, x in zip(splits, scores, strict=True) if not math.isnan(x)}


def _explain_t_test(
    comparison: Comparison, d: Floats, leaderboard: Leaderboard, options: Options
) -> str:
    test = comparison.test
    if math.isnan(test.statistic):
        return f"{test.note}."
    sd, ratio = d.std(ddof=1), leaderboard.benchmark.partition.test_to_train
    formula, error = f"sd / sqrt(J) = {_format(sd)} / sqrt({len(d)})", sd / math.sqrt(len(d))
    if test.name == "corrected_t":
        formula = (
            f"sd * sqrt(1/J + test rows / training rows) = {_format(sd)} * sqrt(1/{len(d)} + "
            f"{ratio:.6g})"
        )
        error = sd * math.sqrt(1 / len(d) + ratio)
    sign = 1 if leaderboard.greater_is_better[comparison.metric] else -1
    critical = critical_t(test.df, alpha=options.alpha, sides=options.compare.sides)
    condition = {
        "two-sided": f"|t| > {_format(critical)} (two-sided",
        "greater": f"t > {_format(critical)} (one-sided",
        "less": f"t < {_format(-critical)} (one-sided",
    }[side_of(options.compare.alternative, sign)]
    p = f"p = {test.p:.6g}"
    if comparison.p_adjusted != test.p:
        p += f", Holm-adjusted {comparison.p_adjusted:.6g}"
    text = (
        f"The standard error is SE = {formula} = {_format(error)}. "
        f"t = mean / SE = {_format(test.statistic)}, df = {test.df:g}. "
        f"Critical value: {condition}, alpha = {options.alpha:g}). {p}."
    )
    return f"{text} {_conclude(comparison, options)}"


def _conclude(comparison: Comparison, options: Options) -> str:
    if not comparison.deciding:
        return "This test does not decide."
    if comparison.winner:
        return f"Since p < {options.alpha:g}, we conclude that {comparison.winner} is better."
    if comparison.verdict == "equivalent":
        return "The difference lies within the margin, so the two are equivalent."
    return "The difference could be chance, so neither is shown to be better."


def _tabulate_wilson(leaderboard: Leaderboard, options: Options) -> Iterator[Table]:
    benchmark = leaderboard.benchmark
    names = [name for name in leaderboard.order if leaderboard.estimate(name).method == "wilson"]
    if not names:
        return
    metric = catalogue(benchmark.problem).get(leaderboard.rank_by)
    if metric is None or metric.n_trials is None:
        return
    n_trials = []
    for name in names:
        predictions = benchmark.classifiers[name].predictions
        partition = predictions.partition
        # A row that is tested in several repeats is still one trial.
        n_distinct, n_tests = len(partition.distinct_test_rows), len(partition.test_rows)
        n_trials.append(metric.n_trials(MetricInput.of(predictions)) * n_distinct / n_tests)
    estimates = [leaderboard.estimate(name) for name in names]
    shares = [estimate.value for estimate in estimates]
    z = critical_value(options.level)
    notes = [
        f"p is the share of successes among N trials, and z the normal quantile for "
        f"{format_level(options.level)}. The bounds are (2Np + z^2 +- z sqrt(z^2 + 4Np(1 - p))) / "
        "(2(N + z^2))."
    ]
    if metric.scale == "f1":
        shares = [share / (2 - share) for share in shares]
        notes.append("For F1, p is TP / (TP + FP + FN), and each bound b becomes 2b / (1 + b).")
    notes += (_substitute(*one, z) for one in zip(names, shares, n_trials, strict=True))
    columns = [
        Column.of("classifier", names, "words"),
        Column.of("p", map(_format, shares)),
        Column.of("N", (f"{round(n, 3):.12g}" for n in n_trials)),
        Column.of("z", (_format(z) for _ in names)),
        Column.of("low", (_format(estimate.low) for estimate in estimates)),
        Column.of("high", (_format(estimate.high) for estimate in estimates)),
    ]
    yield Table(columns, f"Wilson interval of {leaderboard.rank_by}", notes)


def _substitute(name: str, p: float, n: float, z: float) -> str:
    """Put one classifier's numbers into Wilson's formula."""
    centre, root = 2 * n * p + z**2, z**2 + 4 * n * p * (1 - p)
    bounds = [(centre + sign * z * math.sqrt(root)) / (2 * (n + z**2)) for sign in (-1, 1)]
    twice, square, spread = map(_format, (2 * n * p, z**2, root - z**2))
    return (
        f"{name}: ({twice} + {square} +- {_format(z)} sqrt({square} + {spread})) / "
        f"(2({round(n, 3):.12g} + {square})) = {' and '.join(map(_format, bounds))}."
    )


WORKING = Section(
    name="working",
    title="Working",
    for_leaderboard=show_working,
    outputs=("terminal", "summary", "html"),
)
