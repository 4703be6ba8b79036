"""Handing results to MLflow without waiting for it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness.disk import writing
from harness.errors import HarnessError
from harness.options import TrackingOptions
from harness.tracking import lookup, payload
from harness.tracking.address import resolve
from harness.tracking.links import make_outcome
from harness.tracking.logger import Logger
from harness.tracking.names import name_experiment
from harness.tracking.payload import Logged, Receipt

if TYPE_CHECKING:
    from harness.results import Results


class Tracker:
    """A context that logs results in another process, and waits for it unless an error occurs.

    Raises:
        HarnessError: If the URI can never work. An unreachable MLflow store is no error here.
    """

    def __init__(self, options: TrackingOptions) -> None:
        self._address = resolve(options.uri)
        self._logger = Logger(self._address)
        self._outcomes: list[Logged | None] = []  # None where the logger has yet to answer.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.finish()
        finally:
            self._logger.close()

    def warm(self) -> None:
        """Start the logger early, so that MLflow is ready by the time the results are."""
        self._logger.start()

    def submit(self, results: "Results", swept: Mapping[str, str] | None = None) -> None:
        """Start logging results that have been written to their folder.

        Args:
            swept: For a sweep's job, its value of each key that the sweep varies.
        """
        from harness.tracking.translation import translate

        folder, swept = results.folder, swept or {}
        if folder is None or not (digest := payload.read_index(folder).get("digest")):
            raise HarnessError("only saved results can be logged.", "Call harness.save first.")
        try:
            with writing(folder):
                payload.delete_state(folder)
            if receipt := self._find_equal_run(results, folder, digest, swept):
                payload.write_receipt(folder, receipt)
                self._outcomes.append(make_outcome(folder, receipt, self._address, reused=True))
                return
            self.warm()
            payload.write_payload(folder, translate(results, folder, self._address, swept))
        except HarnessError as error:
            self._outcomes.append(Logged(folder, error=f"The run was not logged: {error.cause}"))
        else:
            self._logger.send(folder)
            self._outcomes.append(None)

    def finish(self) -> list[Logged]:
        """Wait for all that was submitted since the last call, and say how each went."""
        outcomes, self._outcomes = self._outcomes, []
        answers = iter(self._logger.collect())
        return [outcome or next(answers) for outcome in outcomes]

    def _find_equal_run(
        self, results: "Results", folder: Path, digest: str, swept: Iterable[str]
    ) -> Receipt | None:
        """Look for the results in MLflow without starting the logger, which would look itself."""
        # Only the logger can ask the registry.
        if self._logger.started or results.options.tracking.register:
            return None
        jobs = [folder / job.folder for job in results.jobs]
        receipts = [payload.read_receipt(job) for job in jobs if payload.read_index(job)]
        if len(linked := list(filter(None, receipts))) < len(receipts):
            return None
        experiment = name_experiment(results.options.name)
        identity = payload.compute_identity(
            folder,
            experiment,
            has_report=(folder / payload.REPORT).exists(),
            jobs=linked,
            swept=swept,
        )
        found = lookup.find_equal_run(self._address, identity)
        return Receipt(digest, self._address.public, *found) if found else None
