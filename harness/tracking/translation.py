"""Turning results into a payload: a parent run, a child for each classifier, and a saved view.

Users sort and filter by these keys and tags, which docs/mlflow.md lists, so they must not change.
"""

import getpass
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.benchmark import Benchmark
from harness.credentials import without_credentials
from harness.reporting import describe_job, describe_run, describe_standing, escape_markdown
from harness.results import RUN_FILES, Leaderboard, Ranking, Results
from harness.results.folder import FINAL_TEST, ROW_VALUE_FILES
from harness.text import truncate_text
from harness.tracking import figures
from harness.tracking.address import DEFAULT_FILE, Address
from harness.tracking.names import make_family_key, make_key, name_experiment
from harness.tracking.payload import INDEX, REPORT, Payload, RunPayload, SavedView, Tag, read_index
from harness.tracking.registration import plan_registration

# Only these are uploaded: the folder may hold the user's files, or Hydra's with credentials.
_FILES = (REPORT, "summary.md", "leaderboard.md", "leaderboard.tex", *RUN_FILES)
_LONGEST_VALUE = 5000
_LIMITS = (("compare", "at_least"), ("compare", "at_most"))


def translate(results: Results, folder: Path, address: Address) -> Payload:
    """Return all that is to be logged of results that are saved in `folder`."""
    files, digest = _list_files(results, folder), read_index(folder)["digest"]
    common = {Tag.USER: _get_user(), "mlflow.source.name": "harness", "mlflow.source.type": "LOCAL"}
    if commit := results.versions.get("git_commit"):
        common["mlflow.source.git.commit"] = commit
    role = results.kind if REPORT in files else "job"
    ended = (folder / INDEX).stat().st_mtime_ns // 1_000_000
    verdict, remarks = describe_run(results)
    parent = _make_parent(results, folder, role, digest)
    return Payload(
        digest=digest,
        experiment=name_experiment(results.options.name),
        store=None if address.file == DEFAULT_FILE.resolve() else address.public,
        started=ended - round(results.seconds * 1000),
        ended=ended,
        verdict=verdict,
        remarks=remarks,
        parent=_make_storable(parent, common | {Tag.ROLE: role}),
        children=[
            _make_storable(child, common | {Tag.ROLE: "classifier"})
            for child in _make_children(results)
        ],
        view=_make_view(results),
        files=files,
        jobs={job.folder: escape_markdown(describe_job(job)) for job in results.jobs},
        registration=None if role == "job" else plan_registration(results, digest),
    )


def _make_parent(results: Results, folder: Path, role: str, digest: str) -> RunPayload:
    tags = {
        "verdict": results.verdict,
        "harness.folder": str(folder.absolute()),
        Tag.DIGEST: digest,
        "harness.complete": str(results.complete).lower(),
        "harness.cautions": ", ".join(dict.fromkeys(one.code for one in results.cautions)),
        **{make_key("version", name): version for name, version in results.versions.items()},
    }
    tags.pop("version.git_commit", None)
    if results.gate:
        tags["harness.gate"] = "passed" if results.gate.passed else "failed"
        tags |= {"gate.classifier": results.gate.candidate, "gate.reason": results.gate.reason}
    metrics = figures.list_gate(results)
    for leaderboard in results.leaderboards:
        prefix, shown = "", list(leaderboard.greater_is_better)
        # With several benchmarks, each key starts with its data set and protocol.
        if len(results.leaderboards) > 1:
            prefix = make_key(leaderboard.dataset, leaderboard.protocol, between="/") + "/"
            shown = [leaderboard.rank_by]
        tags |= _add_prefix(prefix, _make_benchmark_tags(leaderboard.benchmark))
        if leaderboard.ranked:
            tags[f"{prefix}best"] = best = leaderboard.ranked[0]
            metrics |= _add_prefix(prefix, figures.list_estimates(leaderboard, best, shown))
            metrics |= figures.list_final_test(results, best)
    for ranking in results.rankings:
        prefix = f"{make_key(ranking.protocol)}/" if len(results.rankings) > 1 else ""
        tags[f"{prefix}best"] = best = ranking.ranked[0]
        metrics[f"{prefix}mean_rank"] = ranking.mean_ranks[best]
        for name in ("chi2", "p", "f", "f_p", "critical_difference"):
            metrics[f"{prefix}friedman.{name}"] = getattr(ranking.friedman, name)
    inputs = {str(one): one for benchmark in results.benchmarks for one in _list_inputs(benchmark)}
    return RunPayload(
        name=_name_parent(results, folder, role),
        params=_list_params(results, folder),
        tags=tags,
        metrics=metrics | _add_prefix("fits.", results.fit_counts),
        inputs=list(inputs.values()),
    )


