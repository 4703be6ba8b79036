"""Deciding whether `tracking.register` registers a model. registry.py then does it."""

from typing import TYPE_CHECKING

from harness.text import truncate_text
from harness.tracking.names import model_folder
from harness.tracking.payload import Registration, Tag

if TYPE_CHECKING:
    from harness.results import Results

_LONGEST_TEXT = 4000


def explain_unregistered(results: "Results") -> str | None:
    """Say why a study or a sweep that was asked to register its winner does not."""
    if not results.options.tracking.register or results.kind not in ("study", "sweep"):
        return None
    if len(results.leaderboards) != 1:
        return "the sweep has no single winner"
    winner, gate = next(iter(results.leaderboards[0].ranked), None), results.gate
    if gate and not gate.passed:
        return "the gate failed"
    if winner is None or winner not in results.fitted_on:
        return "the study has no final model of a winner"
    if gate and gate.candidate != winner:
        return f"the gate checked {gate.candidate}, and the winner is {winner}"
    return None


def plan_registration(results: "Results", digest: str) -> Registration | None:
    """Return what is to be registered of a study, if anything."""
    name = results.options.tracking.register
    if not name or results.kind not in ("study", "sweep") or explain_unregistered(results):
        return None
    winner = results.leaderboards[0].ranked[0]
    tags = {"classifier": winner, "fitted_on": results.fitted_on[winner], Tag.DIGEST: digest}
    if results.gate:
        tags["harness.gate"] = "passed"
    return Registration(
        name=name,
        model=model_folder(winner),
        description=f"Fitted on {results.fitted_on[winner]}.",
        tags={key: truncate_text(text, _LONGEST_TEXT) for key, text in tags.items()},
    )
