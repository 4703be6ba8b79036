"""Names for experiments, for keys that MLflow accepts, and for folders on any file system."""

import hashlib
import os
import re

from harness.options import Options, TrackingOptions
from harness.options.parsing import require

_LONGEST_PART = 60
_LONGEST_KEY = 200
_NUMBERED = re.compile(r"[a-z_]{1,40}_\d{0,8}\.\d{1,8}(e-?\d{1,2})?")
# Windows reserves these names for devices.
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def name_experiment(study: str) -> str:
    """Return a study's name, unless that is the default and MLflow's own variable gives one."""
    given = os.environ.get("MLFLOW_EXPERIMENT_NAME", "").strip()
    return given if given and study == Options().name else study


def check_names(options: TrackingOptions) -> None:
    """Refuse the names that MLflow would refuse, or could not load a model by, after the study."""
    name, wanted = options.run_name, "a name, or null"
    require(name is None or bool(name.strip()), "tracking.run_name", name, wanted)
    if (name := options.register) is not None:
        is_valid = name == name.strip() and re.fullmatch(r"(?!\.)[^/:@?#%\\\x00-\x1f]{1,200}", name)
        wanted = "a name of up to 200 characters without / : @ ? # % or \\, such as churn-model"
        require(bool(is_valid), "tracking.register", name, wanted)


def make_key(*parts: str, between: str = ".") -> str:
    """Join names into an MLflow key. One that had to change ends in its hash, to stay distinct.

    >>> make_key("roc_auc", "low"), make_key(">50K"), make_key("<=50K")
    ('roc_auc.low', '50K-eb19ab6b', '50K-323c5780')
    """
    joined = between.join(_keep_distinct(part, re.sub(r"[^\w -]+", "_", part)) for part in parts)
    return joined if len(joined) <= _LONGEST_KEY else _append_hash(joined, joined[:_LONGEST_KEY])


def make_family_key(*parts: str, between: str = ".") -> str:
    """Do as `make_key`, but keep the decimal point of a name that ends in a number.

    >>> make_family_key("recall_at_fpr_0.05", "low")
    'recall_at_fpr_0.05.low'
    """
    joined = between.join(part if _NUMBERED.fullmatch(part) else make_key(part) for part in parts)
    return joined if len(joined) <= _LONGEST_KEY else _append_hash(joined, joined[:_LONGEST_KEY])


def make_param_key(name: str) -> str:
    """Do as `make_key` for a dotted name, such as `preprocess.scale`."""
    return make_key(*name.split("."))


def model_folder(name: str) -> str:
    """Name a final model's folder, distinct even where the file system ignores case."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", name.lower())
    return _append_hash(name, safe) if _DEVICES.fullmatch(name) else _keep_distinct(name, safe)


def _keep_distinct(name: str, changed: str) -> str:
    changed = changed[:_LONGEST_PART]
    return name if name and changed == name else _append_hash(name, changed)


def _append_hash(name: str, changed: str) -> str:
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{changed.strip('_- ')}-{digest}".lstrip("-")
