"""The ranks of classifiers over several data sets."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness.inference.ranks import Friedman
from harness.inference.verdicts import Comparison, Standing, Tally


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking:
    """Classifiers over several data sets under one protocol.

    Attributes:
        scores: By classifier, in the order given, its score on each of `datasets`.
        mean_ranks: By classifier, the best first.
        tallies: Each classifier's wins, ties and losses against all others on all data sets.
        comparisons: Wilcoxon's test of each pair (a, b) that was compared.
        baseline: The classifier that all were compared with, or None if each pair was compared.
        from_table: Whether the scores were given in a table, so that no protocol is known.
    """

    protocol: str
    metric: str
    greater_is_better: bool
    datasets: tuple[str, ...]
    scores: Mapping[str, tuple[float, ...]]
    mean_ranks: Mapping[str, float]
    tallies: Mapping[str, Tally]
    friedman: Friedman
    comparisons: Mapping[tuple[str, str], Comparison]
    baseline: str | None
    from_table: bool
    verdict: str = ""

    @property
    def ranked(self) -> tuple[str, ...]:
        """The classifiers, the best first."""
        return tuple(self.mean_ranks)

    @property
    def lead_is_shared(self) -> bool:
        """Whether the best two classifiers have the same mean rank."""
        best, second, *_ = self.mean_ranks.values()
        return best == second

    def standing(self, classifier: str, other: str) -> Standing | None:
        """Return how a classifier stands against another, if they were compared."""
        found = self.comparisons.get((classifier, other), self.comparisons.get((other, classifier)))
        return None if found is None else Standing.of(found, classifier)
