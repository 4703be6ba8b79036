"""The registry of paired tests. To add one, define it and list it in PAIRED_TESTS."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from harness.arrays import Floats
from harness.inference import paired_formulas as formulas
from harness.inference import published
from harness.inference.distances import compare_distances
from harness.inference.intervals import rests_on_few_rows, suits_bootstrap
from harness.inference.method import NotApplicableError, PairedTestMethod, needs_several_splits
from harness.inference.metric_scores import Pair, bootstrap_variance
from harness.inference.paired_formulas import PairedTest, Posterior, Side
from harness.inference.seeds import seeds_test
from harness.metrics.metric import Metric
from harness.metrics.rowwise import correct
from harness.partition import Partition

_NO_PREDICTIONS = "it needs predictions and training set sizes"


def run_test(pair: Pair, name: str, level: float, side: Side) -> PairedTest:
    """Run the named test, or the one that `auto` picks. Its p is NaN if it is not valid here."""
    if pair.metric.ideal is not None:
        return compare_distances(pair, lambda one: run_test(one, name, level, "two-sided"), side)
    if name == "auto" or not (method := PAIRED_TESTS[name]).suits(pair.metric.name):
        return _run_automatic_test(pair, level, side)
    if pair.has_runs and name != "seeds":
        return PairedTest(name=name, note="it does not count the variance between training runs")
    if method.needs_predictions and not pair.a.has_predictions:
        return PairedTest(name=name, note=_NO_PREDICTIONS)
    if not (method.has_its_fits(pair.a.result) and method.has_its_fits(pair.b.result)):
        return _give_way(pair, level, side, f"the fits that {name} needs are missing")
    try:
        return replace(method.run(pair, level, side), name=name)
    except NotApplicableError as reason:
        return _give_way(pair, level, side, f"no {name} test exists here, since {reason}")


def _give_way(pair: Pair, level: float, side: Side, note: str) -> PairedTest:
    """Run the automatic test in place of the one that was asked for, and say why."""
    test = _run_automatic_test(pair, level, side)
    return replace(test, note="; ".join(filter(None, [note, test.note])))


def _run_automatic_test(pair: Pair, level: float, side: Side) -> PairedTest:
    scheme = pair.design.partition.scheme
    if not pair.a.has_predictions:
        return run_test(pair, "corrected_t", level, side)
    if pair.has_runs:
        return run_test(pair, "seeds", level, side)
    if scheme == "loo" and not pair.design.is_grouped:
        note = "leave-one-out has no test that holds its error rate"
        return PairedTest(name="none", difference=pair.difference, note=note)
    if not pair.a.is_plain:
        return run_test(pair, "record", level, side)
    exact = (name for name in ("mcnemar", "delong") if PAIRED_TESTS[name].suits(pair.metric.name))
    name = next(exact, "bootstrap" if suits_bootstrap(pair.a) else "record")
    if name == "delong" and (rests_on_few_rows(pair.a) or rests_on_few_rows(pair.b)):
        name = "record"  # It has the same variance, and allows for what one row can do.
    test = run_test(pair, name, level, side)
    if math.isnan(test.statistic) and name != "record" and not pair.identical:
        return replace(run_test(pair, "record", level, side), note=f"{name} is undefined here")
    return test


def _by_split(
    formula: Callable[[Floats, Floats, Pair, float, Side], PairedTest], min_splits: int = 2
) -> Callable[[Pair, float, Side], PairedTest]:
    """Make a test from a formula for scores by split. Undefined splits are left out."""

    def run(pair: Pair, level: float, side: Side) -> PairedTest:
        a, b = pair.by_split
        if len(a) < min_splits:
            return PairedTest(name="", note=f"both scores are defined on only {len(a)} splits")
        test = formula(a, b, pair, level, side)
        if n_undefined := len(pair.a.by_split) - len(a):
            notes = [test.note, f"{n_undefined} undefined splits are left out"]
            return replace(test, note="; ".join(filter(None, notes)))
        return test

    return run


def _corrected_t(a: Floats, b: Floats, pair: Pair, level: float, side: Side) -> PairedTest:
    if math.isnan(ratio := pair.design.partition.test_to_train):
        return PairedTest(name="", note=_NO_PREDICTIONS)
    return formulas.corrected_t(a, b, test_to_train=ratio, level=level, alternative=side)


def _posterior(pair: Pair, margin: float) -> Posterior | None:
    a, b = (pair.metric.sign * scores for scores in pair.by_split)
    ratio = pair.design.partition.test_to_train
    if pair.metric.ideal is not None:
        return None
    if len(a) < 2 or math.isnan(ratio):  # An identical pair gets a verdict even without a test.
        return None
    return formulas.bayes(a, b, test_to_train=ratio, margin=margin)


def _by_variance(
    variance_of: Callable[[Pair], float], *, normal: bool = False
) -> Callable[[Pair, float, Side], PairedTest]:
    """Make a test of the difference over its standard error, with Student's t or the normal."""

    def run(pair: Pair, level: float, side: Side) -> PairedTest:
        if pair.design.n_units < 2:
            return PairedTest(name="", note="one record or group was tested")
        error, df = math.sqrt(variance_of(pair)), math.inf if normal else pair.df
        test = formulas.studentized_test("", pair.difference, error, df, level, side)
        low, high = clip_to_range(np.array([test.low, test.high]), pair.metric).tolist()
        return replace(test, low=low, high=high)

    return run


