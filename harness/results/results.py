"""The results of a study, a sweep, a scoring or a comparison."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from harness.benchmark import Benchmark, FitFailure
from harness.cautions import Caution
from harness.inference.gate import Gate, find_outcomes
from harness.options import Options
from harness.results import benchmark_files, labels, split_files
from harness.results.errors import tabulate_errors
from harness.results.leaderboard import Leaderboard
from harness.results.ranking import Ranking
from harness.results.tables import build_table

Kind = Literal["study", "score", "compare", "sweep"]


@dataclass(frozen=True)
class Job:
    """A job of a sweep: its folder within the sweep's, and the cause if it failed."""

    folder: str
    overrides: dict[str, str]
    error: str | None = None

    def label(self, swept_keys: Collection[str]) -> str:
        """Name the job by its folder and its swept values, as in "1 (max_depth=3)"."""
        return labels.with_settings(self.folder, labels.pick_settings(self.overrides, swept_keys))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Results:
    """Tables, verdict and cautions. docs/results.md describes every column.

    Each table is a new copy, so changing it does not change the results.

    Attributes:
        leaderboards: One for each data set and partition. A study has one.
        rankings: One for each protocol under which several data sets were ranked.
        config: The options and classifiers as plain values.
        notices: What was detected or assumed.
        fit_counts: How many fits were `computed`, `reused` and `failed`.
        versions: The versions of harness, Python and the libraries, and the `git_commit` of the
            working folder.
        models: The final models by classifier. They are not loaded back from a folder.
        fitted_on: The rows that each final model was fitted on, in words.
        confirmation: The results of the final test, which has the winner and any baseline.
        folder: Where the results are saved, if they are.
    """

    kind: Kind
    options: Options
    config: dict[str, Any]
    leaderboards: tuple[Leaderboard, ...]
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
    fitted_on: dict[str, str] = field(default_factory=dict)
    confirmation: "Results | None" = None
    folder: Path | None = None

    @property
    def benchmarks(self) -> tuple[Benchmark, ...]:
        return tuple(leaderboard.benchmark for leaderboard in self.leaderboards)

    @property
    def verdict(self) -> str:
        """The finding in plain words."""
        found = [(ranking.protocol, ranking.verdict) for ranking in self.rankings]
        if not found:
            found = [(f"{one.dataset}, {one.protocol}", one.verdict) for one in self.leaderboards]
        if len(found) == 1:
            return found[0][1]
        return "\n".join(f"{place}: {verdict}" for place, verdict in found) or "No job finished."

    @property
    def gate_outcomes(self) -> dict[str, bool]:
        """Whether each classifier that the gate checked has passed, by its name in the tables."""
        if (gate := self.gate) is None or not gate.candidate:
            return {}
        if gate.outcomes or self.kind != "sweep":
            return find_outcomes(gate)
        # A sweep that release 1.0 saved has one outcome for all settings of a classifier.
        results = (item for benchmark in self.benchmarks for item in benchmark.classifiers.items())
        return {name: gate.passed for name, one in results if one.info.name == gate.candidate}

    @property
    def failures(self) -> tuple[FitFailure, ...]:
        """The fits that gave no predictions, each with its cause."""
        return tuple(failure for benchmark in self.benchmarks for failure in benchmark.failures)

    @property
    def complete(self) -> bool:
        """Whether every fit and every job succeeded."""
        return not (
            self.failures or self.fit_counts["failed"] or any(job.error for job in self.jobs)
        )

    @property
    def estimates(self) -> pd.DataFrame:
        """Each classifier's score on each metric, with its interval."""
        return self.table("estimates")

    @property
    def comparisons(self) -> pd.DataFrame:
        """The paired tests of each metric and pair."""
        return self.table("comparisons")

    @property
    def folds(self) -> pd.DataFrame:
        """The score on each split."""
        return self.table("folds")

    @property
    def classes(self) -> pd.DataFrame:
        """The scores of each class against the rest."""
        return self.table("classes")

    @property
    def thresholds(self) -> pd.DataFrame:
        """What other thresholds would have done on the test rows."""
        return self.table("thresholds")

    @property
    def fits(self) -> pd.DataFrame:
        """Each fit's time, threshold and tuned arguments."""
        return self.table("fits")

    @property
    def ranks(self) -> pd.DataFrame:
        """Mean ranks over several data sets."""
        return self.table("ranks")

    @property
    def slices(self) -> pd.DataFrame:
        """The scores of each subgroup, with their gaps to the other rows."""
        return self.table("slices")

    @property
    def learning_curve(self) -> pd.DataFrame:
        """The scores at each size of the training sets."""
        return self.table("learning_curve")

    @property
    def final_test(self) -> pd.DataFrame:
        """The scores on the rows that were set aside, in the form of `estimates`."""
        return self.table("final_test")

    @property
    def errors(self) -> pd.DataFrame:
        """Every row that a classifier got wrong, with its id and its own columns."""
        return self.table("errors")

    @property
    def predictions(self) -> pd.DataFrame:
        """Every prediction for a test row. `harness.score` takes this frame as it is."""
        return benchmark_files.predictions_frame(self.benchmarks, self.config)

    @property
    def splits(self) -> pd.DataFrame:
        """The training and test rows of every split."""
        return split_files.splits_table(self.benchmarks).to_pandas()

    def table(self, name: str) -> pd.DataFrame:
        """Return a copy of the table that is saved as `name`.csv."""
        if name == "errors":  # It can be as large as the data, so it is not kept.
            return tabulate_errors(self.benchmarks)
        if name == "final_test":
            return self.confirmation.estimates if self.confirmation else self.estimates.iloc[:0]
        if name not in self._tables:
            self._tables[name] = build_table(name, self.leaderboards, self.rankings)
        return self._tables[name].copy()

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return {}

    def __repr__(self) -> str:
        from harness.reporting import format_results

        return format_results(self)

    def _repr_html_(self) -> str:
        from harness.reporting import render_notebook

        return render_notebook(self)
