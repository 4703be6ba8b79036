"""The keys that a sweep varies, and what a search sweeper such as Optuna's needs from the jobs."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hydra.errors import HydraException
from omegaconf import ListConfig, OmegaConf

from harness.cli.hydra_internals import parse_override
from harness.errors import HarnessError
from harness.results import labels

if TYPE_CHECKING:
    from harness.results import Results

SWEPT_KEY = "callbacks.sweep.swept"
"""Where in Hydra's settings a job finds the keys for which its sweep has several values."""


def list_swept(overrides: Iterable[str]) -> list[str]:
    """Return the keys for which these overrides give several values. A key's last one counts."""
    is_swept = {}
    for word in overrides:
        with suppress(HydraException):
            override = parse_override(word)
            is_swept[override.key] = override.is_sweep
    return [key for key in is_swept if is_swept[key]]


def read_swept(hydra: Any) -> list[str]:
    """Return the keys that the job's sweep varies."""
    return list(OmegaConf.select(hydra, SWEPT_KEY) or [])


def check_direction(hydra: Any) -> None:
    """Refuse a search for several objectives."""
    direction = OmegaConf.select(hydra, "sweeper.direction")
    if isinstance(direction, ListConfig) and len(direction) != 1:
        raise HarnessError(
            "hydra.sweeper.direction lists several objectives, and a search has only rank_by.",
            "Leave the direction out. Either one finds the best score.",
        )


def find_objective(results: "Results | None", hydra: Any) -> float:
    """Return the job's best score on `rank_by`, with the sign that makes the sweeper seek it.

    Only the searched classifiers count, or a better one beside them would hide their differences.
    One that a race stopped counts with its score on the splits that it ran.
    A job that failed, or has no such score, gets the worst value that there is.
    """
    signed = [-math.inf]
    if results is not None:
        leaderboard, searched = results.leaderboards[0], labels.swept_classifiers(read_swept(hydra))
        rank_by, ideal = leaderboard.rank_by, leaderboard.ideals.get(leaderboard.rank_by)
        for name in (*leaderboard.ranked, *leaderboard.benchmark.stopped):
            value = leaderboard.estimate(name).value
            if (not searched or name in searched) and not math.isnan(value):
                value = value if ideal is None else abs(value - ideal)
                signed.append(value if leaderboard.greater_is_better[rank_by] else -value)
    return float(max(signed) if _maximises(hydra) else -max(signed))


def _maximises(hydra: Any) -> bool:
    """Read the direction from the key that Optuna's, Nevergrad's or Ax's plugin has for it."""
    return bool(
        "maximize" in str(OmegaConf.select(hydra, "sweeper.direction"))
        or OmegaConf.select(hydra, "sweeper.optim.maximize")
        or OmegaConf.select(hydra, "sweeper.ax_config.experiment.minimize") is False
    )
