"""Where configs are: the working folder's come before the built-in ones."""

from itertools import takewhile
from pathlib import Path

GROUPS = ("dataset", "classifiers", "protocol", "executor", "experiment")


def folders(name: str) -> list[Path]:
    """Return the `conf` or `experiments` folders: within a wheel, but beside a checkout's code."""
    package = Path(__file__).resolve().parents[1]
    built_in = package / name if (package / name).is_dir() else package.parent / name
    return [folder for folder in dict.fromkeys([Path.cwd() / name, built_in]) if folder.is_dir()]


def choices(group: str) -> dict[str, Path]:
    if group == "experiment":
        files = [path for folder in folders("experiments") for path in folder.glob("*.y*ml")]
    else:
        files = [path for folder in folders("conf") for path in (folder / group).glob("*.yaml")]
    return dict(sorted({path.stem: path for path in reversed(files)}.items()))


def summary(path: Path) -> str:
    """Return the comment that opens a file."""
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    comments = takewhile(lambda line: line.startswith("#"), lines)
    return " ".join(line.lstrip("# ") for line in comments if "@package" not in line)
