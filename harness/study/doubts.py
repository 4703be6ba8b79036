"""The cautions that estimates and comparisons give rise to."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from harness.cautions import Caution
from harness.inference.steadiness import wavers
from harness.options import Options
from harness.partition import Partition
from harness.results import Panel
from harness.study.verdict import spoken

FEW_ROWS = 10


def about(panel: Panel, options: Options) -> list[Caution]:
    found = [*_failures(panel), *_tests(panel, options), *_selection(panel)]
    if panel.partition is not None:
        found += [
            *_small_classes(panel.partition),
            *_scores(panel),
            *_costs(panel, panel.partition, options),
        ]
        found += [*_majority(panel, panel.partition), *_rough(panel), *_all_or_nothing(panel)]
    return found


def _failures(panel: Panel) -> Iterator[Caution]:
    for name in panel.entries:
        causes = Counter(f.cause for f in panel.failures if f.classifier == name)
        if causes:
            cause, _ = causes.most_common(1)[0]
            others = f" ({len(causes) - 1} other causes are in results.json)" * (len(causes) > 1)
            yield Caution(
                "failed_fits",
                f"{name} failed in {causes.total()} of its fits: {cause.rstrip('.')}{others}. "
                "Mend it and run again; the other fits are kept.",
            )


def _tests(panel: Panel, options: Options) -> Iterator[Caution]:
    table = panel.tables["comparisons"]
    deciding = table[table.deciding & (table.metric == panel.rank_by)]
    if fragile := [
        f"{row.a} over {row.b}" if row.verdict == "a_better" else f"{row.b} over {row.a}"
        for row in deciding[deciding.fragile].itertuples()
    ]:
        yield Caution(
            "fragile",
            f"The record-level test does not confirm the win of {spoken(fragile)}. "
            "Treat it as likely, not shown, until more data bears it out.",
        )
    if (deciding.test == "paired_t").any():
        yield Caution(
            "paired_t",
            "The plain paired t-test takes splits to be independent, though they share training "
            "rows, so it finds differences too often. Use compare.test=auto to decide.",
        )
    leave_one_out = panel.partition is not None and panel.partition.scheme == "loo"
    if leave_one_out and len(panel.ranked) > 1 and (deciding.test == "none").all():
        yield Caution(
            "no_verdict",
            "Under leave-one-out no test holds its error rate. Use protocol=repeated_kfold.",
        )


def _selection(panel: Panel) -> Iterator[Caution]:
    if "bbc_cv" in panel.tables["estimates"]:
        best = panel.estimate(panel.ranked[0], panel.rank_by)
        yield Caution(
            "selection",
            f"{best.classifier} was picked as the best of {len(panel.ranked)}, which flatters its "
            f"{best.value:.3f}. Report {best.bbc_cv:.3f}, the score corrected for that (bbc_cv).",
        )


def _small_classes(partition: Partition) -> Iterator[Caution]:
    problem = partition.problem
    folds = (
        len(partition.splits) // len(partition.repeat_slices) if partition.scheme == "folds" else 0
    )
    counts = zip(problem.classes, problem.class_counts, strict=True)
    if small := [
        f'"{label}" ({rows})' for label, rows in counts if 0 < rows < max(folds, FEW_ROWS)
    ]:
        yield Caution(
            "small_class",
            f"Few rows are {spoken(small)}: a split may lack them, and figures by class are rough. "
            "Gather more, or merge classes.",
        )


def _scores(panel: Panel) -> Iterator[Caution]:
    if "roc_auc" in panel.greater_is_better:
        areas = {name: panel.estimate(name, "roc_auc").value for name in panel.order}
        if below := [f"{name} ({area:.3f})" for name, area in areas.items() if area < 0.5 - 1e-9]:
            yield Caution(
                "reversed_scores",
                f"ROC AUC is under 0.5 for {spoken(below)}. The scores carry no signal or are "
                "reversed: check which class they are for.",
            )


def _costs(panel: Panel, partition: Partition, options: Options) -> Iterator[Caution]:
    if partition.problem.costs is not None and options.threshold == "auto":
        given = panel.predictions.items()
        if names := [
            name for name, one in given if one.y_pred is not None and not one.probabilistic
        ]:
            yield Caution(
                "costs_ignored",
                f"Without probabilities, the decisions of {spoken(names)} ignore the costs. "
                "In a study with two classes, threshold=cost tunes them.",
            )


def _majority(panel: Panel, partition: Partition) -> Iterator[Caution]:
    problem = partition.problem
    if problem.multilabel or problem.costs is not None or "accuracy" not in panel.greater_is_better:
        return
    tested = np.bincount(problem.y_true[partition.test_rows])
    share, label = tested.max() / tested.sum(), problem.classes[tested.argmax()]
    learners = _learners(panel)
    rows = [
        row for name in learners if not math.isnan((row := panel.estimate(name, "accuracy")).value)
    ]
    none_shown = all(row.low <= share for row in rows)
    if names := [row.classifier for row in rows if none_shown or row.value <= share + 1e-12]:
        yield Caution(
            "no_better_than_majority",
            f'Always answering "{label}" has accuracy {share:.3f}, which {spoken(names)} cannot be '
            "shown to beat. Check the features, or rank by balanced_accuracy or roc_auc.",
        )


def _rough(panel: Panel) -> Iterator[Caution]:
    if names := [name for name in _learners(panel) if wavers(panel.predictions[name])]:
        yield Caution(
            "rough_interval",
            f"The decisions of {spoken(names)} could shift together on another sample, so "
            "intervals and tests of F1, log loss and the like may be too sure. Those of accuracy "
            "and roc_auc hold up better.",
        )


def _all_or_nothing(panel: Panel) -> Iterator[Caution]:
    if panel.rank_by != "log_loss":
        return
    given = {name: np.asarray(panel.predictions[name].y_score) for name in panel.ranked}
    if names := [name for name, scores in given.items() if np.isin(scores, (0, 1)).all()]:
        yield Caution(
            "rough_interval",
            f"The probabilities of {spoken(names)} are all 0 or 1, so log loss only counts misses "
            "at an arbitrary price, and its tests may be too sure. Rank by brier or accuracy.",
        )


def _learners(panel: Panel) -> list[str]:
    return [name for name in panel.ranked if panel.entries[name].learns]
