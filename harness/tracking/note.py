"""A parent run's description. It is finished late, since its links need the run's id."""

from collections.abc import Mapping

from harness.tracking.links import leaderboard_link, run_link
from harness.tracking.records import REPORT, Receipt, Records

_LONGEST = 7800  # MLflow cuts a tag at 8,000 characters, even within a link.


def note(records: Records, experiment_id: str, run_id: str, jobs: Mapping[str, Receipt]) -> str:
    """The UI folds all but four lines away, so the verdict and the report's link come first."""
    text = records.verdict
    if REPORT in records.files:
        text += (
            f" **[Open the report]({run_link(experiment_id, run_id, REPORT)})**"
            f" or [the leaderboard]({leaderboard_link(experiment_id, run_id)})."
        )
    items = records.remarks + [
        f"Job [{records.jobs[name]}]({run_link(job.experiment_id, job.run_id)})"
        for name, job in jobs.items()
    ]
    text += "\n" * bool(items)
    for shown, item in enumerate(items):
        if len(text) + len(item) > _LONGEST:
            return f"{text}\n- and {len(items) - shown} more"
        text += f"\n- {item}"
    return text
