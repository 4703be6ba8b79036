"""The end of a study: testing its winner once on the rows set aside, and fitting models for use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.final_test import check_final_test
from harness.analysis.gates import confirm_limits, restrict_to, without_gate
from harness.analysis.metric_choice import choose_metrics
from harness.analysis.unseen_classes import note_unseen_classes
from harness.cautions import Caution
from harness.fitting.final_model import FinalModel
from harness.fitting.fitter import Fitter
from harness.fitting.job import FailedFit
from harness.fitting.runner import Runner
from harness.fitting.schedule import FitRequest
from harness.fitting.spec import ClassifierSpec
from harness.options import Options
from harness.results import Results
from harness.workflows.plan import SetAside

Models = Mapping[str, FinalModel | FailedFit]


def fit_on_study_rows(results: Results, fitter: Fitter, n_set_aside: int) -> Results:
    """Fit the models that `final_model` asks for on all rows of the study."""
    n_rows = len(results.benchmarks[0].problem)
    rows = f"all {n_rows:,} rows"
    if n_set_aside:
        rows = f"the {n_rows:,} rows of the study, and not tested on the {n_set_aside:,} set aside"
    n_failed = fitter.counts["failed"]
    models = fitter.fit_final_models(_list_wanted(results))
    counts = {"failed": fitter.counts["failed"] - n_failed}
    return _add_counts(_add_models(results, models, dict.fromkeys(models, rows)), counts)


def run_final_test(
    results: Results, aside: SetAside, specs: Mapping[str, ClassifierSpec], runner: Runner
) -> Results:
    """Fit the winner and the baseline on the study's rows, and test them once on the others."""
    leaderboard, options, partition = results.leaderboards[0], results.options, aside.partition
    if not leaderboard.ranked:
        return results
    gated = leaderboard.gated if options.compare.limits else None  # Its limits must hold here too.
    tested = list(dict.fromkeys(filter(None, [leaderboard.ranked[0], leaderboard.baseline, gated])))
    wanted = _list_wanted(results)
    kept = [] if options.final_test.refit else wanted
    own_specs = {name: specs[name] for name in [*tested, *wanted]}
    dataset = replace(aside.dataset, cautions=())  # The study has raised those about the data.
    in_time = leaderboard.benchmark.partition.scheme == "forward"
    fitter = Fitter(dataset, partition, own_specs, options, runner, time_ordered=in_time)
    fitter.fit(
        [
            FitRequest(partition=partition, classifiers=kept, keep_model=True),
            FitRequest(partition=partition, classifiers=[n for n in tested if n not in kept]),
        ]
    )
    confirmation = _analyse(fitter, tested, aside, options)
    cautions = list(check_final_test(results, confirmation))
    n_rows, n_tested = len(partition.problem), len(partition.test_rows)
    if options.final_test.refit:
        models: Models = fitter.fit_final_models(wanted)
        untested = (
            f"all {n_rows:,} rows, those of the final test included, so it is not a tested model"
        )
        rows = dict.fromkeys(wanted, untested)
    else:
        models = {name: fitter.get_kept_model(name) for name in wanted}
        rows = {
            name: f"the {n_rows - n_tested:,} rows of the study, and "
            f"{'tested once' if name in tested else 'not tested'} on the {n_tested:,} set aside"
            for name in wanted
        }
    results = replace(results, confirmation=confirmation, cautions=(*results.cautions, *cautions))
    return _add_counts(_add_models(confirm_limits(results), models, rows), fitter.counts)


def _analyse(fitter: Fitter, tested: Sequence[str], aside: SetAside, options: Options) -> Results:
    """One test set takes the automatic methods, whichever the study's splits were given."""
    benchmark = fitter.benchmark().with_classifiers(tested)
    benchmark = note_unseen_classes(replace(benchmark, details=aside.details))
    choice = choose_metrics(options, benchmark.problem)
    options = restrict_to(tested, without_gate(options))
    options = replace(options, interval="auto", compare=replace(options.compare, test="auto"))
    return analyse_benchmarks("study", [benchmark], options, choice, fitter.library_versions)


def _list_wanted(results: Results) -> Sequence[str]:
    n_models = {"none": 0, "best": 1, "all": None}[results.options.final_model]
    return results.leaderboards[0].ranked[:n_models]


def _add_models(results: Results, fits: Models, rows: Mapping[str, str]) -> Results:
    """Add the models, each with the rows that it was fitted on, and a caution for each failure."""
    models, cautions = {}, list(results.cautions)
    for name, fit in fits.items():
        if isinstance(fit, FailedFit):
            message = f"The last fit of {name} failed, so it has no final model: {fit.cause}"
            cautions.append(Caution("failed_fits", message))
            continue
        models[name] = replace(fit, fitted_on=rows[name])
        is_dummy = results.benchmarks[0].classifiers[name].info.is_dummy
        if fit.policy.constraint and fit.threshold == float("inf") and not is_dummy:
            message = (
                f"The final model of {name} predicts no row positive, since no threshold that does "
                f"meets threshold={fit.policy.spelling}. Loosen the constraint."
            )
            cautions.append(Caution("unmet_constraint", message))
    fitted_on = {name: rows[name] for name in models}
    return replace(results, models=models, fitted_on=fitted_on, cautions=tuple(cautions))


def _add_counts(results: Results, counts: Mapping[str, int]) -> Results:
    totals = {kind: count + counts.get(kind, 0) for kind, count in results.fit_counts.items()}
    return replace(results, fit_counts=totals)
