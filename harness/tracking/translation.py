"""Results -> the payload of a parent run, its children and their leaderboard."""

import getpass
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.credentials import without_credentials
from harness.disk import OUTPUTS
from harness.reporting.summary import escape_markdown
from harness.results import Job, Results
from harness.results.tables import COLUMNS
from harness.tracking import children
from harness.tracking.address import Address
from harness.tracking.names import make_key
from harness.tracking.payload import INDEX, REPORT, Payload, RunPayload, SavedView, Tag, read_index

# Named one by one, since the folder may be the user's own, and Hydra's files hold credentials.
_FILES = (
    REPORT,
    INDEX,
    "summary.md",
    "config.yaml",
    "leaderboard.md",
    "leaderboard.tex",
    *(f"{name}.csv" for name in COLUMNS),
    *(f"{name}.parquet" for name in ("predictions", "splits", "records")),
)
_LONGEST_VALUE = 5000


def translate(results: Results, folder: Path, address: Address) -> Payload:
    files = _files(results, folder)
    common = {
        Tag.USER: _user(),
        "mlflow.source.name": "harness",
        "mlflow.source.type": "LOCAL",
    }
    if commit := results.versions.get("git_commit"):
        common["mlflow.source.git.commit"] = commit
    role = results.kind if REPORT in files else "job"
    ended = (folder / INDEX).stat().st_mtime_ns // 1_000_000
    verdicts = _cut(results.verdict, 2500).splitlines()
    return Payload(
        digest=read_index(folder)["digest"],
        experiment=results.options.name,
        store=None if address.file == (OUTPUTS / "mlflow.db").resolve() else address.public,
        started=ended - round(results.seconds * 1000),
        ended=ended,
        verdict="\n\n".join(map(escape_markdown, verdicts)),
        remarks=[escape_markdown(_cut(remark, 600)) for remark in _remarks(results)],
        parent=_storable(_parent(results, folder, role), common | {Tag.ROLE: role}),
        children=[
            _storable(child, common | {Tag.ROLE: "classifier"}) for child in children.of(results)
        ],
        view=_view(results),
        files=files,
        jobs={job.folder: escape_markdown(_label(job)) for job in results.jobs},
    )


def _parent(results: Results, folder: Path, role: str) -> RunPayload:
    tags = {
        "verdict": results.verdict,
        "harness.folder": str(folder.absolute()),
        "harness.digest": read_index(folder)["digest"],
        "harness.complete": str(results.complete).lower(),
        "harness.cautions": ", ".join(dict.fromkeys(one.code for one in results.cautions)),
        **{make_key("version", name): version for name, version in results.versions.items()},
    }
    tags.pop("version.git_commit", None)
    if results.gate:
        tags["harness.gate"] = "passed" if results.gate.passed else "failed"
    metrics: dict[str, float] = {}
    for panel in results.panels:
        # One leaderboard's figures stand under plain keys; those of several, under its place.
        place = make_key(panel.dataset, panel.protocol, between="/")
        prefix = f"{place}/" if len(results.panels) > 1 else ""
        found = children.fingerprints(panel)
        if panel.ranked:
            found["best"] = panel.ranked[0]
            figures = children.estimates(
                panel, panel.ranked[0], only=panel.rank_by if prefix else None
            )
            metrics |= {prefix + name: value for name, value in figures.items()}
        tags |= {prefix + name: value for name, value in found.items()}
    for ranking in results.rankings:
        prefix = f"{make_key(ranking.protocol)}/" if len(results.rankings) > 1 else ""
        leader = ranking.ranks.iloc[0]
        tags[f"{prefix}best"] = leader.classifier
        metrics[f"{prefix}mean_rank"] = leader.mean_rank
        for name in ("chi2", "p", "f", "f_p", "critical_difference"):
            metrics[f"{prefix}friedman.{name}"] = getattr(ranking.friedman, name)
    return RunPayload(
        name=_name(results, folder, role),
        params=_params(results, folder),
        tags=tags,
        metrics=metrics | {f"fits.{name}": count for name, count in results.fit_counts.items()},
        inputs=list({str(one): one for p in results.panels for one in children.inputs(p)}.values()),
    )


