"""Links into MLflow's UI, and the saved view that makes its table of runs a leaderboard.

MLflow documents neither. A browser test guards both.
"""

import json
from datetime import datetime
from pathlib import Path

from harness.tracking.address import Address
from harness.tracking.records import REPORT, Logged, Receipt, Records, Tag

# Without it an experiment opens in the GenAI view, which shows no runs.
_CLASSIC = "workflowType=machine_learning"


def runs_link(experiment_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs?{_CLASSIC}"


def leaderboard_link(experiment_id: str, run_id: str) -> str:
    return f"{runs_link(experiment_id)}&viewStateShareKey={run_id}"


def run_link(experiment_id: str, run_id: str, artifact: str = "") -> str:
    page = f"/artifacts/{artifact}" if artifact else ""
    return f"#/experiments/{experiment_id}/runs/{run_id}{page}?{_CLASSIC}"


def outcome(folder: Path, receipt: Receipt, address: Address, *, reused: bool) -> Logged:
    """A job of a sweep has no leaderboard of its own, so its link opens its run."""
    link = leaderboard_link if (folder / REPORT).exists() else run_link
    url = f"{address.public}/{link(receipt.experiment_id, receipt.run_id)}"
    return Logged(folder, receipt.run_id, url if address.kind == "http" else None, reused)


def saved_view(records: Records, run_id: str) -> tuple[str, str]:
    """Return the experiment's tag that `leaderboard_link` opens.

    Each study has its own, since scores on different data do not belong in one ranking.
    """
    view = records.view
    columns = {
        **{f"metrics.`{name}`": max(100, 7 * len(name) + 30) for name in view.metrics},
        **{f"tags.`{name}`": 900 if name == "verdict" else 130 for name in view.tags},
    }
    longest = max(len(run.name) for run in (records.parent, *records.children) if run.listed)
    widths = {"attributes.`Run Name`": min(7 * longest + 40, 360), **columns}
    state = {
        "searchFilter": f"tags.`{Tag.LEADERBOARD}` = '{run_id}'",
        "selectedColumns": list(columns),
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsExpanded": {run_id: True},
    }
    order = {"orderByKey": f"metrics.`{view.order_by}`", "orderByAsc": view.ascending}
    when = datetime.fromtimestamp(records.ended / 1000)
    envelope = {
        "name": f"{records.parent.name[:80]}, {when:%Y-%m-%d %H:%M}",
        "createdAt": records.ended,
        "state": json.dumps(state | (order if view.order_by else {})),
    }
    return f"mlflow.sharedViewState.{run_id}", json.dumps(envelope)
