"""A local worker that stays for a second data set."""

from contextlib import closing
from dataclasses import replace

from sklearn.naive_bayes import GaussianNB

from harness.data import from_arrays
from harness.fitting.executors.base import Workload
from harness.fitting.executors.local import LocalExecutor
from harness.fitting.job import FailedFit, Fit, FitJob
from harness.fitting.spec import ClassifierSpec
from harness.options import Options
from harness.partition import resubstitution
from tests.builders import signal


class Unloadable:
    def __reduce__(self):
        return int, ("no number",)


def test_a_worker_that_cannot_load_a_data_set_never_fits_on_the_one_before():
    options = Options()
    dataset = from_arrays(*signal(), options.dataset, options.limits)
    (split,) = resubstitution(dataset.problem).splits
    spec = ClassifierSpec(estimator=GaussianNB())
    jobs = [FitJob(classifier="nb", spec=spec, split=split, seed=seed) for seed in range(2)]
    with closing(LocalExecutor(n_workers=1, timeout=None, fork=False)) as executor:

        def run(dataset, digest):
            return [type(one.fit) for _, one in executor.run(Workload(dataset, digest, jobs))]

        assert run(dataset, "first") == [Fit, Fit]
        assert run(replace(dataset, raw=Unloadable()), "second") == [FailedFit, FailedFit]
        assert run(dataset, "first") == [Fit, Fit]