def _name_parent(results: Results, folder: Path, role: str) -> str:
    if given := results.options.tracking.run_name:
        return f"{given}, job {folder.name}" if role == "job" else given
    datasets = list(dict.fromkeys(leaderboard.dataset for leaderboard in results.leaderboards))
    datasets = datasets or [name for ranking in results.rankings for name in ranking.datasets]
    protocols = list(dict.fromkeys(leaderboard.protocol for leaderboard in results.leaderboards))
    parts = [
        names[0] if len(names) == 1 else f"{len(names)} {plural}"
        for names, plural in ((datasets, "data sets"), (protocols, "protocols"))
        if names
    ]
    kind = f"job {folder.name}" if role == "job" else role
    return f"{kind}: {', '.join(parts)}" if parts else kind


def _make_children(results: Results) -> Iterator[RunPayload]:
    """Yield the best first. If there are ranks over data sets, the saved view lists only those."""
    for ranking in results.rankings:
        yield from (_make_rank_child(results, ranking, name) for name in ranking.ranked)
    for leaderboard in results.leaderboards:
        for classifier in leaderboard.order:
            child = _make_child(results, leaderboard, classifier)
            name = classifier
            if len(results.leaderboards) > 1:
                name = f"{classifier} on {leaderboard.dataset}, {leaderboard.protocol}"
            yield replace(child, name=name, listed=not results.rankings)


def _make_child(results: Results, leaderboard: Leaderboard, classifier: str) -> RunPayload:
    benchmark = leaderboard.benchmark
    result = benchmark.classifiers[classifier]
    tags = {
        "classifier": classifier,
        "estimator": result.info.estimator,
        "verdict": describe_standing(leaderboard, classifier),
        "interval": leaderboard.estimate(classifier).method,
        "fitted_on": results.fitted_on.get(classifier, ""),
        **_make_benchmark_tags(benchmark),
    }
    for metric in leaderboard.greater_is_better:
        note = leaderboard.estimate(classifier, metric).note
        tags[figures.name_metric(leaderboard, metric, before="note")] = note
    # A score over only some of the splits must not sort among complete ones.
    is_incomplete = leaderboard.unranked_reason(classifier) in ("failed", "stopped")
    prefix = "incomplete/" if is_incomplete else ""
    estimates = figures.list_estimates(leaderboard, classifier, leaderboard.greater_is_better)
    metrics = _add_prefix(prefix, estimates | figures.list_subgroups(leaderboard, classifier))
    if versus := figures.list_versus(leaderboard, classifier):
        tags["versus"] = leaderboard.reference or ""
    metrics |= versus | figures.list_final_test(results, classifier)
    series = figures.list_folds(leaderboard, classifier, is_sweep=results.kind == "sweep")
    series |= figures.list_learning_curve(leaderboard, classifier)
    if result.failures:  # A ranked classifier may have some too, on an auxiliary partition.
        tags["failure"] = result.failures[0].cause
        metrics["fits.failed"] = len(result.failures)
    params = result.info.params | _add_prefix("swept.", result.info.settings)
    return RunPayload(
        name=classifier,
        params={make_key(*name.split(".")): value for name, value in params.items()},
        tags=tags,
        metrics=metrics,
        series=_add_prefix(prefix, series),
        inputs=_list_inputs(benchmark),
        failed=is_incomplete,
    )


def _make_rank_child(results: Results, ranking: Ranking, classifier: str) -> RunPayload:
    metrics = {"mean_rank": ranking.mean_ranks[classifier], **ranking.tallies[classifier]._asdict()}
    for dataset, score in zip(ranking.datasets, ranking.scores[classifier], strict=True):
        is_family = any(figures.is_family(one, ranking.metric) for one in results.leaderboards)
        make = make_family_key if is_family else make_key
        metrics[make(ranking.metric, dataset, between="/")] = score
    verdict = describe_standing(ranking, classifier)
    tags = {"classifier": classifier, "protocol": ranking.protocol, "verdict": verdict}
    return RunPayload(name=classifier, tags=tags, metrics=metrics)


