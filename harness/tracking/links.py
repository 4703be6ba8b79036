"""Links to the pages of MLflow's UI."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.tracking import internals, lookup
from harness.tracking.address import Address
from harness.tracking.payload import REPORT, Logged, Receipt

STUDIES_VIEW = "studies"
"""The key of the saved view that lists an experiment's studies. A leaderboard's is its run's id."""


@dataclass(frozen=True)
class Links:
    """The pages of one experiment. Each link starts at the server's root.

    Attributes:
        is_mlflow_2: Whether the server is of MLflow 2, which lists runs on another page.
    """

    experiment_id: str
    is_mlflow_2: bool = False

    @classmethod
    def of(cls, address: Address, experiment_id: str) -> Self:
        return cls(experiment_id, lookup.is_mlflow_2(address))

    def to_runs(self, view: str | None = None) -> str:
        """Link to the table of runs: all of them, or those of a saved view."""
        return internals.format_runs_link(self.experiment_id, view, is_mlflow_2=self.is_mlflow_2)

    def to_run(self, run_id: str) -> str:
        return internals.format_link(self.experiment_id, "runs", run_id)

    def to_report(self, run_id: str) -> str:
        return internals.format_link(self.experiment_id, "runs", run_id, "artifacts", REPORT)

    def to_model(self, model_id: str) -> str:
        return internals.format_link(self.experiment_id, "models", model_id)


def make_outcome(folder: Path, receipt: Receipt, address: Address, *, reused: bool) -> Logged:
    """Describe a logged folder. A sweep's job has no leaderboard, so its link opens its run."""
    if address.kind != "http":
        return Logged(folder, receipt.run_id, reused=reused)
    links = Links.of(address, receipt.experiment_id)
    link = links.to_runs if (folder / REPORT).exists() else links.to_run
    return Logged(folder, receipt.run_id, f"{address.public}/{link(receipt.run_id)}", reused)
