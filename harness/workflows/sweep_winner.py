"""The end of a sweep that has one winner: its final test, and its model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.analysis.benchmarks import order_cautions
from harness.analysis.gates import apply_fail_on
from harness.fitting.fitter import Fitter
from harness.results import Job, Results
from harness.workflows.final_models import fit_on_study_rows, run_final_test
from harness.workflows.plan import StudyPlan


def confirm_winner(
    results: Results,
    jobs: Sequence[tuple[Job, Results | None]],
    plan_job: Callable[[Job], StudyPlan],
) -> Results:
    """Test the sweep's winner on the rows set aside, and fit its model, if either is asked for.

    `plan_job` plans a finished job again, so that the winner is fitted as it was there.
    """
    options = results.options
    if options.final_model == "none" and not options.final_test.is_set:
        return results
    if len(results.leaderboards) > 1:
        notice = (
            "The sweep has no single winner, so it has no final test or model of its own. For "
            "those, all jobs need the same data, costs, weights, protocol and seed."
        )
        return replace(results, notices=(*results.notices, notice))
    leaderboard = results.leaderboards[0]
    if not leaderboard.ranked:  # Its jobs have said that nothing is complete.
        return results
    winner = leaderboard.ranked[0]
    job, run, name = _find_job(results, jobs, winner)
    plan = plan_job(job)
    specs = {winner: plan.specs[name]}
    if leaderboard.baseline not in (None, winner):
        specs[str(leaderboard.baseline)] = plan.specs[str(leaderboard.baseline)]
    own_options = replace(
        options,
        seed=plan.options.seed,
        dataset=plan.options.dataset,
        threshold=plan.options.threshold,
        final_test=plan.options.final_test,
        final_model="none" if options.final_model == "none" else "best",
        compare=replace(plan.options.compare, gate=None, baseline=leaderboard.baseline),
    )
    # The floors and ceilings of the winner's own gate must hold in the final test too.
    own_gate = run.gate if run.gate and run.gate.candidate == name else None
    own = replace(
        results, options=own_options, gate=own_gate and replace(own_gate, candidate=winner)
    )
    if (rows := plan.rows).aside:
        own = run_final_test(own, rows.aside, specs, plan.runner)
        if plan.options.compare.limits and own_gate is None:
            notice = (
                f"The gate's floors and ceilings were not checked in the final test, since only "
                f"{winner} takes it and the gate is about another classifier."
            )
            own = replace(own, notices=(*own.notices, notice))
    else:
        fitter = Fitter(rows.dataset, rows.partition, specs, own_options, plan.runner)
        own = fit_on_study_rows(own, fitter, 0)
    gate = results.gate
    if gate and own.gate and (gate.passed or not own.gate.passed):
        gate = replace(own.gate, outcomes=gate.outcomes | {winner: own.gate.passed})
    confirmed = replace(own, options=options, gate=gate, cautions=order_cautions(own.cautions))
    return apply_fail_on(confirmed, plan.options)


def _find_job(
    results: Results, jobs: Sequence[tuple[Job, Results | None]], winner: str
) -> tuple[Job, Results, str]:
    """Return the job whose predictions stand on the leaderboard, and the winner's name in it."""
    y_pred = results.benchmarks[0].classifiers[winner].predictions.y_pred
    return next(
        (job, run, name)
        for job, run in jobs
        if run is not None
        for name, result in run.benchmarks[0].classifiers.items()
        if result.predictions.y_pred is y_pred
    )
