"""Any name, in the few characters that MLflow's keys and all file systems take."""

import hashlib
import re

_LONGEST = 60
_DEVICES = re.compile(r"(?i)con|prn|aux|nul|com\d|lpt\d")


def key(name: str) -> str:
    """Return a part of an MLflow key. A name that had to change ends in its hash, to stay distinct.

    >>> key("roc_auc"), key(">50K"), key("<=50K")
    ('roc_auc', '50K-5c6a9c22', '50K-5c6a9c22')
    """
    safe = re.sub(r"[^\w-]+", "_", name)
    return name if name and safe[:_LONGEST] == name else _marked(safe, name)


def model_folder(name: str) -> str:
    """Name a final model's folder, distinct even where the file system ignores case."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower())
    kept = name and safe[:_LONGEST] == name and not _DEVICES.fullmatch(name)
    return name if kept else _marked(safe, name)


def _marked(safe: str, name: str) -> str:
    mark = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{safe[:_LONGEST].strip('_-')}-{mark}".lstrip("-")
