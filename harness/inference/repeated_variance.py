"""The variance of a score from repeated resampling, in which rows are tested several times.

The scores of folds vary far too little, because folds share training rows and stratification holds
the class shares still. This rule works from each row's influence x on the metric instead. It is
this project's own, and its constants were chosen by simulation. Over n rows, or n groups:

    V = (B + max(U, L, M, F) + S) / n

B, the variance of the rows' means over repeats, is what one fixed model would show. The other terms
are what another training sample would add. U, L, M and F measure that in four ways, and each
misses some learners. Let e be x less its row's mean over repeats, W the variance of e, r the size
of a training set over that of a test set, and c = max(4, r). Let Q(u, v) be n times the covariance
of u and v between two rows of the same split.

    U = min(1.5 B, c W)
        An unstable learner gives a row different scores in different repeats.
    L = 2 r Q(t, t)
        One fit's decisions move together. t is the part of e that follows the predicted class.
    M = 2 C + C^2 / B, where C = max(0, -Q(h, e))
        A fit is worse for lack of easy training rows. h is a row's mean of x, less that of its
        class. So C is the covariance of what a row adds as a test row and as a training row, and
        the variance of the latter is at least C^2 / B. M is noisy, so it is used only for metrics
        of probabilities, and with groups for metrics of decisions too.
    F = r Q(e, e) - 4 c W
        Fits are good or bad as a whole. The second part allows for the noise in the first.
    S = max(0, var(a + g) - var(a))
        Another sample has other class shares. a is the mean of x in a row's class, which B already
        counts. g is how the metric changes when the learner sees more of that class.

S is 0 for metrics that rank rows, for metrics of probabilities unless they are reweighted to a
prevalence, and for accuracy unless a threshold or costs decide or rows are weighted. It needs
decisions that follow probabilities. Without them it is 1.5 B for a threshold-sensitive metric, such
as F1, and 0 for others.

A threshold that is chosen for a recall or a false positive rate undoes any common shift of a fit's
probabilities. For metrics of decisions, S is then 0, and L is only the threshold's own variance,
r Q(t, t).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar, cast

import numpy as np

from harness.arrays import Floats
from harness.inference.contrasts import Contrasts, NoContrasts
from harness.inference.decision_shifts import DecisionShifts
from harness.inference.design import SamplingDesign
from harness.inference.variance import ALLOWANCE, MIN_TRAIN_TO_TEST
from harness.metrics.metric import Metric, defined_mean

DECISION_FACTOR = 2.0
NOISE_FACTOR = 4.0
_ROUNDING = 1e-20

Term = TypeVar("Term", float, Floats)


@dataclass(frozen=True, eq=False)
class InfluenceParts:
    """The parts of one classifier's influence values, or of the difference between two.

    Attributes:
        means: Each unit's mean over repeats.
        deviations: e, by evaluation. `Repeats` says what an evaluation is.
        shared_deviations: e as F reads it, by evaluation.
        from_decisions: t, by evaluation. None for several labels, as are the parts by class.
        within_class: h, by evaluation. None where M is not used.
        class_means: a, by class.
        class_slopes: g, by class. None where it cannot be measured.
    """

    means: Floats
    deviations: Floats
    shared_deviations: Floats
    from_decisions: Floats | None = None
    within_class: Floats | None = None
    class_means: Floats | None = None
    class_slopes: Floats | None = None

    @classmethod
    def of(
        cls, influence: Floats, metric: Metric, shifts: DecisionShifts, by_split: Floats | None
    ) -> Self:
        """Take a classifier's influence values apart.

        `by_split` holds the scores of a metric that is averaged over splits, and is otherwise None.
        """
        design, y_true = shifts.design, shifts.inputs.y_true
        repeats, centred = design.repeats, influence - influence.mean()
        means, deviations = repeats.decompose(influence)
        shared = deviations
        if by_split is not None:
            shared = repeats.decompose(_match_split_scores(influence, by_split, design))[1]
        parts = cls(means, deviations, shared)
        row_means = within_class = repeats.row_means(centred)
        if not design.partition.problem.multilabel:
            n_classes, weights = shifts.inputs.n_classes, design.sample_weight
            sums, sizes = (np.bincount(y_true, one, n_classes) for one in (centred, weights))
            class_means = sums / np.where(sizes > 0, sizes, 1)
            within_class = row_means - class_means[y_true] * (1.0 if weights is None else weights)
            from_decisions = shifts.regression(metric).predict(centred - row_means)
            if shifts.holds_a_rate and metric.needs == "decisions":
                from_decisions /= np.sqrt(DECISION_FACTOR)
            parts = replace(
                parts,
                from_decisions=repeats.by_evaluation(from_decisions),
                class_means=class_means,
                class_slopes=shifts.slopes(metric),
            )
        if metric.needs == "probabilities" or (metric.needs == "decisions" and design.is_grouped):
            return replace(parts, within_class=repeats.by_evaluation(within_class))
        return parts

    def __sub__(self, other: Self) -> Self:
        """Subtract each part that both have."""
        mine, theirs = vars(self), vars(other)
        shared = [name for name in mine if mine[name] is not None and theirs[name] is not None]
        return type(self)(**{name: mine[name] - theirs[name] for name in shared})


def _match_split_scores(influence: Floats, by_split: Floats, design: SamplingDesign) -> Floats:
    """Shift each split's influence values, so that they add up to its share of the estimate.

    DeLong's placements count a split's area twice, among the positives and among the negatives. Q
    would take that for a difference between fits.
    """
    slices = design.partition.split_slices
    shares = np.nan_to_num(by_split - defined_mean(by_split)) / np.sum(~np.isnan(by_split))
    sizes = np.array([rows.stop - rows.start for rows in slices])
    sums = np.add.reduceat(influence, [rows.start for rows in slices])
    return np.asarray(influence + np.repeat((shares * len(influence) - sums) / sizes, sizes))


@dataclass(frozen=True)
class VarianceTerms(Generic[Term]):
    """The terms B, U, L, M, F and S of the rule for n units, as numbers or as arrays of them."""

    n: int
    between: Term
    instability: Term
    decisions: Term
    easy_rows: Term
    whole_fits: Term
    class_shares: Term

    @property
    def variance(self) -> Term:
        training = np.max([self.instability, self.decisions, self.easy_rows, self.whole_fits], 0)
        return cast(Term, (self.between + training + self.class_shares) / self.n)


def measure_terms(
    parts: Sequence[InfluenceParts], metric: Metric, design: SamplingDesign, contrasts: Contrasts
) -> VarianceTerms[Floats]:
    """Compute the terms of the rule for each of the contrasts between these classifiers."""

    def stack(name: str) -> Floats:
        return np.array([getattr(one, name) for one in parts])

    def q(u: Floats, v: Floats) -> Floats:
        return n * contrasts.apply(repeats.covariance_in_splits(u, v))

    repeats, n, ratio = design.repeats, len(parts[0].means), design.train_to_test
    between, e = contrasts.variance(stack("means")), stack("deviations")
    within = np.maximum(0.0, contrasts.apply(repeats.covariance_over_repeats(e)))
    noise = max(MIN_TRAIN_TO_TEST, ratio) * within
    decisions = easy_rows = np.zeros(len(between))
    if parts[0].from_decisions is not None:
        t = stack("from_decisions")
        decisions = DECISION_FACTOR * ratio * q(t, t)
    if parts[0].within_class is not None:
        covariance = np.maximum(0.0, -q(stack("within_class"), e))
        easy_rows = 2 * covariance + covariance**2 / np.maximum(between, _ROUNDING)
        easy_rows = np.where(between > _ROUNDING, easy_rows, 0.0)
    shared = e if parts[0].shared_deviations is parts[0].deviations else stack("shared_deviations")
    whole_fits = ratio * q(shared, shared) - NOISE_FACTOR * noise
    class_shares = (ALLOWANCE if metric.threshold_sensitive else 0.0) * between
    has_slopes = np.array([one.class_slopes is not None for one in parts])
    if has_slopes.any():
        a = stack("class_means")
        g = np.array([0 * a[0] if one.class_slopes is None else one.class_slopes for one in parts])
        added = contrasts.apply(design.covariance_by_class(a + g) - design.covariance_by_class(a))
        is_measured = contrasts.holds_for_both(has_slopes)
        class_shares = np.where(is_measured, np.maximum(0.0, added), class_shares)
    instability = np.minimum(ALLOWANCE * between, noise)
    return VarianceTerms(n, between, instability, decisions, easy_rows, whole_fits, class_shares)


def measure_own_terms(
    parts: InfluenceParts, metric: Metric, design: SamplingDesign
) -> VarianceTerms[float]:
    """Compute the terms for one classifier, or for the difference between the parts of two."""
    n, *terms = vars(measure_terms([parts], metric, design, NoContrasts(1))).values()
    return VarianceTerms(n, *(float(term[0]) for term in terms))


def limit_df_by_classes(influence: Floats, design: SamplingDesign) -> float:
    """Return the degrees of freedom for a difference with these influence values.

    A variance that rests on the few rows of a rare class is itself uncertain, so they are twice
    that class's rows, less one. Among more than two classes a tiny one may hardly matter, as to
    accuracy. Satterthwaite's degrees of freedom over the classes are then used if they are more.
    """
    if design.partition.problem.multilabel:
        return design.df
    present = design.class_counts > 0
    counts = design.class_counts[present]
    df = 2.0 * counts.min() - 1
    if len(counts) > 2:
        y_true = design.partition.problem.y_true[design.partition.test_rows]
        squares = design.repeats.row_means(influence) ** 2
        by_class = np.bincount(y_true, weights=squares, minlength=len(present))[present]
        spread = np.sum(by_class**2 / counts)
        df = max(df, by_class.sum() ** 2 / spread if spread else counts.sum())
    return float(min(df, design.df))
