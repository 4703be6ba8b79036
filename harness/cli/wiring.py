"""What Hydra must be told before it composes: the schema, the search path, the experiments."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import yaml
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.cli.locations import choices, folders
from harness.disk import OUTPUTS, folder_name, run_stamp
from harness.errors import HarnessError, one_line
from harness.options import Options


class OwnConfigsFirst(SearchPathPlugin):
    """Hydra lets the built-in configs win over a user's of the same name; this reverses that."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(self.folders):
            search_path.prepend("harness", f"file://{folder}")


def wire(arguments: Sequence[str], config_folders: Sequence[Path]) -> None:
    OwnConfigsFirst.folders = [*config_folders, *folders("conf")]
    Plugins.instance().register(OwnConfigsFirst)
    OmegaConf.register_new_resolver(
        "folder_name", lambda name: folder_name(str(name)), replace=True
    )
    place = "/".join([str(OUTPUTS), "${folder_name:${name}}", run_stamp()])
    hydra = {
        "run": {"dir": place},
        "sweep": {"dir": place},
        "output_subdir": None,
        "job": {"name": "harness", "chdir": False},
        "callbacks": {"sweep": {"_target_": "harness.cli.sweeping.SweepCallback"}},
    }
    quiet = [{f"override /hydra/{group}": "none"} for group in ("job_logging", "hydra_logging")]
    store = ConfigStore.instance()
    schema = {
        "defaults": ["_self_", *quiet],
        **asdict(Options()),
        "classifiers": {},
        "hydra": hydra,
    }
    store.store("schema", schema, package="_global_")
    # Hydra copies all that is stored for each config that it composes, so none is stored idly.
    wanted = len(OwnConfigsFirst.folders) > 1 or any("experiment" in word for word in arguments)
    for name, path in choices("experiment").items() if wanted else ():
        asked = any(word.startswith("experiment=") and name in word for word in arguments)
        if (experiment := _read(path, asked)) is not None:
            store.store(name, experiment, group="experiment", package="_global_")
            for own in own_classifiers(name) if asked else ():
                store.store(own, {}, group="classifiers")  # So that classifiers=[...] can name it.


def own_classifiers(experiment: str | None) -> list[str]:
    """Return the classifiers that an experiment's file defines or adjusts."""
    path = choices("experiment").get(experiment or "")
    config = _read(path, asked=False) if path else None
    named: Any = config.get("classifiers") if config else None
    return [str(name) for name in named] if isinstance(named, DictConfig) else []


def _read(path: Path, asked: bool) -> DictConfig | None:
    """A broken experiment stops only the command that asks for it."""
    try:
        config = OmegaConf.load(path)
        if not isinstance(config, DictConfig):
            raise ValueError("it holds a list, not keys")
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        if asked:
            raise HarnessError(
                f"cannot read {path}: {one_line(error)}", "Mend the YAML."
            ) from error
        return None
    return config
