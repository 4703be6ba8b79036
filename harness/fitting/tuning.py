"""Runs the search of a tuned fit as one job for each candidate, and then fits the best.

So a single tuned fit keeps every worker busy, and a wider grid finds its old candidates cached.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.errors import one_line
from harness.fitting.fit_queue import FitQueue, StudyFits
from harness.fitting.job import FailedFit, Fit, FitJob
from harness.fitting.runner import StudyRunner


def run_jobs(
    jobs: Mapping[StudyRunner, Sequence[FitJob]], queue: FitQueue, n_later: int = 0
) -> dict[StudyRunner, StudyFits]:
    """Return each job's fit. A tuned one counts as reused only if all its parts were."""
    candidates = {job: _list_candidates(job) for own in jobs.values() for job in own}
    first = {
        study: [part for job in own for part in candidates[job] or [job]]
        for study, own in jobs.items()
    }
    found = queue.run(first, n_later + sum(map(bool, candidates.values())))
    chosen = {
        study: {job: _choose(job, candidates[job], found[study]) for job in own if candidates[job]}
        for study, own in jobs.items()
    }
    last = {
        study: [best for best in own.values() if isinstance(best, FitJob)]
        for study, own in chosen.items()
    }
    for study, refitted in queue.run(last, n_later).items():
        own = found[study]
        for job, best in chosen[study].items():
            parts = [own.fits.pop(part) for part in candidates[job]]
            fit = refitted.fits[best] if isinstance(best, FitJob) else best
            own.fits[job] = _add_search(fit, parts)
            if best in refitted.reused and own.reused.issuperset(candidates[job]):
                own.reused.add(job)
            own.reused.difference_update(candidates[job])
    return found


def _list_candidates(job: FitJob) -> list[FitJob]:
    if (search := job.spec.search) is None:
        return []
    scoring = replace(
        job, is_candidate=True, predict_train="none", cross_validate=False, keep_model=False
    )
    return [replace(scoring, params=params) for params in search.candidates(job.seed)]


def _choose(job: FitJob, candidates: Sequence[FitJob], found: StudyFits) -> FitJob | FailedFit:
    """Return the job with the best candidate's arguments. Ties go to the first."""
    scores = []
    for candidate in candidates:
        if isinstance(fit := found.fits[candidate], FailedFit):
            return fit
        scores.append(fit.signed_score)
    if np.isnan(np.array(scores, float)).all():
        assert job.spec.search is not None
        name = job.spec.search.metric.name
        error = ValueError(f"{name} is undefined on every inner fold: set tune.metric")
        return FailedFit(one_line(error))
    return replace(job, params=candidates[int(np.nanargmax(np.array(scores, float)))].params)


def _add_search(fit: Fit | FailedFit, candidates: Sequence[Fit | FailedFit]) -> Fit | FailedFit:
    """Count the time and the warnings of the search as those of the fit."""
    if isinstance(fit, FailedFit):
        return fit
    parts = [*(one for one in candidates if isinstance(one, Fit)), fit]
    return replace(
        fit,
        seconds=sum(part.seconds for part in parts),
        warnings=tuple(dict.fromkeys(text for part in parts for text in part.warnings)),
    )
