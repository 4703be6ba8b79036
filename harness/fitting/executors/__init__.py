"""Where fits run."""

from importlib.util import find_spec

from harness.errors import HarnessError
from harness.fitting.executors.base import Executor, Inline
from harness.fitting.executors.local import Local
from harness.options import ExecutorOptions


def open_executor(options: ExecutorOptions, *, fork: bool = False) -> Executor:
    """Return the executor, which starts nothing until it is given work."""
    if options.name == "inline":
        return Inline()
    if options.name == "local":
        return Local(options.workers, options.timeout, fork)
    if find_spec("distributed") is None:
        raise HarnessError(
            "executor=dask needs Dask, which is not installed.",
            "Install it with: pip install 'dask[distributed]'",
        )
    from harness.fitting.executors.cluster import Cluster

    return Cluster(options.address, options.workers, options.timeout)
