"""What stays open from one study to the next: the workers and the connection to MLflow."""

from contextlib import ExitStack, closing
from pathlib import Path

from harness.fitting.cache import FitCache
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.executors import open_executor
from harness.fitting.executors.base import Executor
from harness.fitting.executors.resting import borrowing_workers
from harness.fitting.runner import Progress, Runner
from harness.options import ExecutorOptions, Options, TrackingOptions
from harness.scratch import remove_abandoned
from harness.tracking import Logged, Tracker


class Session(ExitStack):
    """A context that starts processes as they are needed, and ends them all when it is left.

    With `fork`, workers may start as copies of this process. Set it only in the command's own
    process, where no estimator has run. With `keep_workers`, local workers wait for the next
    session.
    """

    def __init__(self, *, fork: bool = False, keep_workers: bool = False) -> None:
        super().__init__()
        self._fork, self._keep_workers = fork, keep_workers
        # Each of the user's modules is read once, so an edit in mid-sweep changes no later job.
        self._importer = ModuleImporter()
        self.enter_context(self._importer.installed())
        self._executors: dict[ExecutorOptions, Executor] = {}
        self._trackers: dict[TrackingOptions, Tracker] = {}

    def runner(self, options: Options, progress: Progress | None = None) -> Runner:
        """Return a runner on these options' executor, which is shared with earlier studies."""
        if options.executor not in self._executors:
            self._executors[options.executor] = self._open_executor(options.executor)

        def advance(done: int, total: int) -> None:
            if options.tracking.enabled:
                # New fits mean that a run will be logged, so MLflow can start up meanwhile.
                self.tracker(options).warm()
            if progress:
                progress(done, total)

        cache = FitCache(Path(options.cache.dir)) if options.cache.enabled else None
        if cache:
            remove_abandoned(cache.folder)
        return Runner(self._executors[options.executor], cache, advance, self._importer)

    def _open_executor(self, options: ExecutorOptions) -> Executor:
        if self._keep_workers and options.name == "local":
            return self.enter_context(borrowing_workers(options))
        return self.enter_context(closing(open_executor(options, fork=self._fork)))

    def tracker(self, options: Options) -> Tracker:
        """Return the tracker of these options' MLflow store."""
        if options.tracking not in self._trackers:
            self._trackers[options.tracking] = self.enter_context(Tracker(options.tracking))
        return self._trackers[options.tracking]

    def logged(self) -> list[Logged]:
        """Wait for every run that was handed to MLflow, and say how each went."""
        return [one for tracker in self._trackers.values() for one in tracker.finish()]
