"""Turning results into a payload: a parent run, a child for each classifier, and a saved view.

Users sort and filter by these keys and tags, which docs/mlflow.md lists, so they must not change.
"""

import getpass
import json
import math
from collections.abc import Collection, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.benchmark import TUNED, Benchmark
from harness.credentials import without_credentials
from harness.reporting import (
    describe_gate,
    describe_run,
    describe_standing,
    escape_markdown,
)
from harness.results import RUN_FILES, Job, Leaderboard, Ranking, Results, labels
from harness.results.folder import FINAL_TEST, ROW_VALUE_FILES
from harness.text import digits_for, format_interval, format_number, truncate_text
from harness.tracking import figures, params, run_names
from harness.tracking.address import DEFAULT_FILE, Address
from harness.tracking.names import make_key, make_param_key, name_experiment
from harness.tracking.payload import (
    INDEX,
    LONGEST_VALUE,
    REPORT,
    Payload,
    RunPayload,
    Tag,
    read_index,
)
from harness.tracking.registration import plan_registration
from harness.tracking.view_columns import plan_view

# Only these are uploaded: the folder may hold the user's files, or Hydra's with credentials.
_FILES = (REPORT, "summary.md", "leaderboard.md", "leaderboard.tex", *RUN_FILES)


def translate(
    results: Results, folder: Path, address: Address, swept: Mapping[str, str]
) -> Payload:
    """Return all that is to be logged of results that are saved in `folder`.

    For a sweep's job, `swept` has its value of each key that the sweep varies.
    """
    files, digest = _list_files(results, folder), read_index(folder)["digest"]
    common = {Tag.USER: _get_user(), "mlflow.source.name": "harness", "mlflow.source.type": "LOCAL"}
    if commit := results.versions.get("git_commit"):
        common["mlflow.source.git.commit"] = commit
    role = results.kind if REPORT in files else "job"
    ended = (folder / INDEX).stat().st_mtime_ns // 1_000_000
    verdict, remarks = describe_run(results)
    if role == "job":
        parent = _make_job(results, folder, digest, swept)
    else:
        parent = _make_parent(results, folder, digest)
    children = list(_make_children(results))
    swept_keys = labels.varying_keys([job.overrides for job in results.jobs])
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
            *(_make_storable(child, common | {Tag.ROLE: "classifier"}) for child in children),
            *(
                _make_storable(job, common | {Tag.ROLE: "job"})
                for job in _make_failed_jobs(results, swept_keys)
            ),
        ],
        view=plan_view(results, children),
        files=files,
        jobs={job.folder: escape_markdown(_label_job(job, swept_keys)) for job in results.jobs},
        registration=None if role == "job" else plan_registration(results, digest),
        alert=escape_markdown(_state_alert(results, parent)),
        swept=list(swept),
    )


def _state_alert(results: Results, parent: RunPayload) -> str:
    """Say that the gate failed, or that the run's metrics are not its leader's."""
    sentences = []
    if results.gate and not results.gate.passed:
        sentences.append(f"Gate failed for {results.gate.candidate or 'every classifier'}.")
    if (shown := parent.tags.get("scores_of")) and shown != parent.tags["best"]:
        sentences.append(f"This run's metrics are those of {shown}, which is swept.")
    return " ".join(sentences)


def _make_parent(
    results: Results, folder: Path, digest: str, candidates: Container[str] = ()
) -> RunPayload:
    """The scores are the leader's, or those of the best of `candidates` if there are any."""
    tags = {
        "verdict": results.verdict,
        "harness.folder": str(folder.absolute()),
        Tag.DIGEST: digest,
        "harness.complete": str(results.complete).lower(),
        "harness.cautions": ", ".join(dict.fromkeys(one.code for one in results.cautions)),
        **{make_key("version", name): version for name, version in results.versions.items()},
    }
    tags.pop("version.git_commit", None)
    if (gate := results.gate) and (line := describe_gate(results)):
        tags["harness.gate"] = "passed" if gate.passed else "failed"
        # The terminal only counts the conditions of a gate that has passed.
        reason = f"{gate.candidate}: {gate.reason}." if gate.passed else line.text
        tags |= {"gate.classifier": gate.candidate, "gate.reason": reason}
    metrics = figures.list_gate(results)
    for leaderboard in results.leaderboards:
        prefix, shown = "", list(leaderboard.greater_is_better)
        # With several benchmarks, each key starts with its data set and protocol.
        if len(results.leaderboards) > 1:
            prefix = make_key(leaderboard.dataset, leaderboard.protocol, between="/") + "/"
            shown = [leaderboard.rank_by]
        tags |= _add_prefix(prefix, _make_benchmark_tags(leaderboard.benchmark))
        if leaderboard.ranked:
            tags[f"{prefix}best"] = leaderboard.ranked[0]
        if best := _find_best(leaderboard, candidates):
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
        name=run_names.name_parent(results, digest),
        params=params.list_config(results, folder),
        tags=tags,
        metrics=metrics | _add_prefix("fits.", results.fit_counts),
        inputs=list(inputs.values()),
    )


