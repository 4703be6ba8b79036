"""What a study, a scoring or a comparison found."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from harness.cautions import Caution
from harness.inference.ranks import Friedman
from harness.inference.verdicts import Gate
from harness.options import Options
from harness.predictions import Failure
from harness.results.panel import Panel
from harness.results.parquet import metadata, predictions_table, splits_table
from harness.results.tables import table


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking:
    """Classifiers over several data sets under one protocol.

    Attributes:
        scores: One row per data set and one column per classifier.
        ranks: The best first, with its wins, ties and losses against all others.
        comparisons: Wilcoxon's test of each pair, with a's `wins`, `ties` and `losses`.
    """

    protocol: str
    metric: str
    greater_is_better: bool
    scores: pd.DataFrame
    friedman: Friedman
    ranks: pd.DataFrame
    comparisons: pd.DataFrame
    verdict: str


@dataclass(frozen=True)
class Job:
    """A job of a sweep: its folder within the sweep's, and the cause if it failed."""

    folder: str
    overrides: dict[str, str]
    error: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Results:
    """Tables, verdict and cautions. docs/results.md describes every column.

    Attributes:
        panels: One leaderboard for each data set and partition; a study has one.
        config: The options and classifiers as plain values.
        notices: What was detected or assumed.
        fit_counts: How many fits were `computed`, `reused` and `failed`.
        versions: Of harness, Python and the libraries, and the `git_commit` of the working folder.
        models: The final models by classifier. They are not loaded back from a folder.
        folder: Where the results are saved, if they are.
    """

    kind: Literal["study", "score", "compare", "sweep"]
    options: Options
    config: dict[str, Any]
    panels: tuple[Panel, ...]
    rankings: tuple[Ranking, ...] = ()
    jobs: tuple[Job, ...] = ()
    cautions: tuple[Caution, ...] = ()
    notices: tuple[str, ...] = ()
    gate: Gate | None = None
    fit_counts: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("computed", "reused", "failed"), 0)
    )
    versions: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    models: dict[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def verdict(self) -> str:
        """The finding in plain words."""
        found = [(ranking.protocol, ranking.verdict) for ranking in self.rankings]
        found = found or [(f"{p.dataset}, {p.protocol}", p.verdict) for p in self.panels]
        if len(found) == 1:
            return found[0][1]
        return "\n".join(f"{place}: {verdict}" for place, verdict in found) or "No job finished."

    @cached_property
    def estimates(self) -> pd.DataFrame:
        if self.panels or not self.rankings:
            return self._joined("estimates")
        (ranking,) = self.rankings
        rows = [
            {"dataset": dataset, "classifier": name, "value": value}
            for (dataset, name), value in ranking.scores.stack().items()
        ]
        note = "no interval: only the score was given"
        return table("estimates", rows, protocol=ranking.protocol, metric=ranking.metric, note=note)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._joined("comparisons", *(ranking.comparisons for ranking in self.rankings))

    @cached_property
    def folds(self) -> pd.DataFrame:
        return self._joined("folds")

    @cached_property
    def classes(self) -> pd.DataFrame:
        return self._joined("classes")

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        return self._joined("thresholds")

    @cached_property
    def fits(self) -> pd.DataFrame:
        return self._joined("fits")

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return self._joined("ranks", *(ranking.ranks for ranking in self.rankings))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        frame = predictions_table(self.panels, self.config).to_pandas()
        frame.attrs = {"harness": metadata(self.panels, self.config)}
        return frame

    @cached_property
    def splits(self) -> pd.DataFrame:
        return splits_table(self.panels).to_pandas()

    @property
    def failures(self) -> tuple[Failure, ...]:
        return tuple(failure for panel in self.panels for failure in panel.failures)

    @property
    def complete(self) -> bool:
        """Whether every fit and every job succeeded."""
        return not (
            self.failures or self.fit_counts["failed"] or any(job.error for job in self.jobs)
        )

    def _joined(self, name: str, *more: pd.DataFrame) -> pd.DataFrame:
        parts = [*(panel.tables[name] for panel in self.panels if name in panel.tables), *more]
        if len(parts) == 1:
            return parts[0]
        return table(name, pd.concat(parts) if parts else ())

    def __repr__(self) -> str:
        from harness.reporting.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from harness.reporting.report import notebook_html

        return notebook_html(self)
