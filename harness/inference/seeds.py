"""The variance of a mean over several training runs, all tested on the same rows.

Such a mean is uncertain twice over: another test set would have other rows, and training again
would draw other seeds. With d a row's influence on the difference between two classifiers,
averaged over the runs of each, and s2 the variance of a classifier's scores over its S runs:

    V = var(d) / n + s2_a / S_a + s2_b / S_b

The degrees of freedom are Satterthwaite's, from the n - 1, S_a - 1 and S_b - 1 of the three terms.
One classifier has the first two terms. A classifier with one run adds no term of its own.

Runs are taken to be independent, so equal seeds of two classifiers are not paired. The noise of a
single prediction enters both kinds of term, which errs on the wide side. The training rows are
taken as fixed.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from harness.arrays import Floats
from harness.inference.metric_scores import MetricScores, Pair, bootstrap_variance
from harness.inference.paired_formulas import PairedTest, Side, studentized_test


@dataclass(frozen=True)
class SeedVariance:
    """The parts of V. Only `rows` shrinks with more test rows, and only `runs` with more runs."""

    rows: float
    runs: float
    df: float

    @property
    def total(self) -> float:
        return self.rows + self.runs


def estimate_variance(scores: MetricScores) -> SeedVariance:
    """Return the variance of one classifier's mean score over its runs."""
    return _combine(_row_variance(scores, None), scores.design.n_units, [_run_scores(scores)])


def difference_variance(pair: Pair) -> SeedVariance:
    """Return the variance of the difference between two classifiers' mean scores.

    Other tests on one test set add the square of what one row can move the metric, so that a few
    rows cannot decide. Here that is added only as far as the seed terms fall short of it.
    """
    runs = [_run_scores(pair.a), _run_scores(pair.b)]
    step = pair.step
    shortfall = max(0.0, step**2 - sum(map(_variance_of_mean, runs)))
    return _combine(_row_variance(pair.a, pair.b) + shortfall, pair.design.n_units, runs)


def seeds_test(pair: Pair, level: float, side: Side) -> PairedTest:
    """Test the difference against V, with Student's t. The interval inverts the same test."""
    if pair.design.n_units < 2:
        return PairedTest(name="seeds", note="one record or group was tested")
    variance = difference_variance(pair)
    error = math.sqrt(variance.total)
    test = studentized_test("seeds", pair.difference, error, variance.df, level, side)
    notes = [test.note]
    for name, scores in (("a", pair.a), ("b", pair.b)):
        n_defined, n_runs = len(_run_scores(scores)), len(scores.by_split)
        if n_defined < n_runs:
            undefined = f"{n_runs - n_defined} of {n_runs} runs of {name}"
            notes.append(f"undefined on {undefined}, which are left out")
        if n_defined == 1:
            notes.append(f"{name} has one run, so the variance between its seeds is not counted")
    return replace(test, note="; ".join(filter(None, notes)))


def _combine(rows: float, n_units: int, runs: list[Floats]) -> SeedVariance:
    terms = [(_variance_of_mean(scores), len(scores) - 1) for scores in runs if len(scores) > 1]
    between_runs = sum(variance for variance, _ in terms)
    spread = sum(variance**2 / df for variance, df in [(rows, n_units - 1), *terms])
    df = (rows + between_runs) ** 2 / spread if spread > 0 else n_units - 1
    return SeedVariance(rows, between_runs, df)


def _run_scores(scores: MetricScores) -> Floats:
    """Return the score of each run on which the metric is defined."""
    return np.asarray(scores.by_split[~np.isnan(scores.by_split)])


def _variance_of_mean(values: Floats) -> float:
    return float(values.var(ddof=1)) / len(values) if len(values) > 1 else 0.0


def _row_variance(scores: MetricScores, minus: MetricScores | None) -> float:
    """Return var(d) / n, where the units are the groups if rows have groups.

    A user's metric has no influence values, so its term comes from a bootstrap of the units.
    """
    design = scores.design
    if scores.metric.influence is None:
        replicates = scores.replicates if minus is None else scores.replicates - minus.replicates
        return bootstrap_variance(replicates) * design.n_units / (design.n_units - 1)
    influence = _mean_influence(scores)
    if minus is not None:
        influence = influence - _mean_influence(minus)
    by_unit = np.bincount(design.units[: design.n_rows], weights=influence - influence.mean())
    return _variance_of_mean(by_unit * design.n_units / design.n_rows)


def _mean_influence(scores: MetricScores) -> Floats:
    """Return each row's influence on the mean over runs, which is the mean of its influences."""
    influence = scores.metric.influence
    assert influence is not None, "a metric without influence values is bootstrapped"
    runs = zip(scores.inputs.splits, scores.by_split, strict=True)
    return np.asarray(np.mean([influence(run) for run, x in runs if not np.isnan(x)], axis=0))