def clip_to_range(differences: Floats, metric: Metric) -> Floats:
    """Limit the bounds of a difference to what two values of the metric can differ by."""
    span = metric.bounds[1] - metric.bounds[0]
    return np.clip(differences, -span, span)


def _record_variance(pair: Pair) -> float:
    return pair.a.variance(minus=pair.b) + pair.step**2


def _bootstrap_variance(pair: Pair) -> float:
    return bootstrap_variance(pair.a.replicates - pair.b.replicates) + pair.step**2


def _require_equal_weights(pair: Pair) -> None:
    if pair.a.inputs.is_weighted:
        raise NotApplicableError("it counts rows, and these are weighted")


def _delong_variance(pair: Pair) -> float:
    _require_equal_weights(pair)
    assert pair.a.influence is not None, "ROC AUC has influence values"
    influence = pair.a.influence - pair.b.influence
    return float(influence.var()) / len(influence) if np.ptp(influence) > 1e-12 else 0.0


def _mcnemar(pair: Pair, level: float, side: Side) -> PairedTest:
    _require_equal_weights(pair)
    a, b = correct(pair.a.inputs), correct(pair.b.inputs)
    if not pair.metric.greater_is_better:
        a, b = ~a, ~b
    only_a, only_b = int(np.sum(a & ~b)), int(np.sum(b & ~a))
    return formulas.mcnemar(only_a, only_b, len(a), level=level, alternative=side, melded=True)


def _needs_five_by_two(partition: Partition) -> str | None:
    if (len(partition.repeat_slices), len(partition.splits)) == (5, 10):
        return None
    if len(partition.problem):
        return "protocol=five_by_two"
    return "5 repeats of 2 folds: ten rows, and protocol.folds=2"


def _needs_runs(partition: Partition) -> str | None:
    need = "several training runs on one test set (harness score --seed)"
    return None if partition.scheme == "seeds" else need


def _needs_one_repeat(partition: Partition) -> str | None:
    return "each row to be tested once" if len(partition.repeat_slices) > 1 else None


def _needs_independent_rows(partition: Partition) -> str | None:
    grouped = partition.problem.groups is not None
    return _needs_one_repeat(partition) or ("independent rows, not groups" if grouped else None)


PAIRED_TESTS = {
    method.name: method
    for method in (
        PairedTestMethod(
            name="corrected_t",
            description="Nadeau and Bengio's corrected resampled t-test",
            run=_by_split(_corrected_t),
            needs_predictions=False,
            unmet_need=needs_several_splits,
            may_be_fragile=True,
        ),
        PairedTestMethod(
            name="paired_t",
            description="the paired t-test over splits, which takes them to be independent",
            run=_by_split(
                lambda a, b, pair, level, side: formulas.paired_t(
                    a, b, level=level, alternative=side
                )
            ),
            needs_predictions=False,
            unmet_need=needs_several_splits,
        ),
        PairedTestMethod(
            name="record",
            description="a test on record-level variance (this tool's own method)",
            run=_by_variance(_record_variance),
        ),
        PairedTestMethod(
            name="seeds",
            description="a t-test on the sum of the variances over test rows and over each "
            "classifier's training runs (with Satterthwaite's degrees of freedom)",
            run=seeds_test,
            unmet_need=_needs_runs,
        ),
        PairedTestMethod(
            name="mcnemar",
            description="McNemar's exact test",
            run=_mcnemar,
            metrics=("accuracy", "error_rate"),
            unmet_need=_needs_independent_rows,
        ),
        PairedTestMethod(
            name="delong",
            description="DeLong's paired test",
            run=_by_variance(_delong_variance, normal=True),
            metrics=("roc_auc", "roc_auc_macro", "roc_auc_weighted"),
            unmet_need=_needs_independent_rows,
        ),
        PairedTestMethod(
            name="bootstrap",
            description="a paired bootstrap over the test records",
            run=_by_variance(_bootstrap_variance),
            unmet_need=_needs_one_repeat,
        ),
        PairedTestMethod(
            name="five_by_two_t",
            description="Dietterich's 5x2cv t-test",
            run=_by_split(
                lambda a, b, pair, level, side: formulas.five_by_two_t(
                    a, b, level=level, alternative=side
                ),
                min_splits=10,
            ),
            needs_predictions=False,
            unmet_need=_needs_five_by_two,
            # Its statistic rests on the first fold, which may point away from the other nine.
            direction="statistic",
        ),
        PairedTestMethod(
            name="five_by_two_f",
            description="Alpaydin's combined 5x2cv F-test",
            run=_by_split(
                lambda a, b, pair, level, side: formulas.five_by_two_f(a, b, level=level),
                min_splits=10,
            ),
            needs_predictions=False,
            unmet_need=_needs_five_by_two,
        ),
        PairedTestMethod(
            name="bayes",
            description="Corani and Benavoli's Bayesian correlated t-test, with the p-value of "
            "Nadeau and Bengio's corrected t-test",
            run=_by_split(_corrected_t),
            needs_predictions=False,
            unmet_need=needs_several_splits,
            may_be_fragile=True,
            posterior=_posterior,
        ),
        *published.TESTS,
    )
}