def _name(results: Results, folder: Path, role: str) -> str:
    datasets = list(dict.fromkeys(panel.dataset for panel in results.panels))
    datasets = datasets or [name for one in results.rankings for name in one.scores.index]
    protocols = list(dict.fromkeys(panel.protocol for panel in results.panels))
    parts = [
        names[0] if len(names) == 1 else f"{len(names)} {plural}"
        for names, plural in ((datasets, "data sets"), (protocols, "protocols"))
        if names
    ]
    lead = f"job {folder.name}" if role == "job" else role
    return f"{lead}: {', '.join(map(str, parts))}" if parts else lead


def _view(results: Results) -> SavedView:
    places = {
        "dataset": {panel.dataset for panel in results.panels if not results.rankings},
        "protocol": {one.protocol for one in results.rankings or results.panels},
    }
    tags = [*(name for name, values in places.items() if len(values) > 1), "verdict"]
    if results.rankings:
        columns = ["mean_rank", "wins", "ties", "losses"]
        return SavedView(metrics=columns, tags=tags, order_by="mean_rank", ascending=True)
    if not results.panels:
        return SavedView(metrics=[], tags=tags, order_by=None, ascending=True)
    panel = results.panels[0]
    columns = [make_key(panel.rank_by, *bound) for bound in ((), ("low",), ("high",))]
    return SavedView(
        metrics=columns,
        tags=tags,
        order_by=columns[0],
        ascending=not panel.greater_is_better[panel.rank_by],
    )


def _remarks(results: Results) -> Iterator[str]:
    if results.gate:
        yield f"The gate {'passed' if results.gate.passed else 'failed'}: {results.gate.reason}"
    yield from (f"Job {_label(job)} failed: {job.error}" for job in results.jobs if job.error)
    yield from (f"Caution: {caution.message}" for caution in results.cautions[:8])


def _label(job: Job) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in job.overrides.items())
    return _cut(without_credentials(f"{job.folder} ({settings})" if settings else job.folder), 200)


def _files(results: Results, folder: Path) -> list[str]:
    trees = ["figures", *["models"] * (results.options.final_model != "none")]
    nested = (path for tree in trees for path in sorted((folder / tree).rglob("*")))
    return [
        path.relative_to(folder).as_posix()
        for path in (*(folder / name for name in _FILES), *nested)
        if path.is_file() and path.parent.name != "__pycache__"
    ]


def _params(results: Results, folder: Path) -> dict[str, str]:
    """A sweep's params are what its jobs share, and the values of what was swept."""
    params = dict(_flat(results.config))
    for job in results.jobs:
        if index := read_index(folder / job.folder):
            own = dict(_flat(index["config"]))
            params = {name: value for name, value in params.items() if own.get(name) == value}
    for name in dict.fromkeys(name for job in results.jobs for name in job.overrides):
        values = dict.fromkeys(job.overrides[name] for job in results.jobs if name in job.overrides)
        if len(values) > 1:
            params[make_key("swept", *name.split("."))] = ", ".join(
                map(without_credentials, values)
            )
    return params


def _flat(config: Mapping[Any, Any], *path: str) -> Iterator[tuple[str, str]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from _flat(value, *path, str(name))
        elif value is not None:
            yield make_key(*path, str(name)), str(value)


def _storable(run: RunPayload, tags: dict[str, str]) -> RunPayload:
    """Leave out what is undefined, which MLflow would show as 0 or 1.8e308, and cut long text."""
    series = {
        name: kept
        for name, points in run.series.items()
        if (kept := [(step, value) for step, value in points if math.isfinite(value)])
    }
    return replace(
        run,
        name=_cut(run.name, 240),
        params={name: _cut(value, _LONGEST_VALUE) for name, value in run.params.items()},
        tags={name: _cut(text, _LONGEST_VALUE) for name, text in (run.tags | tags).items() if text},
        metrics={name: float(v) for name, v in run.metrics.items() if math.isfinite(v)},
        series=series,
    )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _user() -> str:
    with suppress(OSError, KeyError):  # A container's user may have no name.
        return getpass.getuser()
    return "unknown"
