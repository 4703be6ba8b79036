"""Options as plain values, which JSON and YAML can hold and which reveal no credentials."""

import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from harness.credentials import without_credentials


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
