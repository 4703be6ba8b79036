"""Paired tests as formulas. The difference is always a - b."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from harness.arrays import Floats
from harness.errors import HarnessError
from harness.inference.distributions import cdf, cdfs, critical_value, critical_values
from harness.inference.interval_formulas import as_split_scores, standard_errors
from harness.inference.melded import melded_interval
from harness.inference.variance import MIN_TRAIN_TO_TEST, record_variance
from harness.options.parsing import require

Side = Literal["two-sided", "greater", "less"]

NO_SPREAD = "t is undefined: the difference is the same on every split"


@dataclass(frozen=True, kw_only=True)
class PairedTest:
    """A test of a - b. The interval is two-sided, and what is undefined is NaN."""

    name: str
    difference: float = math.nan
    low: float = math.nan
    high: float = math.nan
    standard_error: float = math.nan
    statistic: float = math.nan
    df: float = math.inf
    p: float = math.nan
    note: str = ""


class Posterior(NamedTuple):
    """The probabilities that a - b lies above, within and below the margin."""

    greater: float
    within: float
    less: float


def studentized_test(
    name: str, difference: float, error: float, df: float, level: float, alternative: Side
) -> PairedTest:
    """Test a difference against its standard error."""
    if error == 0:
        tie = abs(difference) < 1e-12
        p, note = (1.0, "the scores are the same") if tie else (math.nan, NO_SPREAD)
        return PairedTest(name=name, difference=0.0 if tie else difference, df=df, p=p, note=note)
    figures = studentize(difference, error, df, level, alternative)
    numbers: dict[str, Any] = {key: float(figure) for key, figure in figures.items()}
    return replace(PairedTest(name=name, **numbers), df=df)


def studentize(
    difference: Any, error: Any, df: Any, level: float, alternative: Side
) -> dict[str, Any]:
    """Return the figures of a `PairedTest` by field, for one difference or an array of them."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.divide(difference, error)
    half = critical_values(level, df) * error
    return {
        "difference": difference,
        "low": difference - half,
        "high": difference + half,
        "standard_error": error,
        "statistic": statistic,
        "df": df,
        "p": _tails(cdfs(-statistic, df), cdfs(statistic, df), alternative),
    }


def _tails(greater: ArrayLike, less: ArrayLike, alternative: Side) -> Any:
    both = np.minimum(1.0, 2 * np.minimum(greater, less))
    tails = {"greater": greater, "less": less, "two-sided": both}
    require(alternative in tails, "alternative", alternative, "two-sided, greater or less")
    return tails[alternative]


def _differences(a: ArrayLike, b: ArrayLike) -> Floats:
    if np.shape(a) != np.shape(b):
        raise HarnessError("a and b differ in length.", "Give both classifiers' scores in pairs.")
    return np.asarray(np.asarray(a, dtype=float) - np.asarray(b, dtype=float))


def corrected_t(
    a: ArrayLike,
    b: ArrayLike,
    *,
    test_to_train: float,
    level: float = 0.95,
    alternative: Side = "two-sided",
) -> PairedTest:
    """Nadeau and Bengio's t-test of per-split scores, which allows for shared training rows.

    `test_to_train` is the size of a test set over that of a training set: 1/(k - 1) for k folds.
    """
    d = as_split_scores(_differences(a, b))
    error = float(standard_errors(d, test_to_train))
    return studentized_test("corrected_t", float(d.mean()), error, len(d) - 1, level, alternative)


def paired_t(
    a: ArrayLike, b: ArrayLike, *, level: float = 0.95, alternative: Side = "two-sided"
) -> PairedTest:
    """Student's paired t-test of per-split scores.

    It takes splits to be independent. Folds are not, so it finds differences too often.

    >>> test = paired_t([0.62, 0.47, 0.70, 0.72, 0.69], [0.57, 0.57, 0.63, 0.53, 0.72])
    >>> round(test.statistic, 6), round(test.p, 6)
    (0.73546, 0.502854)
    """
    test = corrected_t(a, b, test_to_train=0, level=level, alternative=alternative)
    return replace(test, name="paired_t")


def bayes(a: ArrayLike, b: ArrayLike, *, test_to_train: float, margin: float = 0.0) -> Posterior:
    """Corani and Benavoli's correlated t-test: the posterior of a - b under a flat prior."""
    test = corrected_t(a, b, test_to_train=test_to_train)
    if math.isnan(test.statistic):
        mean = test.difference
        return Posterior(float(mean > margin), float(abs(mean) <= margin), float(mean < -margin))
    greater = cdf((test.difference - margin) / test.standard_error, test.df)
    less = cdf((-margin - test.difference) / test.standard_error, test.df)
    return Posterior(greater, max(0.0, 1 - greater - less), less)


