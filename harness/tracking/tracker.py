"""Handing results to MLflow without waiting for it."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness.disk import writing
from harness.errors import HarnessError
from harness.options import TrackingOptions
from harness.tracking import links, lookup, records
from harness.tracking.address import resolve
from harness.tracking.channel import Channel
from harness.tracking.records import Logged, Receipt

if TYPE_CHECKING:
    from harness.results import Results


class Tracker:
    """A context that logs results in another process. Left by an exception, it does not wait.

    Raises:
        HarnessError: If the URI can never work. A store that is out of reach is no error here.
    """

    def __init__(self, options: TrackingOptions) -> None:
        self._address = resolve(options.uri)
        self._channel = Channel(self._address)
        self._outcomes: list[Logged | None] = []  # None stands for one that the logger has.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self.finish()
        finally:
            self._channel.close()

    def warm(self) -> None:
        """Have MLflow imported and the store opened meanwhile, since a run will follow."""
        self._channel.start()

    def submit(self, results: "Results") -> None:
        """Start logging results that have been written to their folder."""
        from harness.tracking.translating import translate

        folder = results.folder
        if folder is None or not (digest := records.read_index(folder).get("digest")):
            raise HarnessError("only saved results can be logged.", "Call harness.save first.")
        try:
            with writing(folder):
                records.void_receipt(folder)
            if twin := self._twin(folder, digest, [folder / job.folder for job in results.jobs]):
                records.write_receipt(folder, twin)
                self._outcomes.append(links.outcome(folder, twin, self._address, reused=True))
                return
            self.warm()
            records.write_records(folder, translate(results, folder, self._address))
        except HarnessError as error:
            self._outcomes.append(Logged(folder, error=f"The run was not logged: {error.cause}"))
        else:
            self._channel.send(folder)
            self._outcomes.append(None)

    def finish(self) -> list[Logged]:
        """Wait for all that was submitted since the last call, and say how each went."""
        outcomes, self._outcomes = self._outcomes, []
        answers = iter(self._channel.collect())
        return [outcome or next(answers) for outcome in outcomes]

    def _twin(self, folder: Path, digest: str, jobs: list[Path]) -> Receipt | None:
        """Look for a finished twin the quick way. The logger, once started, looks for itself."""
        if self._channel.started:
            return None
        receipts = [records.read_receipt(job) for job in jobs if records.read_index(job)]
        if len(linked := list(filter(None, receipts))) < len(receipts):
            return None
        mark = records.identity(digest, report=(folder / records.REPORT).exists(), jobs=linked)
        with suppress(lookup.Unsure):
            if found := lookup.finished_twin(self._address, mark):
                return Receipt(digest, self._address.public, *found)
        return None
