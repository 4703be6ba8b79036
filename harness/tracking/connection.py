"""Opening an MLflow store. Only the logger's process does this."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from mlflow import MlflowClient, set_tracking_uri

from harness.tracking import environment, internals
from harness.tracking.address import Address, format_local_uri
from harness.tracking.causes import list_causes
from harness.tracking.watchdog import Watchdog

_BUSY_STATUSES = (408, 429, 502, 503, 504)
_PAUSES_SECONDS = (0.5, 1, 2, 4, 8, 16)


def connect(address: Address, watchdog: Watchdog) -> MlflowClient:
    """Return a client. This may change the working folder and the environment of the process."""
    if address.is_database:
        return _open_database(address, watchdog)
    watchdog.begin_step()
    if address.kind == "http" and address.login:
        names = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
        os.environ.update(zip(names, address.login, strict=True))
    client = _make_client(address.public if address.kind == "http" else address.uri)
    return cast(MlflowClient, RetryingClient(client, watchdog))


def _open_database(address: Address, watchdog: Watchdog) -> MlflowClient:
    from harness.tracking.database import prepare_database

    if environment.has_workspaces():
        internals.set_default_artifact_root(address.artifacts)
    prepare_database(address, watchdog)
    if address.file is None:
        return _make_client(address.uri)
    os.chdir(address.file.parent)
    query = "".join(address.uri.partition("?")[1:])
    return _make_client(format_local_uri(address.file) + query)


def _make_client(uri: str) -> MlflowClient:
    # Parts of MLflow use the process's store and not the client's, as 3.4 does for artifacts.
    set_tracking_uri(uri)
    return MlflowClient(uri)


class RetryingClient:
    """MLflow's client, which tries again after growing pauses while the server says it is busy.

    MLflow's own back-off would also wait for a server that is down, and the watchdog could not tell
    its pauses from a server that hangs.
    """

    def __init__(self, client: MlflowClient, watchdog: Watchdog) -> None:
        self._client, self._watchdog = client, watchdog
        # Only a success renews the pauses, so a sweep's jobs do not each wait for a broken server.
        self._pauses = iter(_PAUSES_SECONDS)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, getattr(self._client, name))

    def _call(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        while True:
            try:
                answer = method(*args, **kwargs)
            except Exception as error:
                is_busy = internals.find_http_status(list_causes(error)) in _BUSY_STATUSES
                if not is_busy or (seconds := next(self._pauses, None)) is None:
                    raise
            else:
                self._pauses = iter(_PAUSES_SECONDS)
                return answer
            self._watchdog.pause(seconds)
