"""`harness` without a subcommand: an ordinary Hydra app, with short errors."""

import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from harness.cli.composition import configure_hydra
from harness.cli.default_protocol import PLACEHOLDER
from harness.cli.hidden_uris import hide_in_override
from harness.cli.hydra_internals import (
    find_unknown_key,
    find_unswept_override,
    is_about_flags,
    shorten_error,
)
from harness.cli.invocation import Invocation
from harness.cli.locations import GROUPS, find_choices, find_folders
from harness.cli.overrides import quote_for_hydra, restore_columns_in_yaml
from harness.cli.status import ExitStatus
from harness.cli.usage import COMMANDS
from harness.credentials import without_credentials
from harness.disk import unwritable
from harness.errors import HarnessError, unknown
from harness.options import Options
from harness.options.parsing import unknown_key

_FOLDER_FLAGS = ("--config-dir", "-cd", "--config-path", "-cp")
# --cfg and --info, in every spelling that argparse accepts.
_SHOWING_FLAG = re.compile(r"(--cfg?|--i(n|nf|nfo)?)(=.*)?|-c=?(job|hydra|all)?|-i.*")


def run_app(arguments: Sequence[str], *, fork: bool) -> ExitStatus:
    """Run the study or the sweep that the arguments describe."""
    if arguments and re.fullmatch(r"\w[^=]*", arguments[0]):
        error = unknown("command", arguments[0], COMMANDS)
        if Path(arguments[0]).is_file():
            command = f"harness dataset=file dataset.path={arguments[0]} dataset.target=COLUMN"
            raise HarnessError(error.cause, f"To study it: {command}")
        raise error
    is_sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    if _globs_without_source(arguments):
        arguments = ["dataset=file", *arguments]
    words, config_folders = _split_folders([quote_for_hydra(word, is_sweep) for word in arguments])
    # Hydra refuses overrides that stand on both sides of a flag.
    words = sorted(map(hide_in_override, words), key=lambda word: not _is_override(word))
    with configure_hydra(words, config_folders), Invocation(fork=fork) as invocation:
        if any(map(_SHOWING_FLAG.fullmatch, words)):
            _show_config(words)
            return ExitStatus.DONE
        try:
            _run_hydra(words)
        except Exception:
            if invocation.error is None:  # Otherwise, Hydra's error only follows from that one.
                raise
        if isinstance(invocation.error, OmegaConfBaseException):
            raise _explain(invocation.error) from invocation.error
        if invocation.error:
            raise invocation.error
        if invocation.sweep_folder is None:
            return invocation.status
        from harness.cli.sweeping import finish_sweep

        return finish_sweep(invocation.sweep_folder, invocation)


def _globs_without_source(arguments: Sequence[str]) -> bool:
    """Whether files are swept, and nothing could say that the data comes from files."""
    sources = ("dataset=", "experiment=", *_FOLDER_FLAGS)
    has_glob = any(word.startswith("dataset.path=glob(") for word in arguments)
    return has_glob and not any(word.lstrip("+").startswith(sources) for word in arguments)


def _is_override(word: str) -> bool:
    return word.startswith("~") or ("=" in word and not word.startswith("-"))


def _show_config(words: list[str]) -> None:
    """Print what Hydra shows, without credentials, and with the protocol that would run."""

    def capture(*flags: str) -> str:
        with redirect_stdout(io.StringIO()) as output, _restored_logging():
            _run_hydra([*words, *flags])
        return output.getvalue()

    text = capture()
    if PLACEHOLDER in text and not any(word.startswith(("--i", "-i")) for word in words):
        text = text.replace(PLACEHOLDER, capture("--package", "protocol.name").strip())
    print(without_credentials(restore_columns_in_yaml(text)), end="")


@contextmanager
def _restored_logging() -> Iterator[None]:
    """Undo the set-up by which Hydra prints --info, or it would log every later config."""
    root = logging.getLogger()
    handlers = list(root.handlers)
    loggers = [root, *root.manager.loggerDict.values()]
    levels = {one: one.level for one in loggers if isinstance(one, logging.Logger)}
    try:
        yield
    finally:
        root.handlers[:] = handlers
        for logger, level in levels.items():
            logger.setLevel(level)


def _run_hydra(words: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing a traceback.
    argv_before, sys.argv = sys.argv, ["harness", *words]
    try:
        hydra.main(config_path=None, config_name="config", version_base="1.3")(_run_job)()
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise _explain(error) from error
    except ValueError as error:
        if not is_about_flags(error):
            raise
        raise HarnessError(f"{error}.", "Leave out one of the flags.") from error
    except OSError as error:
        if error.filename is None:
            raise
        raise unwritable(error.filename, error) from error  # Hydra makes the run's folder.
    finally:
        sys.argv = argv_before


def _run_job(config: DictConfig) -> float | None:
    from harness.cli.job import run_job

    return run_job(config)


def _split_folders(words: list[str]) -> tuple[list[str], list[Path]]:
    """Take the folders of configs out of the arguments, to put them first on the search path."""
    kept, found, rest = [], [], iter(words)
    for word in rest:
        flag, _, value = word.partition("=")
        if flag not in _FOLDER_FLAGS:
            kept.append(word)
        elif (folder := Path(value or next(rest, "")).resolve()).is_dir():
            found.append(folder)
        else:
            raise HarnessError(
                f"{flag} names {folder}, which is no folder.", "Give a folder of YAML files."
            )
    return kept, found


def _explain(error: Exception) -> HarnessError:
    """Turn an error of Hydra's into a cause and a fix."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        for path in (folder / group / f"{name}.yml" for folder in find_folders("conf")):
            if path.exists():
                return HarnessError(f"Hydra does not read {path}.", f"Rename it to {name}.yaml.")
        if error.missing_cfg_file == "hydra/sweeper/optuna":
            return HarnessError(
                "this search needs Hydra's plugin for Optuna, which is not installed.",
                "Install it with: pip install hydra-optuna-sweeper",
            )
        if group in GROUPS:
            return unknown(group.removesuffix("s"), name, find_choices(group))
    if key := find_unknown_key(error):
        level: Any = asdict(Options()) | {"classifiers": {}, "experiment": {}}
        prefix = ""
        for part in key.split("."):
            if not isinstance(level, dict):
                break
            if part not in level:
                return unknown_key(f"{prefix}{part}", [f"{prefix}{known}" for known in level])
            level, prefix = level[part], f"{prefix}{part}."
    if override := find_unswept_override(error):
        return HarnessError(
            f'"{override}" holds several values.',
            "Add -m to sweep them, or write a list as '[a,b]'.",
        )
    return HarnessError(shorten_error(error), "See harness --help for the groups and keys.")