def _make_benchmark_tags(benchmark: Benchmark) -> dict[str, str]:
    partition = benchmark.partition.fingerprint if benchmark.has_predictions else ""
    return {
        "dataset": benchmark.dataset.name,
        "protocol": benchmark.protocol,
        "fingerprint.data": benchmark.dataset.fingerprint or "",
        "fingerprint.partition": partition,
    }


def _list_inputs(benchmark: Benchmark) -> list[dict[str, str]]:
    """Describe the data set. For predictions made elsewhere, the partition identifies it."""
    dataset = benchmark.dataset
    if not benchmark.has_predictions:
        return []
    profile = {
        "num_rows": dataset.n_rows,
        "num_features": dataset.n_features,
        "classes": dataset.class_counts,
        "positive": dataset.positive,
    }
    return [
        {
            "name": dataset.name[:240],
            "digest": (dataset.fingerprint or benchmark.partition.fingerprint)[:32],
            "source_type": "local",
            "source": json.dumps({"uri": without_credentials(dataset.origin or dataset.name)}),
            "profile": json.dumps(profile),
        }
    ]


def _make_view(results: Results) -> SavedView:
    tags = []
    if not results.rankings and len({one.dataset for one in results.leaderboards}) > 1:
        tags.append("dataset")
    if len({one.protocol for one in results.rankings or results.leaderboards}) > 1:
        tags.append("protocol")
    tags.append("verdict")
    if results.rankings:
        columns = ["mean_rank", "wins", "ties", "losses"]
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
    return SavedView(metrics=columns, tags=tags, order_by=order_by, ascending=ascending)


def _list_files(results: Results, folder: Path) -> list[str]:
    names = [*_FILES, *(ROW_VALUE_FILES if results.options.errors.show_values else ())]
    places = [folder, folder / FINAL_TEST] if results.confirmation else [folder]
    paths = [place / name for place in places for name in names]
    paths += sorted((folder / "figures").rglob("*"))
    if results.options.final_model != "none":
        paths += sorted((folder / "models").rglob("*"))
    return [
        path.relative_to(folder).as_posix()
        for path in paths
        if path.is_file() and path.parent.name != "__pycache__"
    ]


def _add_prefix(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix + key: value for key, value in values.items()}


def _list_params(results: Results, folder: Path) -> dict[str, str]:
    """A sweep's params are what its jobs share, and the values of what was swept."""
    params = dict(_flatten(results.config))
    for job in results.jobs:
        if index := read_index(folder / job.folder):
            own = dict(_flatten(index["config"]))
            params = {name: value for name, value in params.items() if own.get(name) == value}
    for name in dict.fromkeys(name for job in results.jobs for name in job.overrides):
        values = dict.fromkeys(job.overrides[name] for job in results.jobs if name in job.overrides)
        if len(values) > 1:
            params[make_key("swept", *name.split("."))] = ", ".join(
                map(without_credentials, values)
            )
    return params


def _flatten(config: Mapping[Any, Any], *path: str) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, *path, str(name))
        elif value is not None:
            make = make_family_key if path in _LIMITS else make_key
            yield make(*path, str(name)), str(value)


def _make_storable(run: RunPayload, tags: dict[str, str]) -> RunPayload:
    """Truncate long text, and drop undefined values, which MLflow would show as 0 or 1.8e308."""
    series = {
        name: kept
        for name, points in run.series.items()
        if (kept := [(step, value) for step, value in points if math.isfinite(value)])
    }
    return replace(
        run,
        name=truncate_text(run.name, 240),
        params={name: truncate_text(value, _LONGEST_VALUE) for name, value in run.params.items()},
        tags={
            name: truncate_text(text, _LONGEST_VALUE)
            for name, text in (run.tags | tags).items()
            if text
        },
        metrics={name: float(v) for name, v in run.metrics.items() if math.isfinite(v)},
        series=series,
    )


def _get_user() -> str:
    with suppress(OSError, KeyError):  # A container's user may have no name.
        return getpass.getuser()
    return "unknown"
