"""What Hydra must be told before it composes: the schema, the search path, the experiments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

from harness.cli.default_protocol import register_default_protocol
from harness.cli.hidden_uris import hide
from harness.cli.hydra_internals import restored_global_state
from harness.cli.interpolation import edit_texts
from harness.cli.locations import find_choices, find_folders
from harness.disk import OUTPUTS, folder_name, run_stamp
from harness.errors import HarnessError, one_line
from harness.options import Options


class OwnConfigsFirst(SearchPathPlugin):
    """Hydra lets the built-in configs win over a user's of the same name; this reverses that."""

    folders: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(self.folders):
            search_path.prepend("harness", f"file://{folder}")


@contextmanager
def configure_hydra(arguments: Sequence[str], config_folders: Sequence[Path]) -> Iterator[None]:
    """Prepare Hydra for one command, and restore its global state and OmegaConf's afterwards."""
    with restored_global_state():
        _register_schema(config_folders)
        register_default_protocol()
        _register_experiments(arguments)
        yield


def _register_schema(config_folders: Sequence[Path]) -> None:
    OwnConfigsFirst.folders = [*config_folders, *find_folders("conf")]
    Plugins.instance().register(OwnConfigsFirst)
    OmegaConf.register_new_resolver(
        "folder_name", lambda name: folder_name(str(name)), replace=True
    )
    OmegaConf.register_new_resolver("sweep_name", _name_sweep, replace=True)
    stamp = run_stamp()
    # `--cfg hydra --resolve` removes the study's keys before it resolves, and then shows NAME.
    hydra = {
        "run": {"dir": "/".join([str(OUTPUTS), "${folder_name:${oc.select:name,NAME}}", stamp])},
        "sweep": {"dir": "/".join([str(OUTPUTS), "${sweep_name:}", stamp])},
        "output_subdir": None,
        "job": {"name": "harness", "chdir": False},
        "callbacks": {"sweep": {"_target_": "harness.cli.sweeping.SweepCallback"}},
    }
    quiet = [{f"override /hydra/{group}": "none"} for group in ("job_logging", "hydra_logging")]
    schema = {
        "defaults": ["_self_", *quiet],
        **asdict(Options()),
        "classifiers": {},
        "hydra": hydra,
    }
    ConfigStore.instance().store("schema", schema, package="_global_")


def _name_sweep(*, _root_: DictConfig) -> str:
    """Name a sweep's folder as its study is named, unless only a job can resolve that name."""
    try:
        return folder_name(str(_root_.get("name", "NAME")))
    except OmegaConfBaseException:
        return "sweep"


def _register_experiments(arguments: Sequence[str]) -> None:
    # Every registered config slows Hydra down, so these are left out if nothing can name them.
    has_own_configs = len(OwnConfigsFirst.folders) > 1
    if not has_own_configs and not any("experiment" in word for word in arguments):
        return
    configs = ConfigStore.instance()
    for name, path in find_choices("experiment").items():
        asked = any(word.startswith("experiment=") and name in word for word in arguments)
        if (experiment := _read_experiment(path, asked)) is None:
            continue
        edit_texts(experiment, hide)  # A launcher may pickle every stored config.
        configs.store(name, experiment, group="experiment", package="_global_")
        if asked:
            for own in list_own_classifiers(name):
                if not _has_file(own):
                    configs.store(own, {}, group="classifiers")  # So classifiers=[...] can name it.


def _has_file(classifier: str) -> bool:
    files = (folder / "classifiers" / f"{classifier}.yaml" for folder in OwnConfigsFirst.folders)
    return any(file.exists() for file in files)


def list_own_classifiers(experiment: str | None) -> list[str]:
    """Return the classifiers that an experiment's file defines or adjusts."""
    path = find_choices("experiment").get(experiment or "")
    config = _read_experiment(path, asked=False) if path else None
    named: Any = config.get("classifiers") if config else None
    return [str(name) for name in named] if isinstance(named, DictConfig) else []


def _read_experiment(path: Path, asked: bool) -> DictConfig | None:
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
