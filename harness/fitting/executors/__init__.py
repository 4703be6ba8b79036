"""Where fits run."""

from importlib.util import find_spec

from harness.errors import HarnessError
from harness.fitting.executors.base import Executor, InlineExecutor
from harness.fitting.executors.local import LocalExecutor
from harness.options import ExecutorOptions


def open_executor(options: ExecutorOptions, *, fork: bool = False) -> Executor:
    """Return the executor, which starts nothing until it is given work."""
    if options.name == "inline":
        return InlineExecutor()
    if options.name == "local":
        return LocalExecutor(options.workers, options.timeout, fork)
    if find_spec("distributed") is None:
        raise HarnessError(
            "executor=dask needs Dask, which is not installed.",
            "Install it with: pip install 'dask[distributed]'",
        )
    from harness.fitting.executors.cluster import DaskExecutor

    return DaskExecutor(options.address, options.workers, options.timeout)
