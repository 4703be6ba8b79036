"""Reasons to doubt a result. Every code has a row in docs/cautions.md."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    """A stable code, and a message that says what is wrong and what to do.

    Cautions about the data and the fits are raised where those are handled, and are kept with the
    benchmark. Those about estimates and comparisons come from `analysis.checks`.
    """

    code: str
    message: str
