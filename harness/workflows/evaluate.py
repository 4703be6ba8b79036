"""A study: split a data set, fit the classifiers, and analyse their predictions."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from harness import protocols
from harness.analysis.benchmarks import analyse_benchmarks, order_cautions
from harness.analysis.gates import apply_fail_on
from harness.analysis.method_notices import describe_own_splits
from harness.analysis.unseen_classes import note_unseen_classes
from harness.benchmark import Benchmark
from harness.data import Dataset
from harness.fitting.runner import Runner
from harness.fitting.spec import ClassifierSpec
from harness.fitting.spec_notes import list_cautions, list_notices
from harness.metrics.metric import Metric, defined_mean
from harness.notices import RoutineNotice
from harness.options import Classifier, Options
from harness.plain import plain
from harness.results import Leaderboard, Results
from harness.workflows.final_models import fit_on_study_rows, run_final_test
from harness.workflows.plan import (
    StudyPlan,
    StudyRows,
    make_unconstrained_error,
    make_unrankable_error,
    plan_study,
    split_rows,
)
from harness.workflows.scheduling import describe_idle_race, fit_studies


def run_study(
    dataset: Dataset,
    classifiers: Mapping[str, Classifier],
    options: Options,
    runner: Runner,
    splitter: Any = None,
) -> Results:
    """Run a study. A scikit-learn `splitter` takes the place of `options.protocol`."""
    start = time.perf_counter()
    plan = plan_study(split_rows(dataset, options, splitter), classifiers, options, runner)
    fit_studies([plan])
    return replace(finish_study(plan), seconds=time.perf_counter() - start)


def finish_study(plan: StudyPlan, *, is_job: bool = False) -> Results:
    """Analyse a study whose fits are made, and end it with its final test and its models.

    A job of a sweep leaves the rows of a final test untouched, since they can confirm only once.
    """
    rows, specs, options, fitter = plan.rows, plan.specs, plan.options, plan.fitter
    dataset, benchmark = rows.dataset, note_unseen_classes(fitter.benchmark())
    doubts = [one for name, spec in specs.items() for one in list_cautions(spec, name, dataset)]
    benchmark = replace(benchmark, details=rows.details, cautions=(*benchmark.cautions, *doubts))
    _require_promised_output(specs, benchmark, plan.choice.rank_by, options)
    versions = fitter.library_versions
    results = analyse_benchmarks("study", [benchmark], options, plan.choice, versions)

    results = replace(results, fit_counts=dict(fitter.counts))
    leaderboard = results.leaderboards[0]
    lost_winner = is_job and _has_lost_winner(leaderboard, plan.choice.rank_by)
    if (leaderboard.gated in benchmark.stopped) if leaderboard.gated else lost_winner:
        results = replace(results, gate=None)
    if rows.aside and not is_job:
        results = run_final_test(results, rows.aside, specs, plan.runner)
    elif not (lost_winner and options.final_model == "best"):
        results = fit_on_study_rows(results, fitter, rows.n_set_aside)
    notices = (
        *dataset.notices,
        *_describe_final_rows(rows, is_job),
        *protocols.protocol_notices(dataset, rows.partition, options.protocol),
        *describe_idle_race(plan),
        *describe_own_splits(plan.of_methods, len(specs), options),
        *(notice for name, spec in specs.items() for notice in list_notices(spec, name, dataset)),
        *results.notices,
        *_describe_lack_of_winner(results),
        *fitter.notices,
    )
    return replace(
        apply_fail_on(results, options),
        config=results.config | {"classifiers": plain(plan.classifiers)},
        cautions=order_cautions(results.cautions),
        notices=notices,
    )


def _has_lost_winner(leaderboard: Leaderboard, rank_by: Metric) -> bool:
    """Whether a sweep's race stopped the classifier that this job would have picked.

    The baseline and the gate's classifier finish even if they are last, and so win nothing by it.
    """
    stopped, leader = leaderboard.benchmark.stopped, next(iter(leaderboard.ranked), None)
    if leader is None:
        return len(stopped) == len(leaderboard.order)
    if leader not in (leaderboard.baseline, leaderboard.gated):
        return False
    for name in stopped:
        own, of_leader = (leaderboard.split_scores[one, rank_by.name] for one in (name, leader))
        if rank_by.signed(defined_mean(own)) > rank_by.signed(defined_mean(of_leader[: len(own)])):
            return True
    return False


def _describe_final_rows(rows: StudyRows, is_job: bool) -> Iterator[str]:
    if rows.aside is None:
        return
    count, how = f"{rows.n_set_aside:,} rows", rows.aside.partition.description
    sentence = f"The final test has {count}, which the study does not see: {how}."
    if is_job:
        sentence += " Only the winner of the whole sweep is tested on them."
    yield RoutineNotice(sentence, f"{count} set aside")


def _describe_lack_of_winner(results: Results) -> Iterator[str]:
    leaderboard, options = results.leaderboards[0], results.options
    asked = {"final test": options.final_test.is_set, "final model": options.final_model != "none"}
    if any(asked.values()) and not (leaderboard.ranked or leaderboard.benchmark.stopped):
        lacking = " and no ".join(name for name, is_asked in asked.items() if is_asked)
        yield f"No classifier has a complete {leaderboard.rank_by}, so there is no {lacking}."


def _require_promised_output(
    specs: Mapping[str, ClassifierSpec], benchmark: Benchmark, rank_by: Metric, options: Options
) -> None:
    """Refuse a study that relied on some estimator's gaining scores by being fitted, in vain."""
    results = benchmark.classifiers.values()
    has_only_labels = all(one.predictions.y_score is None and not one.failures for one in results)
    if has_only_labels and isinstance(options.threshold, dict):
        raise make_unconstrained_error()
    if any(spec.provides(rank_by.needs) for spec in specs.values()):
        return
    if all(rank_by.missing_input(one.predictions) and not one.failures for one in results):
        raise make_unrankable_error(rank_by)
