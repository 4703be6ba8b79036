"""A config as plain values that are safe to keep."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import yaml

from harness.credentials import without_credentials

_INTERPOLATION = re.compile(r"(\\*)\$\{")


def plain(value: Any) -> Any:
    """Turn options into what JSON and YAML hold. A function becomes its import path."""
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, int | str) else str(key): plain(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, str | os.PathLike):
        return without_credentials(str(value)) if "://" in str(value) else str(value)
    if isinstance(value, int | float | None):
        return value
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))


def as_yaml(config: dict[str, Any]) -> str:
    """Write the config so that Hydra reads the same values back, whatever text they hold."""

    class Dumper(yaml.SafeDumper):
        pass

    def text(dumper: Dumper, value: str) -> yaml.ScalarNode:
        escaped = _INTERPOLATION.sub(lambda found: found[1] * 2 + "\\${", value)
        # OmegaConf reads 1e3 as a number, which PyYAML does not know to quote.
        style = "'" if re.match(r"[-+.\d]", value) else None
        return dumper.represent_scalar("tag:yaml.org,2002:str", escaped, style)

    Dumper.add_representer(str, text)
    content = {"defaults": ["schema", "_self_"], **config}
    if "sweep" in config:
        hydra = {"mode": "MULTIRUN", "sweeper": {"params": config["sweep"]}}
        content = {"defaults": ["base", "_self_"], "hydra": hydra}
    return yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True)
