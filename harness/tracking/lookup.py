"""Searching an MLflow store without importing MLflow, which takes longer than a whole rerun."""

import json
import os
import sqlite3
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import one_line
from harness.tracking import owner
from harness.tracking.address import Address
from harness.tracking.payload import Tag

OUR_EXPERIMENTS = f"tags.`{Tag.NAME}` LIKE '%'"
UNFINISHED = f"tags.`{Tag.OWNER}` LIKE '%' AND attributes.status = 'RUNNING'"

# With any of these set, only MLflow's own client knows how to reach the right runs.
_CLIENT_SETTINGS = (
    "MLFLOW_TRACKING_AUTH",
    "MLFLOW_TRACKING_AWS_SIGV4",
    "MLFLOW_WORKSPACE",
    "MLFLOW_ENABLE_WORKSPACES",
)
_TAGGED = """
    SELECT experiment_id, run_uuid, value
    FROM tags JOIN runs USING (run_uuid) JOIN experiments USING (experiment_id)
    WHERE key = ? AND status = ?
        AND runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'
"""


class LookupFailed(Exception):
    """The MLflow store could not be searched this way."""


@dataclass(frozen=True)
class RestClient:
    """An MLflow server's REST API."""

    address: Address
    timeout: float = 2.0
    direct: bool = False
    """Whether to bypass any proxy, as for a server that was started here."""

    def search_experiments(self) -> list[dict[str, Any]]:
        """Return the active experiments that hold our runs."""
        return self._search("experiments", filter=OUR_EXPERIMENTS, max_results=1000)

    def search_runs(self, experiments: list[dict[str, Any]], where: str, limit: int) -> list[Any]:
        """Return active runs, the latest first."""
        ids = [experiment["experiment_id"] for experiment in experiments]
        return ids and self._search("runs", experiment_ids=ids, filter=where, max_results=limit)

    def _search(self, what: str, **query: Any) -> list[Any]:
        from http.client import HTTPException
        from urllib.request import ProxyHandler, Request, build_opener

        request = Request(
            f"{self.address.public}/api/2.0/mlflow/{what}/search",
            json.dumps(query).encode(),
            {"Content-Type": "application/json"},
        )
        if authorization := self._format_authorization():
            request.add_unredirected_header("Authorization", authorization)
        opener = build_opener(ProxyHandler({} if self.direct else None))
        try:
            with opener.open(request, timeout=self.timeout) as response:
                return list(json.load(response).get(what, []))
        except (OSError, HTTPException, ValueError, AttributeError) as error:
            raise LookupFailed(self.address.scrub(one_line(error))) from error

    def _format_authorization(self) -> str | None:
        user, password, token = (
            os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("USERNAME", "PASSWORD", "TOKEN")
        )
        if login := self.address.login or (user and password and (user, password)):
            return f"Basic {b64encode(':'.join(login).encode()).decode()}"
        return token and f"Bearer {token}"


def _get_tags(run: dict[str, Any]) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in run["data"].get("tags", [])}


def find_equal_run(address: Address, identity: str) -> tuple[str, str] | None:
    """Return the ids of the experiment and the run that already hold this result.

    Raises:
        LookupFailed: If only MLflow can tell, or if there are abandoned runs for it to clear away.
    """
    if any(os.environ.get(name) for name in _CLIENT_SETTINGS):
        raise LookupFailed
    if address.file:
        equal, owners = _search_sqlite(address.file, identity)
    elif address.kind == "http":
        equal, owners = _search_server(RestClient(address), identity)
    else:
        raise LookupFailed
    if any(map(owner.is_abandoned, owners)):
        raise LookupFailed
    return next(iter(equal), None)


def _search_sqlite(file: Path, identity: str) -> tuple[list[tuple[str, str]], list[str]]:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=2)) as database:
            equal = database.execute(
                f"{_TAGGED} AND value = ? ORDER BY start_time DESC",
                (Tag.IDENTITY, "FINISHED", identity),
            ).fetchall()
            running = database.execute(_TAGGED, (Tag.OWNER, "RUNNING")).fetchall()
    except sqlite3.Error as error:
        raise LookupFailed from error
    return [(str(row[0]), row[1]) for row in equal], [row[2] for row in running]


def _search_server(server: RestClient, identity: str) -> tuple[list[tuple[str, str]], list[str]]:
    experiments = server.search_experiments()
    equal = server.search_runs(experiments, format_identity_filter(identity), 1)
    running = equal and server.search_runs(experiments, UNFINISHED, 1000)
    return (
        [(run["info"]["experiment_id"], run["info"]["run_id"]) for run in equal],
        [_get_tags(run)[Tag.OWNER] for run in running],
    )


def format_identity_filter(identity: str) -> str:
    """Return MLflow's filter for the finished runs with this identity."""
    return f"tags.`{Tag.IDENTITY}` = '{identity}' AND attributes.status = 'FINISHED'"
