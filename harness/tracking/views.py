"""What MLflow's UI shows: links, a run's description, and a saved view that is a leaderboard."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from harness.tracking import internals
from harness.tracking.address import Address
from harness.tracking.payload import REPORT, Logged, Payload, Receipt, Tag

_LONGEST_DESCRIPTION = 7800  # MLflow truncates a tag at 8,000 characters, even within a link.


def format_runs_link(experiment_id: str) -> str:
    return internals.format_link(experiment_id)


def format_leaderboard_link(experiment_id: str, run_id: str) -> str:
    return internals.format_link(experiment_id, view=run_id)


def format_run_link(experiment_id: str, run_id: str, artifact: str = "") -> str:
    page = ("artifacts", artifact) if artifact else ()
    return internals.format_link(experiment_id, run_id, *page)


def make_outcome(folder: Path, receipt: Receipt, address: Address, *, reused: bool) -> Logged:
    """Describe a logged folder. A sweep's job has no leaderboard, so its link opens its run."""
    link = format_leaderboard_link if (folder / REPORT).exists() else format_run_link
    url = f"{address.public}/{link(receipt.experiment_id, receipt.run_id)}"
    return Logged(folder, receipt.run_id, url if address.kind == "http" else None, reused)


def format_description(
    payload: Payload, experiment_id: str, run_id: str, jobs: Mapping[str, Receipt]
) -> str:
    """Return a parent run's description, which can be made only once the run has an id.

    The UI hides all but four lines, so the verdict and the link to the report come first.
    """
    text = payload.verdict
    if REPORT in payload.files:
        text += (
            f" **[Open the report]({format_run_link(experiment_id, run_id, REPORT)})**"
            f" or [the leaderboard]({format_leaderboard_link(experiment_id, run_id)})."
        )
    items = payload.remarks + [
        f"Job [{payload.jobs[name]}]({format_run_link(job.experiment_id, job.run_id)})"
        for name, job in jobs.items()
    ]
    if items:
        text += "\n"
    for n_shown, item in enumerate(items):
        if len(text) + len(item) > _LONGEST_DESCRIPTION:
            return f"{text}\n- and {len(items) - n_shown} more"
        text += f"\n- {item}"
    return text


def make_saved_view(payload: Payload, run_id: str) -> tuple[str, str]:
    """Return the experiment's tag that `format_leaderboard_link` opens.

    Each study has its own, since scores on different data do not belong in one ranking.
    """
    view = payload.view
    columns = {
        **{f"metrics.`{name}`": max(100, 7 * len(name) + 30) for name in view.metrics},
        **{f"tags.`{name}`": 900 if name == "verdict" else 130 for name in view.tags},
    }
    longest = max(len(run.name) for run in (payload.parent, *payload.children) if run.listed)
    when = datetime.fromtimestamp(payload.ended / 1000)
    return internals.encode_saved_view(
        run_id=run_id,
        name=f"{payload.parent.name[:80]}, {when:%Y-%m-%d %H:%M}",
        created=payload.ended,
        search_filter=f"tags.`{Tag.LEADERBOARD}` = '{run_id}'",
        name_width=min(7 * longest + 40, 360),
        column_widths=columns,
        order=(f"metrics.`{view.order_by}`", view.ascending) if view.order_by else None,
    )
