"""The built-in config files, which the command line and Python share."""

from pathlib import Path
from typing import Any

import yaml

from harness.errors import unknown


def find_built_in(name: str) -> Path:
    """Return the built-in folder called `name`, which is conf or experiments."""
    # A wheel has the built-in folders inside the package, and a checkout has them beside it.
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def list_presets() -> dict[str, Path]:
    """Return the file of each built-in classifier. `custom` is only a blank to fill in."""
    files = sorted((find_built_in("conf") / "classifiers").glob("*.yaml"))
    return {file.stem: file for file in files if file.stem != "custom"}


def read_preset(name: str) -> dict[str, Any]:
    """Return the keys of a built-in classifier."""
    if name not in (files := list_presets()):
        raise unknown("preset", name, files)
    return dict(yaml.safe_load(files[name].read_text(encoding="utf-8"))[name])
