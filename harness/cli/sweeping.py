"""How the jobs of a sweep report back, from whichever process a launcher ran them in."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harness.cli.invocation import Invocation
from harness.credentials import without_credentials
from harness.disk import atomic

NAME = "harness-job.json"


@dataclass(frozen=True)
class Receipt:
    """A job's overrides, and why it failed or could not be logged."""

    number: int
    overrides: list[str]
    error: str | None = None
    unlogged: bool = False

    def write(self, folder: Path) -> None:
        with atomic(folder / NAME) as scratch:
            scratch.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    @classmethod
    def all_in(cls, sweep: Path) -> dict[Path, Self]:
        found = {path.parent: cls(**json.loads(path.read_bytes())) for path in sweep.rglob(NAME)}
        return dict(sorted(found.items(), key=lambda item: item[1].number))


class SweepCallback(Callback):
    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        for earlier in folder.rglob(NAME):  # An earlier sweep's jobs are not this one's.
            earlier.unlink()
        if Invocation.current:
            Invocation.current.sweep = folder
            Invocation.current.tracking_uri = OmegaConf.select(config, "tracking.uri")

    def on_job_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Hydra has by now written the sweep's whole config, a URI's credentials included."""
        record = Path(config.hydra.runtime.cwd, config.hydra.sweep.dir, "multirun.yaml")
        if config.hydra.mode == RunMode.MULTIRUN and record.exists():
            text = record.read_text(encoding="utf-8")
            if (clean := without_credentials(text)) != text:
                with atomic(record) as scratch:
                    scratch.write_text(clean, encoding="utf-8")
