"""Any name, in the few characters that MLflow's keys and all file systems take."""

import hashlib
import re

_LONGEST_PART = 60
_LONGEST_KEY = 200
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def key(*parts: str, between: str = ".") -> str:
    """Join names into an MLflow key. One that had to change ends in its hash, to stay distinct.

    >>> key("roc_auc", "low"), key(">50K"), key("<=50K")
    ('roc_auc.low', '50K-eb19ab6b', '50K-323c5780')
    """
    joined = between.join(_safe(part, re.sub(r"[^\w -]+", "_", part)) for part in parts)
    return joined if len(joined) <= _LONGEST_KEY else _marked(joined, joined[:_LONGEST_KEY])


def model_folder(name: str) -> str:
    """Name a final model's folder, distinct even where the file system ignores case."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower())
    return _marked(name, safe) if _DEVICES.fullmatch(name) else _safe(name, safe)


def _safe(name: str, changed: str) -> str:
    changed = changed[:_LONGEST_PART]
    return name if name and changed == name else _marked(name, changed)


def _marked(name: str, changed: str) -> str:
    mark = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{changed.strip('_- ')}-{mark}".lstrip("-")
