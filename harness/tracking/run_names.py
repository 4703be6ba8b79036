"""The name of a parent run. MLflow's table shows about 20 letters, so the finding comes first."""

from collections.abc import Mapping
from pathlib import Path

from harness.results import Leaderboard, Results, labels
from harness.text import clip_text, digits_for, format_number, join_words

_LONGEST_PART = 60


def name_parent(results: Results, digest: str) -> str:
    """Name a run as in "knn 0.739 accuracy: study of churn, kfold, against tree #3fa9".

    The start of the digest tells apart results that agree in all the rest.
    """
    if given := results.options.tracking.run_name:
        return given
    finding, rivals = _state_finding(results)
    if results.gate and not results.gate.passed:
        finding += f", gate failed for {_clip(results.gate.candidate or 'all')}"
    parts = [f"{results.kind} of {_name_subject(results)}"]
    if swept := labels.varying_keys([job.overrides for job in results.jobs]):
        short = labels.pick_settings(dict.fromkeys(swept, ""), swept)
        parts.append(f"over {_clip(join_words(short, 3))}")
    elif rivals:
        parts.append(f"against {_clip(join_words(rivals, 3))}")
    return f"{finding}: {', '.join(parts)} #{digest[:4]}"


def name_job(
    results: Results, folder: Path, settings: Mapping[str, str], classifier: str | None
) -> str:
    """Name a sweep's job as in "max_depth=2: tree 0.917 accuracy, job 1 of iris, kfold".

    `classifier` is the one whose score the job's run has.
    """
    if given := results.options.tracking.run_name:
        return labels.with_settings(f"{given}, job {folder.name}", settings)
    finding = _state_score(results.leaderboards[0], classifier) if classifier else "no score"
    name = f"{finding}, job {folder.name} of {_name_subject(results)}"
    swept = ", ".join(_clip(f"{key}={value}") for key, value in settings.items())
    return f"{swept}: {name}" if swept else name


def _state_finding(results: Results) -> tuple[str, tuple[str, ...]]:
    """Return the winner with its score, and its rivals if there is one table of them."""
    if len(results.rankings) == 1:
        (ranking,) = results.rankings
        best = ranking.ranked[0]
        return f"{_clip(best)} {ranking.mean_ranks[best]:.2f} mean rank", ranking.ranked[1:]
    if len(results.leaderboards) == 1 and (leaderboard := results.leaderboards[0]).ranked:
        return _state_score(leaderboard, leaderboard.ranked[0]), leaderboard.order[1:]
    tables = results.rankings or results.leaderboards
    leaders = list(dict.fromkeys(one.ranked[0] for one in tables if one.ranked))
    if not leaders:
        return "no winner", ()
    return f"{_clip(join_words(leaders, 3))} {'lead' if leaders[1:] else 'leads'}", ()


def _state_score(leaderboard: Leaderboard, classifier: str) -> str:
    estimate = leaderboard.estimate(classifier)
    score = format_number(estimate.value, digits_for(estimate.high - estimate.low))
    return f"{_clip(classifier)} {score} {leaderboard.rank_by}"


def _name_subject(results: Results) -> str:
    datasets = list(dict.fromkeys(leaderboard.dataset for leaderboard in results.leaderboards))
    datasets = datasets or [name for ranking in results.rankings for name in ranking.datasets]
    protocols = list(dict.fromkeys(leaderboard.protocol for leaderboard in results.leaderboards))
    parts = [
        _clip(names[0]) if len(names) == 1 else f"{len(names)} {plural}"
        for names, plural in ((datasets, "data sets"), (protocols, "protocols"))
        if names
    ]
    return ", ".join(parts) or "no data"


def _clip(text: str) -> str:
    return clip_text(text, _LONGEST_PART)
