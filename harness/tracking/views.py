"""Saved views of MLflow's table of runs: each study's leaderboard, and the list of studies.

Each is a tag of the experiment. The widths keep the verdict in sight in a window of 1,280 pixels.
"""

from collections.abc import Iterable
from datetime import datetime

from harness.tracking import internals
from harness.tracking.links import STUDIES_VIEW
from harness.tracking.payload import LONGEST_VALUE, Payload, Tag


def make_leaderboard(payload: Payload, run_id: str) -> tuple[str, str]:
    """Return the view of one study's classifiers and failed jobs, sorted by their score.

    Each study has its own, since scores on different data do not belong in one ranking. The study's
    own run is left out, as it repeats the leader's score and would look like a tie.
    """
    view, rows = payload.view, [run for run in payload.children if run.listed]
    columns = {
        f"tags.`{name}`": _fit_width([name, *(run.tags.get(name, "") for run in rows)], 330)
        for name in view.tags
    }
    columns |= {f"metrics.`{name}`": max(100, _fit_width([name], 250)) for name in view.metrics}
    when = datetime.fromtimestamp(payload.ended / 1000)
    while True:
        key, value = internals.encode_saved_view(
            key=run_id,
            name=f"{payload.parent.name[:80]}, {when:%Y-%m-%d %H:%M}",
            created=payload.ended,
            search_filter=(
                f"tags.`{Tag.LEADERBOARD}` = '{run_id}' AND tags.`{Tag.PARENT}` = '{run_id}'"
            ),
            name_width=_fit_width(["Run Name", *(run.name for run in rows)], 300) + 40,
            column_widths=columns,
            order=(f"metrics.`{view.order_by}`", view.ascending) if view.order_by else None,
            scatter_plots=[(param, view.metrics[0]) for param in view.swept],
        )
        if len(value) <= LONGEST_VALUE or not columns:
            return key, value
        columns.popitem()


def make_list_of_studies(created: int) -> tuple[str, str]:
    """Return the view of an experiment's studies and sweeps, the latest first."""
    return internals.encode_saved_view(
        key=STUDIES_VIEW,
        name="All studies",
        created=created,
        search_filter=f"tags.`{Tag.ROLE}` != 'classifier' AND tags.`{Tag.ROLE}` != 'job'",
        name_width=520,
        column_widths={"tags.`harness.gate`": 110, "tags.`verdict`": 1200},
    )


def _fit_width(texts: Iterable[str], most: int) -> int:
    """Return the pixels that a column needs for the longest of these texts."""
    return min(7 * max(map(len, texts)) + 30, most)