def record_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    train_to_test: float = MIN_TRAIN_TO_TEST,
    level: float = 0.95,
    alternative: Side = "two-sided",
) -> PairedTest:
    """A z-test on record-level variance, from tables of scores by repeat and by data row.

    A table does not show whether a fit's predictions move together, so this finds too many
    differences for such learners. `harness.score` on the predictions allows for that.
    """
    parts = record_variance(_differences(a, b), train_to_test=train_to_test)
    error = math.sqrt(parts.variance + 1 / parts.n**2)
    return studentized_test("record", parts.mean, error, math.inf, level, alternative)


def mcnemar(
    only_a: int,
    only_b: int,
    n: int,
    *,
    level: float = 0.95,
    alternative: Side = "two-sided",
    melded: bool = False,
) -> PairedTest:
    """McNemar's exact test, from the rows that only a and only b got right among `n`.

    The interval is Bonett and Price's, for the difference of two paired proportions. It can
    exclude 0 where the test finds nothing. With `melded=True` it is Fay and Lumbard's, which always
    agrees with the two-sided test, and which studies report.
    """
    require(min(only_a, only_b) >= 0, "a count", min(only_a, only_b), "a number of rows")
    require(n >= max(1, only_a + only_b), "n", n, "the number of test rows")
    discordant = only_a + only_b
    greater, less = (float(special.bdtr(k, discordant, 0.5)) for k in (only_b, only_a))
    share_a, share_b = (only_a + 1) / (n + 2), (only_b + 1) / (n + 2)
    error = math.sqrt((share_a + share_b - (share_a - share_b) ** 2) / (n + 2))
    half = critical_value(level) * error
    low, high = max(-1.0, share_a - share_b - half), min(1.0, share_a - share_b + half)
    if melded:
        low, high = melded_interval(only_a, only_b, n, level)
    return PairedTest(
        name="mcnemar",
        difference=(only_a - only_b) / n,
        low=low,
        high=high,
        standard_error=error,
        statistic=float(min(only_a, only_b)),
        p=float(_tails(greater, less, alternative)),
        note=f"{only_a} rows against {only_b} where the two differ",
    )


def five_by_two_t(
    a: ArrayLike, b: ArrayLike, *, level: float = 0.95, alternative: Side = "two-sided"
) -> PairedTest:
    """Dietterich's 5x2cv t-test, from ten scores in order of repeat and fold.

    Its numerator is the first fold's difference alone. The interval is the corrected t's.
    """
    d, variance, test = _five_by_two("five_by_two_t", a, b, level)
    if variance == 0:
        return test
    statistic = float(d[0, 0]) / math.sqrt(variance)
    p = float(_tails(cdf(-statistic, 5), cdf(statistic, 5), alternative))
    return replace(test, statistic=statistic, p=p)


def five_by_two_f(a: ArrayLike, b: ArrayLike, *, level: float = 0.95) -> PairedTest:
    """Alpaydin's combined 5x2cv F-test, on 10 and 5 degrees of freedom. It is two-sided."""
    d, variance, test = _five_by_two("five_by_two_f", a, b, level)
    if variance == 0:
        return test
    statistic = float((d**2).mean()) / variance
    return replace(test, statistic=statistic, p=float(special.fdtrc(10, 5, statistic)))


def _five_by_two(
    name: str, a: ArrayLike, b: ArrayLike, level: float
) -> tuple[Floats, float, PairedTest]:
    """Return the differences, their variance within repeats, and the test without its p."""
    if np.size(a) != 10:
        raise HarnessError(f"{name} needs 5 repeats of 2 folds.", "Give ten pairs of scores.")
    d = _differences(a, b).reshape(5, 2)
    variance = float(d.var(axis=1, ddof=1).mean())
    test = replace(corrected_t(a, b, test_to_train=1, level=level), name=name, df=5)
    if variance > 1e-24:
        return d, variance, test
    if not d.any():
        return d, 0.0, test
    note = "undefined: both folds of every repeat give the same difference"
    return d, 0.0, replace(test, statistic=math.nan, p=math.nan, note=note)


def holm(p: ArrayLike) -> Floats:
    """Adjust p-values to control the chance of any false finding among them (Holm).

    NaN stays NaN and is not counted.

    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    values = np.array(p, dtype=float)
    require(not (np.abs(values - 0.5) > 0.5).any(), "p", p, "values from 0 to 1")
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    values[order] = np.minimum(
        1, np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1))
    )
    return values
