"""Searching an MLflow store without importing MLflow, which takes longer than a whole rerun."""

import json
import os
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from harness.errors import one_line
from harness.tracking import environment, internals, owner
from harness.tracking.address import Address
from harness.tracking.known_runs import read_known_runs, read_stamp
from harness.tracking.payload import Tag

OUR_EXPERIMENTS = f"tags.`{Tag.NAME}` LIKE '%'"
UNFINISHED = f"tags.`{Tag.OWNER}` LIKE '%' AND attributes.status = 'RUNNING'"

PAGE_SIZE = 1000

# With either of these set, only MLflow's own client knows how to log in.
_LOGIN_SETTINGS = ("MLFLOW_TRACKING_AUTH", "MLFLOW_TRACKING_AWS_SIGV4")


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
        return self._search("experiments", filter=OUR_EXPERIMENTS)

    def search_runs(
        self, experiments: list[dict[str, Any]], where: str, limit: int | None = None
    ) -> list[Any]:
        """Return active runs, the latest first."""
        ids = [experiment["experiment_id"] for experiment in experiments]
        return ids and self._search("runs", limit, experiment_ids=ids, filter=where)

    def request(self, endpoint: str, query: dict[str, Any] | None = None) -> dict[str, Any]:
        """POST the query, or GET the endpoint if there is none."""
        try:
            return dict(json.loads(self.fetch(f"api/2.0/mlflow/{endpoint}", query)))
        except (ValueError, TypeError) as error:
            raise LookupFailed(self.address.scrub(one_line(error))) from error

    def fetch(self, path: str, query: dict[str, Any] | None = None) -> bytes:
        """Return the server's answer as it is. `path` starts at the server's root."""
        from http.client import HTTPException
        from urllib.error import HTTPError
        from urllib.request import ProxyHandler, Request, build_opener

        request = Request(
            f"{self.address.public}/{path}",
            None if query is None else json.dumps(query).encode(),
            {"Content-Type": "application/json", **internals.make_workspace_headers()},
        )
        if authorization := self._format_authorization():
            request.add_unredirected_header("Authorization", authorization)
        opener = build_opener(ProxyHandler({} if self.direct else None))
        try:
            with opener.open(request, timeout=self.timeout) as response:
                return bytes(response.read())
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(error, HTTPError):
                error.close()
            raise LookupFailed(self.address.scrub(one_line(error))) from error

    def _search(self, what: str, limit: int | None = None, **query: Any) -> list[Any]:
        found: list[Any] = []
        query["max_results"] = limit or PAGE_SIZE
        while True:
            page = self.request(f"{what}/search", query)
            found += page.get(what, [])
            query["page_token"] = page.get("next_page_token")
            if not query["page_token"] or (limit and len(found) >= limit):
                return found[:limit]

    def _format_authorization(self) -> str | None:
        user, password, token = (
            os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("USERNAME", "PASSWORD", "TOKEN")
        )
        if login := self.address.login or (user and password and (user, password)):
            return f"Basic {b64encode(':'.join(login).encode()).decode()}"
        return token and f"Bearer {token}"


@cache
def is_mlflow_2(address: Address) -> bool:
    """Whether the store is a server that says it runs MLflow 2."""
    if address.kind == "http":
        with suppress(LookupFailed):
            return RestClient(address).fetch("version").startswith(b"2.")
    return False


def _get_tags(run: dict[str, Any]) -> dict[str, str]:
    return {tag["key"]: tag.get("value", "") for tag in run["data"].get("tags", [])}


def find_equal_run(address: Address, identity: str) -> tuple[str, str] | None:
    """Return the ids of the experiment and the run that already hold this result.

    None means that there is no such run, or that only MLflow can tell. It also leaves abandoned
    runs for MLflow to clear away.
    """
    if address.file and not environment.has_workspaces():
        known = read_known_runs(address.file)
        if identity in known.runs and known.stamp == read_stamp(address.file):
            experiment_id, run_id = known.runs[identity]
            return experiment_id, run_id
    elif address.kind == "http" and not any(map(os.environ.get, _LOGIN_SETTINGS)):
        with suppress(LookupFailed):
            return _search_server(RestClient(address), identity)
    return None


def _search_server(server: RestClient, identity: str) -> tuple[str, str] | None:
    experiments = server.search_experiments()
    if not (equal := server.search_runs(experiments, format_identity_filter(identity), 1)):
        return None
    info, tags = equal[0]["info"], _get_tags(equal[0])
    children = server.search_runs([info], format_children_filter(info["run_id"]))
    if tags.get(Tag.N_CHILDREN) != str(len(children)):
        return None
    for model_id in tags.get(Tag.MODELS, "").split():
        server.request(f"logged-models/{model_id}")  # This fails if the model has been deleted.
    running = server.search_runs(experiments, UNFINISHED)
    if any(owner.is_abandoned(_get_tags(run)[Tag.OWNER]) for run in running):
        return None
    return info["experiment_id"], info["run_id"]


def format_children_filter(run_id: str) -> str:
    """Return MLflow's filter for the runs that harness logged under this one."""
    return f"tags.`{Tag.PARENT}` = '{run_id}' AND tags.`{Tag.ROLE}` LIKE '%'"


def format_identity_filter(identity: str) -> str:
    """Return MLflow's filter for the finished runs with this identity."""
    return f"tags.`{Tag.IDENTITY}` = '{identity}' AND attributes.status = 'FINISHED'"
