"""A run's .mlflow/ folder: the payload that is to be logged, and the receipt once it has been.

Both are plain values in JSON, so the logger's process needs neither pandas nor the results. Their
fields are a stored format.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.disk import atomic

INDEX = "results.json"
REPORT = "report.html"
FINAL_TEST = "final_test"
MLMODEL = "MLmodel"
"""The file that marks a saved model's folder, and describes the model."""
STATE = ".mlflow"
"""The subfolder of a run that holds its payload and its receipt."""

LONGEST_VALUE = 5000
"""The characters of a param or a tag that every MLflow store keeps."""

_FORMAT = 1
_PAYLOAD = f"{STATE}/records.json"
_RECEIPT = f"{STATE}/receipt.json"


class Tag:
    """The tags that the logger writes or searches by."""

    NAME = "harness.name"
    ROLE = "harness.role"
    IDENTITY = "harness.identity"
    OWNER = "harness.owner"
    LEADERBOARD = "harness.leaderboard"
    N_CHILDREN = "harness.children"
    DIGEST = "harness.digest"
    MODELS = "harness.models"
    SWEEP = "harness.sweep"
    PARENT = "mlflow.parentRunId"
    USER = "mlflow.user"
    NOTE = "mlflow.note.content"


@dataclass(frozen=True)
class Logged:
    """How the logging of one folder went.

    Attributes:
        url: The sorted leaderboard, where the MLflow store is a server.
        reused: Whether the MLflow store already held this result, so that nothing was logged.
        error: One sentence, without credentials. The folder then waits for `sync`.
        registered: The registered model's name and version, in words.
    """

    folder: Path
    run_id: str | None = None
    url: str | None = None
    reused: bool = False
    error: str | None = None
    registered: str | None = None


@dataclass(frozen=True, kw_only=True)
class RunPayload:
    """What one MLflow run is to hold.

    Attributes:
        series: By key, pairs of a step and a value.
        inputs: The arguments of MLflow's `Dataset`, for each data set.
        listed: Whether it is a row of the study's leaderboard.
        summary: Markdown that says how a child did.
        tuned: The params that a search decided, as they are for a final model whose own choice
            is not known.
    """

    name: str
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    inputs: list[dict[str, str]] = field(default_factory=list)
    failed: bool = False
    listed: bool = True
    summary: str = ""
    tuned: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class SavedView:
    """The columns of the leaderboard in MLflow's UI, and the metric that sorts it.

    Attributes:
        swept: The params against which the first of `metrics` is plotted.
    """

    metrics: list[str]
    tags: list[str]
    order_by: str | None
    ascending: bool
    swept: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Registration:
    """A final model that is to become a version of the registered model `name`.

    Attributes:
        model: Its folder under models/.
    """

    name: str
    model: str
    description: str
    tags: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Payload:
    """All that is logged of one folder.

    Attributes:
        store: The MLflow store that it was meant for, without credentials. None for the default.
        started, ended: In milliseconds since 1970.
        verdict, remarks: The description's paragraphs, and the items of the list below them.
            Like `alert` and the labels of `jobs`, they are Markdown.
        jobs: For a sweep, each job's label by its folder.
        alert: What must be seen before all else, such as that the gate failed.
        swept: For a sweep's job, the keys that the sweep varies.
    """

    digest: str
    experiment: str
    store: str | None
    started: int
    ended: int
    verdict: str
    remarks: list[str]
    parent: RunPayload
    children: list[RunPayload]
    view: SavedView
    files: list[str]
    jobs: dict[str, str]
    registration: Registration | None = None
    alert: str = ""
    swept: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Receipt:
    """The run that holds a folder's results."""

    digest: str
    store: str
    experiment_id: str
    run_id: str


def compute_identity(
    folder: Path,
    experiment: str,
    *,
    has_report: bool,
    jobs: Sequence[Receipt],
    swept: Iterable[str],
) -> str:
    """Return a digest that is equal for two MLflow runs only if one can stand for the other.

    Equal results are not enough: a job's run has no report, and a sweep's run links its jobs' runs.
    The results' digest covers their name, so the experiment counts only where it has another.
    It leaves out `tracking`, so a run's own name is added here. The swept keys decide a job's name
    and whose score it has.
    """
    index = read_index(folder)
    parts = [index["digest"], str(has_report), *(job.run_id for job in jobs)]
    if experiment != index["name"]:
        parts.append(experiment)
    if run_name := index["config"].get("tracking", {}).get("run_name"):
        parts.append(f"run_name={run_name!r}")
    parts += (f"swept={key!r}" for key in sorted(swept))
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]


def read_index(folder: Path) -> dict[str, Any]:
    """Return the folder's results.json, or nothing if it holds no run of ours."""
    index = _read(folder / INDEX)
    return index if {"digest", "config", "jobs"} <= index.keys() else {}


def write_payload(folder: Path, payload: Payload) -> None:
    _write(folder / _PAYLOAD, payload)


def read_payload(folder: Path) -> Payload | None:
    with suppress(LookupError, TypeError):
        found = _read_current(folder, _PAYLOAD)
        found["parent"], found["view"] = RunPayload(**found["parent"]), SavedView(**found["view"])
        found["children"] = [RunPayload(**child) for child in found["children"]]
        if found.get("registration"):
            found["registration"] = Registration(**found["registration"])
        return Payload(**found)
    return None


def write_receipt(folder: Path, receipt: Receipt) -> None:
    _write(folder / _RECEIPT, receipt)


def read_receipt(folder: Path) -> Receipt | None:
    with suppress(TypeError):
        return Receipt(**_read_current(folder, _RECEIPT))
    return None


def delete_state(folder: Path) -> None:
    """Forget an earlier run in this folder. With equal results, its `tracking` may still differ."""
    for name in (_RECEIPT, _PAYLOAD):
        (folder / name).unlink(missing_ok=True)


def _read_current(folder: Path, name: str) -> dict[str, Any]:
    """Read a payload or receipt. One that is damaged or from an earlier run counts as absent."""
    found = _read(folder / name)
    known = found.pop("format", None) == _FORMAT
    return found if known and found.get("digest") == read_index(folder).get("digest") else {}


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(found := json.loads(path.read_bytes()), dict):
            return found
    return {}


def _write(path: Path, value: Payload | Receipt) -> None:
    with atomic(path) as scratch:
        text = json.dumps({"format": _FORMAT, **vars(value)}, default=vars, allow_nan=False)
        scratch.write_text(text, encoding="utf-8")
