"""Keys for the cache: a digest of everything that is known before a fit and could change it."""

import os
import platform
import re
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import joblib
import numpy as np
import sklearn
from sklearn.base import clone

from harness.data.dataset import Dataset
from harness.fitting.dependencies import libraries
from harness.fitting.dependencies.digests import digest
from harness.fitting.dependencies.libraries import CORE_LIBRARIES
from harness.fitting.dependencies.pickling import trace_arguments, trace_value
from harness.fitting.dependencies.recorder import KnownNeeds
from harness.fitting.dependencies.user_code import TracedCode, UserCode
from harness.fitting.job import FitJob
from harness.fitting.spec import ClassifierSpec
from harness.problem import Problem

_DISPLAY_SETTINGS = ("display", "print_changed_only")


@dataclass(frozen=True)
class CacheKey:
    """The part of a key that all fits of one classifier share.

    Attributes:
        arguments: The digest of the classifier's arguments, without its search. None if they or the
            search cannot be pickled by name.
        objective, search: The digests of how a candidate is scored, and of the whole search.
        raw: The caller's own X, if the classifier may be given that.
    """

    arguments: str | None
    objective: str | None
    search: str | None
    code: TracedCode
    needs: KnownNeeds
    raw: Any

    @classmethod
    def of(cls, spec: ClassifierSpec, dataset: Dataset, user_code: UserCode) -> Self:
        """Find a classifier's code, and the files that it names."""
        described = {field.name: getattr(spec, field.name) for field in fields(spec)}
        described["estimator"] = clone(spec.estimator)
        search = spec.search
        described["search"] = search and (search.tune.space, search.tune.trials, search.objective)
        described["wants_weights"] = spec.is_weighted  # Weights that it cannot use change no fit.
        trace = trace_arguments(described)
        # Pickling stops at a lambda, and workers need the modules of all that comes after it too.
        whole = trace if trace.digest else trace_value(described)
        code = user_code.trace([*whole.modules, *CORE_LIBRARIES])
        has_user_code = bool(code.modules) or not code.complete or not trace.digest
        # The core libraries open files through Python, where they are seen. Others may not.
        may_open_unseen = has_user_code or not code.versions.keys() <= {*CORE_LIBRARIES}
        needs = KnownNeeds(
            modules=frozenset(code.modules),
            named_paths=tuple(_list_existing(whole.texts)) if may_open_unseen else (),
            mentioned_paths=tuple(code.list_named_files()),
            has_user_code=has_user_code,
        )
        takes_raw = spec.preprocess is None or spec.may_retry_unchanged
        raw = dataset.raw if takes_raw else None
        if not (search and trace.digest):
            return cls(trace.digest, None, None, code, needs, raw)
        arguments = trace_arguments(described | {"search": None}).digest
        objective = trace_arguments(search.objective).digest
        return cls(arguments, objective, trace.digest, code, needs, raw)

    @cached_property
    def digest(self) -> str | None:
        """None if the classifier's code cannot be identified. Its fits are then not cached."""
        if self.arguments is None or not self.code.complete:
            return None
        modules, versions = self.code.modules, self.code.versions
        computes_imports = any(module.facts.has_computed_import for module in modules.values())
        return digest(
            self.arguments,
            {name: digest(module.source) for name, module in modules.items()},
            versions,
            [
                libraries.digest_installation(name)
                for name in versions
                if name not in CORE_LIBRARIES
            ],
            libraries.list_distributions() if computes_imports else None,
            libraries.digest_source("harness"),
            platform.python_version(),
            read_sklearn_config(),
            joblib.hash(self.raw),
        )

    def for_job(self, job: FitJob, data_digest: str) -> str | None:
        """Return the whole key of one fit, or None if it must not be cached."""
        if self.digest is None:
            return None
        # A candidate's score and the chosen model do not depend on what else the search tries.
        tuning = [self.search]
        if job.params is not None:
            if (params := trace_arguments(job.params).digest) is None:
                return None
            tuning = [params, self.objective if job.is_candidate else ""]
        covered = ("classifier", "spec", "split", "params")
        wanted = [getattr(job, field.name) for field in fields(job) if field.name not in covered]
        return digest(self.digest, data_digest, job.split.test, job.split.train, tuning, *wanted)


def digest_data(dataset: Dataset) -> str:
    """Digest what any fit can read of a data set. A search adds what its objective reads."""
    problem = dataset.problem
    time = np.asarray(dataset.time if dataset.time is not None else [], dtype=float)
    labels = dataset.labels.tolist()
    weights = np.empty(0) if problem.sample_weight is None else problem.sample_weight
    return digest(dataset.fingerprint, labels, problem.y_true, problem.units, time, weights)


def digest_problem(problem: Problem) -> str:
    """Digest the positive class, its prevalence and the costs, which only a search reads."""
    return problem.digest_scoring(np.arange(len(problem)))


def read_sklearn_config() -> dict[str, Any]:
    """Return those of scikit-learn's global settings that can change a fit."""
    return {key: v for key, v in sklearn.get_config().items() if key not in _DISPLAY_SETTINGS}


def _list_existing(texts: set[str]) -> list[str]:
    """Return the texts that name a file or a folder. A lone `.` or `/` is taken for a separator."""
    paths = (os.path.expanduser(text) for text in texts if re.search(r"\w", text))  # noqa: PTH111 (it never raises)
    return sorted(filter(os.path.exists, paths))
