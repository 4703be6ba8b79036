"""A sweep's gate, which passes only if that of every job did."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.gates import strictest_gate
from harness.inference.gate import Gate
from harness.results import Job, Results, labels


def combine_job_gates(jobs: Sequence[tuple[Job, Results | None]], sweep: Results) -> Gate | None:
    """Return the gate of one job to stand for the sweep, with every job's result in `outcomes`.

    A failed gate is chosen before a passed one, and then the gate whose classifier ranks highest.
    In `jobs`, a job that failed has None for its results.
    """
    swept_keys, gates = labels.varying_keys([job.overrides for job, _ in jobs]), []
    for job, run in jobs:
        if run and (gate := run.gate):
            reason = f"in job {job.label(swept_keys)}, {gate.reason}" if swept_keys else gate.reason
            gates.append((_find_name(gate.candidate, run, sweep), replace(gate, reason=reason)))
    parts = sweep.rankings or sweep.leaderboards
    places = {name: place for place, name in enumerate(parts[0].ranked)} if len(parts) == 1 else {}
    gate = strictest_gate(sorted(gates, key=lambda one: places.get(one[0], math.inf)))
    if gate is None or not gate.passed:
        return gate
    if any(job.error for job, _ in jobs):
        return gate.fail_all("a job failed before it could be tested")
    which = "every job" if len(gates) == len(jobs) else "every job that finished the race"
    return replace(gate, reason=f"{which} passes; {gate.reason}") if swept_keys else gate


def _find_name(classifier: str, run: Results, sweep: Results) -> str:
    """Return the name that a job's classifier has in the sweep.

    The sweep lists a classifier that several jobs share only once, with one job's predictions.
    For the other jobs, it is therefore found by equal predictions.
    """
    own = run.benchmarks[0].classifiers.get(classifier)
    if own is None or (y_pred := own.predictions.y_pred) is None:
        return classifier
    alike = [
        (name, result.predictions.y_pred)
        for benchmark in sweep.benchmarks
        for name, result in benchmark.classifiers.items()
        if (result.info.name, result.info.params) == (own.info.name, own.info.params)
        if result.predictions.y_pred is not None
    ]
    same = [name for name, theirs in alike if theirs is y_pred]
    equal = (name for name, theirs in alike if np.array_equal(theirs, y_pred))
    return same[0] if same else next(equal, classifier)
