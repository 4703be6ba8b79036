"""A colour for each of the leading classifiers, which it keeps throughout a report."""

from dataclasses import dataclass
from typing import Self

from harness.reporting.across import everyone
from harness.reporting.leaderboard import learners
from harness.results import Panel, Results

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
"""Okabe and Ito's, which colour-blind readers tell apart, less the yellow that fades on white."""
GREY = "#8d949c"


@dataclass(frozen=True)
class Palette:
    colours: dict[str, str]

    @classmethod
    def of(cls, results: Results) -> Self:
        dummies = {n for p in results.panels for n in set(p.order).difference(learners(p))}
        names = (name for name in everyone(results) if name not in dummies)
        return cls(dict(zip(names, COLOURS, strict=False)))

    def __call__(self, name: str | None) -> str:
        return self.colours.get(name or "", GREY)

    def featured(self, panel: Panel) -> list[str]:
        """Name those that can be told apart in one figure: the best, and any with a colour.

        One with failed fits is left out, since it was tested on other rows than the rest.
        """
        given = panel.predictions.items()
        splits = len(panel.partition.splits) if panel.partition else None
        complete = {name for name, one in given if len(one.partition.splits) == splits}
        names = [name for name in learners(panel) if name in complete]
        return names[:1] + [name for name in names[1:] if name in self.colours]
