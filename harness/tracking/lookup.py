"""Questions put to a store without importing MLflow, which takes longer than a whole rerun."""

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
from harness.tracking.records import Tag

OUR_EXPERIMENTS = f"tags.`{Tag.NAME}` LIKE '%'"
UNFINISHED = f"tags.`{Tag.OWNER}` LIKE '%' AND attributes.status = 'RUNNING'"

_OTHER_WAYS_IN = (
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


class Unsure(Exception):
    """The store gave no plain answer."""


@dataclass(frozen=True)
class Server:
    """An MLflow server's REST API."""

    address: Address
    timeout: float = 2.0
    direct: bool = False
    """Whether to pass by any proxy, as for a server that was started here."""

    def experiments(self) -> list[dict[str, Any]]:
        """Return the active experiments that hold our runs."""
        return self._search("experiments", filter=OUR_EXPERIMENTS, max_results=1000)

    def runs(self, experiments: list[dict[str, Any]], where: str, most: int) -> list[Any]:
        """Return active runs, the latest first."""
        ids = [experiment["experiment_id"] for experiment in experiments]
        return ids and self._search("runs", experiment_ids=ids, filter=where, max_results=most)

    def _search(self, what: str, **query: Any) -> list[Any]:
        from http.client import HTTPException
        from urllib.request import ProxyHandler, Request, build_opener

        request = Request(
            f"{self.address.public}/api/2.0/mlflow/{what}/search",
            json.dumps(query).encode(),
            {"Content-Type": "application/json"},
        )
        if authorization := self._authorization():
            request.add_unredirected_header("Authorization", authorization)
        opener = build_opener(ProxyHandler({} if self.direct else None))
        try:
            with opener.open(request, timeout=self.timeout) as response:
                return list(json.load(response).get(what, []))
        except (OSError, HTTPException, ValueError, AttributeError) as error:
            raise Unsure(self.address.scrub(one_line(error))) from error

    def _authorization(self) -> str | None:
        user, password, token = (
            os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("USERNAME", "PASSWORD", "TOKEN")
        )
        if login := self.address.login or (user and password and (user, password)):
            return f"Basic {b64encode(':'.join(login).encode()).decode()}"
        return token and f"Bearer {token}"


def _tags(run: dict[str, Any]) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in run["data"].get("tags", [])}


def finished_twin(address: Address, identity: str) -> tuple[str, str] | None:
    """Return the ids of the experiment and the run that already hold this result.

    Raises:
        Unsure: If only MLflow can tell, or if there are abandoned runs for it to clear away.
    """
    if any(os.environ.get(name) for name in _OTHER_WAYS_IN):
        raise Unsure
    if address.file:
        twins, owners = _in_sqlite(address.file, identity)
    elif address.kind == "http":
        twins, owners = _on_server(Server(address), identity)
    else:
        raise Unsure
    if any(map(owner.abandoned, owners)):
        raise Unsure
    return next(iter(twins), None)


def _in_sqlite(file: Path, identity: str) -> tuple[list[tuple[str, str]], list[str]]:
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=2)) as database:
            twins = database.execute(
                f"{_TAGGED} AND value = ? ORDER BY start_time DESC",
                (Tag.IDENTITY, "FINISHED", identity),
            ).fetchall()
            running = database.execute(_TAGGED, (Tag.OWNER, "RUNNING")).fetchall()
    except sqlite3.Error as error:
        raise Unsure from error
    return [(str(row[0]), row[1]) for row in twins], [row[2] for row in running]


def _on_server(server: Server, identity: str) -> tuple[list[tuple[str, str]], list[str]]:
    experiments = server.experiments()
    twins = server.runs(experiments, twin_filter(identity), 1)
    running = twins and server.runs(experiments, UNFINISHED, 1000)
    return (
        [(run["info"]["experiment_id"], run["info"]["run_id"]) for run in twins],
        [_tags(run)[Tag.OWNER] for run in running],
    )


def twin_filter(identity: str) -> str:
    return f"tags.`{Tag.IDENTITY}` = '{identity}' AND attributes.status = 'FINISHED'"
