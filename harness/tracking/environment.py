"""MLflow's settings, which it reads from the environment. The user's own values win."""

import os
from collections.abc import Mapping

_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    # It would copy the working folder's pyproject.toml and uv.lock into every model.
    "MLFLOW_UV_AUTO_DETECT": "false",
}


def set_defaults() -> None:
    """Apply the settings to this process. Call it before MLflow is imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)


def build_for_child(defaults: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for a process that runs MLflow."""
    return {**_DEFAULTS, **defaults, **os.environ}


def has_workspaces() -> bool:
    """Whether MLflow divides a database that this process opens into workspaces."""
    return os.environ.get("MLFLOW_ENABLE_WORKSPACES", "").lower() in ("true", "1")
