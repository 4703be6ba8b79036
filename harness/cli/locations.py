"""Where configs are: the working folder's come before the built-in ones."""

from itertools import takewhile
from pathlib import Path

from harness.options.presets import find_built_in

GROUPS = ("dataset", "classifiers", "protocol", "executor", "experiment")


def find_folders(name: str) -> list[Path]:
    """Return the user's and the built-in folder called `name`, which is conf or experiments."""
    folders = dict.fromkeys([Path.cwd() / name, find_built_in(name)])
    return [folder for folder in folders if folder.is_dir()]


def find_choices(group: str) -> dict[str, Path]:
    """Return the file of each choice in a config group, by name."""
    if group == "experiment":
        files = [path for folder in find_folders("experiments") for path in folder.glob("*.y*ml")]
    else:
        files = [
            path for folder in find_folders("conf") for path in (folder / group).glob("*.yaml")
        ]
    return dict(sorted({path.stem: path for path in reversed(files)}.items()))


def read_summary(path: Path) -> str:
    """Return the comment that opens a file."""
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    comments = takewhile(lambda line: line.startswith("#"), lines)
    return " ".join(line.lstrip("# ") for line in comments if "@package" not in line)