def _make_job(results: Results, folder: Path, digest: str, swept: Mapping[str, str]) -> RunPayload:
    """Give a job the swept classifier's scores, since a better one beside it would hide them."""
    leaderboard, settings = results.leaderboards[0], labels.pick_settings(swept, swept)
    settings = {key: without_credentials(value) for key, value in settings.items()}
    candidates = labels.swept_classifiers(swept).intersection(leaderboard.order)
    run = _make_parent(results, folder, digest, candidates)
    shown = _find_best(leaderboard, candidates)
    metric = figures.name_metric(leaderboard, leaderboard.rank_by)
    each = {
        f"classifiers/{make_key(name)}/{metric}": leaderboard.estimate(name).value
        for name in leaderboard.ranked
    }
    return replace(
        run,
        name=run_names.name_job(results, folder, settings, shown),
        params=run.params | params.list_swept(settings),
        tags=run.tags | {"scores_of": shown or ""},
        metrics=run.metrics | each,
    )


def _find_best(leaderboard: Leaderboard, candidates: Container[str]) -> str | None:
    return next((name for name in leaderboard.ranked if not candidates or name in candidates), None)


def _make_failed_jobs(results: Results, swept_keys: Collection[str]) -> Iterator[RunPayload]:
    """A job that failed has no results and so no run of its own. It gets a row under its sweep."""
    for job in results.jobs:
        if job.error:
            yield RunPayload(
                name=f"job {_label_job(job, swept_keys)}",
                params=params.list_swept(labels.pick_settings(job.overrides, swept_keys)),
                tags={"verdict": "not ranked: job failed", "failure": job.error},
                failed=True,
                summary=escape_markdown(f"The job failed: {job.error}"),
            )


def _label_job(job: Job, swept_keys: Collection[str]) -> str:
    return truncate_text(without_credentials(job.label(swept_keys)), 200)


def _make_children(results: Results) -> Iterator[RunPayload]:
    """Yield the best first. If there are ranks over data sets, the saved view lists only those."""
    for ranking in results.rankings:
        for name in ranking.ranked:
            child = _make_rank_child(results, ranking, name)
            yield _add_gate(child, results) if len(results.rankings) == 1 else child
    for leaderboard in results.leaderboards:
        for classifier in leaderboard.order:
            child = _make_child(results, leaderboard, classifier)
            if len(results.leaderboards) == 1:
                yield _add_gate(child, results)
            else:
                name = f"{classifier} on {leaderboard.dataset}, {leaderboard.protocol}"
                yield replace(child, name=name, listed=not results.rankings)


def _add_gate(child: RunPayload, results: Results) -> RunPayload:
    """Put the gate's outcome on the run of each classifier that it checked."""
    if (passed := results.gate_outcomes.get(child.name)) is None:
        return child
    outcome = "passed" if passed else "failed"
    # The gate's line gives the figures of one classifier, which must not be taken for another's.
    line = describe_gate(results) if len(results.gate_outcomes) == 1 else f"Gate {outcome}."
    return replace(
        child,
        tags=child.tags | {"gate": outcome},
        summary=f"{escape_markdown(str(line))}\n{child.summary}",
    )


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
    return RunPayload(
        name=classifier,
        params=params.list_arguments(benchmark, classifier),
        tags=tags,
        metrics=metrics,
        series=_add_prefix(prefix, series),
        inputs=_list_inputs(benchmark),
        failed=is_incomplete,
        summary=_summarise(classifier, _state_estimate(leaderboard, classifier), tags),
        tuned={make_param_key(name): TUNED for name in params.list_tuned(result)},
    )


def _state_estimate(leaderboard: Leaderboard, classifier: str) -> str:
    if classifier not in leaderboard.ranked:
        return ""
    estimate = leaderboard.estimate(classifier)
    digits = digits_for(estimate.high - estimate.low)
    interval = format_interval(estimate.low, estimate.high, digits)
    return f"{leaderboard.rank_by} {format_number(estimate.value, digits)} {interval}".rstrip()


def _summarise(classifier: str, score: str, tags: Mapping[str, str]) -> str:
    """Put a child's row of the leaderboard into a sentence of Markdown."""
    row = "; ".join(filter(None, [score, tags["verdict"], tags.get("failure")]))
    return escape_markdown(f"{classifier}: {row.rstrip('.')}.")


def _make_rank_child(results: Results, ranking: Ranking, classifier: str) -> RunPayload:
    metrics = {"mean_rank": ranking.mean_ranks[classifier], **ranking.tallies[classifier]._asdict()}
    metrics |= zip(
        figures.name_dataset_scores(results, ranking), ranking.scores[classifier], strict=True
    )
    verdict = describe_standing(ranking, classifier)
    tags = {"classifier": classifier, "protocol": ranking.protocol, "verdict": verdict}
    summary = _summarise(classifier, f"mean rank {ranking.mean_ranks[classifier]:.2f}", tags)
    return RunPayload(name=classifier, tags=tags, metrics=metrics, summary=summary)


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
        params={name: truncate_text(value, LONGEST_VALUE) for name, value in run.params.items()},
        tags={
            name: truncate_text(text, LONGEST_VALUE)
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
