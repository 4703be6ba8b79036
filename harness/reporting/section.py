"""What a section declares. `sections.SECTIONS` lists them all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from harness.reporting.blocks import Block
from harness.results import Leaderboard, Results

Output = Literal["terminal", "summary", "html", "mlflow", "tables"]
"""Where results are shown. "tables" stands for leaderboard.md and leaderboard.tex."""

Place = Literal["opening", "conclusion", "body", "appendix"]
"""Every output starts with the opening. The conclusion comes next, or in a terminal last."""


@dataclass(frozen=True, kw_only=True)
class Section:
    """Something to say about results. It is left out wherever it yields no block.

    Attributes:
        name: Unique among the sections.
        title: Its heading. Neighbours with the same title share one.
        for_results: Yields the blocks that are about the whole results.
        for_leaderboard: Yields the blocks that are about one leaderboard. If there are several
            leaderboards, these follow the rest of the body, under each leaderboard's label.
        outputs: The outputs that show it.
        repeated_in: The outputs that call `for_leaderboard` even when there are several
            leaderboards. None means all of `outputs`. Naming fewer keeps a sweep's text short.
        folded: Whether the HTML report folds it away at the end of the section before it.
    """

    name: str
    title: str
    for_results: Callable[[Results], Iterable[Block]] | None = None
    for_leaderboard: Callable[[Leaderboard, Results], Iterable[Block]] | None = None
    outputs: tuple[Output, ...] = ("terminal", "summary", "html", "mlflow")
    repeated_in: tuple[Output, ...] | None = None
    place: Place = "body"
    folded: bool = False
