"""Classifiers on one partition of one data set: the unit of which results are made."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from harness.partition import Partition
from harness.predictions import Failure, Predictions

Stand = Literal["better", "worse", "equivalent", "identical", "inconclusive", "unavailable"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A line of the leaderboard.

    Attributes:
        classifier: Its name in the config, which the entries of a sweep share.
        estimator: The estimator's class. Empty for predictions made elsewhere.
        params: Its arguments, preprocessing and tuning, as flat text.
        settings: The swept keys that set it apart, with their values.
    """

    classifier: str
    estimator: str = ""
    params: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)

    @property
    def learns(self) -> bool:
        """Whether it looks at the features at all, unlike the majority baseline."""
        return self.estimator != "DummyClassifier"


@dataclass(frozen=True, kw_only=True)
class Source:
    """The data set as it was read. `classes` counts rows by label; `columns` gives roles.

    A `variant` is one of several swept settings of the same data, such as its size.
    """

    rows: int = 0
    features: int = 0
    classes: dict[str, int] = field(default_factory=dict)
    positive: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    fingerprint: str | None = None
    origin: str = ""
    variant: bool = False


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How one classifier stands against another. The difference is its score less the other's."""

    stand: Stand
    difference: float
    low: float
    high: float
    p: float
    p_adjusted: float
    fragile: bool
    detectable: float
    test: str
    note: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """One leaderboard.

    Attributes:
        dataset, protocol: Its labels in the tables, which together are unique.
        entries: The classifiers, in the order given.
        ranked: The best first, by `rank_by`. One with a failed fit or no score is not ranked.
        greater_is_better: Each metric's direction, in the order of the tables.
        baseline: What all were compared with, if not with each other.
        partition: None, and `predictions` empty, for a table of fold scores.
    """

    dataset: str
    protocol: str
    source: Source
    entries: dict[str, Entry]
    ranked: tuple[str, ...]
    rank_by: str
    greater_is_better: dict[str, bool]
    baseline: str | None
    verdict: str = ""
    tables: dict[str, pd.DataFrame]
    partition: Partition | None = None
    predictions: dict[str, Predictions] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()

    @property
    def order(self) -> tuple[str, ...]:
        """Every classifier: the ranked ones, then the rest."""
        return (*self.ranked, *(name for name in self.entries if name not in self.ranked))

    @property
    def reference(self) -> str | None:
        """What the leaderboard measures each classifier against: the baseline, else the best."""
        return self.baseline or next(iter(self.ranked), None)

    def estimate(self, classifier: str, metric: str) -> Any:
        """Return the row of `estimates`, as a named tuple."""
        return self._estimates[classifier, metric]

    def standing(self, name: str, other: str) -> Standing | None:
        """Return the deciding test on `rank_by`; None if the two were not compared."""
        row = self._deciding.get((name, other)) or self._deciding.get((other, name))
        if row is None:
            return None
        sign = 1 if row.a == name else -1
        wins = {"a_better": sign > 0, "b_better": sign < 0}
        low, high = (row.low, row.high) if sign > 0 else (-row.high, -row.low)
        return Standing(
            stand=("better" if wins[row.verdict] else "worse")
            if row.verdict in wins
            else row.verdict,
            difference=sign * row.difference,
            low=low,
            high=high,
            p=row.p,
            p_adjusted=row.p_adjusted,
            fragile=bool(row.fragile),
            detectable=row.detectable,
            test=row.test,
            note=row.note,
        )

    @cached_property
    def _estimates(self) -> dict[tuple[str, str], Any]:
        return {(row.classifier, row.metric): row for row in self.tables["estimates"].itertuples()}

    @cached_property
    def _deciding(self) -> dict[tuple[str, str], Any]:
        table = self.tables["comparisons"]
        rows = table[table.deciding & (table.metric == self.rank_by)]
        return {(row.a, row.b): row for row in rows.itertuples()}
