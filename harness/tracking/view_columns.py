"""Which columns, order and plots a run's leaderboard has in MLflow's UI."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from harness.results import Results
from harness.results.folder import FINAL_TEST
from harness.tracking import figures
from harness.tracking.payload import RunPayload, SavedView

_MAX_PLOTS = 4


def plan_view(results: Results, children: Sequence[RunPayload]) -> SavedView:
    """Choose what the saved view shows of these runs, which are the classifiers of `results`."""
    tags = []
    if not results.rankings and len({one.dataset for one in results.leaderboards}) > 1:
        tags.append("dataset")
    if len({one.protocol for one in results.rankings or results.leaderboards}) > 1:
        tags.append("protocol")
    tags.append("verdict")
    if any("gate" in child.tags for child in children):
        tags.append("gate")
    if results.rankings:
        scores = (
            key for one in results.rankings for key in figures.name_dataset_scores(results, one)
        )
        columns = ["mean_rank", *dict.fromkeys(scores), "wins", "ties", "losses"]
        return SavedView(metrics=columns, tags=tags, order_by="mean_rank", ascending=True)
    if not results.leaderboards:
        return SavedView(metrics=[], tags=tags, order_by=None, ascending=True)
    leaderboard = results.leaderboards[0]
    rank_by = leaderboard.rank_by
    order_by = figures.name_metric(leaderboard, rank_by)
    columns = [
        order_by,
        *(figures.name_metric(leaderboard, rank_by, end) for end in ("low", "high")),
    ]
    ascending = not leaderboard.greater_is_better[rank_by]
    if rank_by in leaderboard.ideals:
        order_by, ascending = figures.name_metric(leaderboard, rank_by, figures.DISTANCE), True
        columns.append(order_by)
    if results.confirmation:
        columns.append(f"{FINAL_TEST}/{columns[0]}")
    swept = _list_numeric_swept(children)[:_MAX_PLOTS]
    return SavedView(
        metrics=columns, tags=tags, order_by=order_by, ascending=ascending, swept=swept
    )


def _list_numeric_swept(children: Sequence[RunPayload]) -> list[str]:
    """Name the swept params that take several numbers."""
    numbers = defaultdict(set)
    for child in children:
        for key, value in child.params.items():
            if key.startswith("swept."):
                with suppress(ValueError):
                    numbers[key].add(float(value))
    return [key for key in numbers if len(numbers[key]) > 1]
