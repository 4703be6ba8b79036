"""The text in a config before it is resolved, and its references to Hydra's own settings."""

import re
from collections.abc import Callable
from typing import Any

from omegaconf import DictConfig, ListConfig, OmegaConf, read_write

from harness.errors import HarnessError

_DOTTED_SETTING = re.compile(r"(?<!\\)\$\{hydra\.")
_SETTING = re.compile(r"(?<!\\)\$\{hydra:([\w.]+)\}")
_ABSENT = object()


def use_hydra_resolver(text: str) -> str:
    """Respell references to Hydra's settings, which Hydra removes from a job's config.

    >>> use_hydra_resolver("seed=${hydra.job.num}")
    'seed=${hydra:job.num}'
    """
    return _DOTTED_SETTING.sub("${hydra:", text)


def check_hydra_settings(text: str, hydra: Any) -> None:
    """Refuse a reference to a setting that has no value, which Hydra would resolve to None."""
    for key in _SETTING.findall(text):
        if OmegaConf.select(hydra, key, default=_ABSENT) is _ABSENT:
            raise HarnessError(
                f'hydra.{key} has no value, but "{text}" refers to it.',
                "Only the jobs of a sweep have a number and an id. Add -m."
                if key in ("job.num", "job.id")
                else "harness --cfg hydra lists Hydra's settings.",
            )


def edit_texts(config: DictConfig, edit: Callable[[str], str]) -> None:
    """Edit in place each text of a config outside `hydra`, and leave interpolations unresolved."""

    def visit(node: DictConfig | ListConfig, unresolved: Any) -> None:
        for key in unresolved if isinstance(unresolved, dict) else range(len(unresolved)):
            value = unresolved[key]
            if node is config and key == "hydra":
                continue
            if isinstance(value, dict | list):
                visit(node[key], value)
            elif isinstance(value, str) and (edited := edit(value)) != value:
                with read_write(node):
                    node[key] = edited

    visit(config, OmegaConf.to_container(config, resolve=False))
