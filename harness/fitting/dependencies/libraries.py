"""Tells installed libraries from the user's own code, and identifies what is installed."""

import os
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Literal

from harness.fitting.dependencies.digests import digest

CORE_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn")

Owner = Literal["python", "harness", "library", "user"]

_HARNESS = Path(__file__).parents[2]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_LIBRARY_FOLDER = re.compile(r"[\\/](site|dist)-packages([\\/]|$)")
_PRESENTATION = ("cli", "reporting", "tracking")
"""The only parts of harness that a key leaves out. No fit runs their code, which a test checks.

All other code counts wherever it lives, so a module that is added or moved cannot be forgotten.
"""


def find_owner(path: str | PurePath) -> Owner:
    """Say whose a file is. The source of an editable install is the user's own."""
    # This is asked about each module and each frame of a stack, for which pathlib is too slow.
    path = os.fspath(path)
    return _find_owner(path if os.path.isabs(path) else os.path.abspath(path))  # noqa: PTH100, PTH117


@lru_cache(maxsize=20_000)
def _find_owner(path: str) -> Owner:
    def is_in(folder: str | Path) -> bool:
        return os.path.normcase(path + os.sep).startswith(os.path.normcase(f"{folder}{os.sep}"))

    if is_in(_HARNESS):
        return "harness"
    if _LIBRARY_FOLDER.search(path):
        return "library"
    if is_in(_STANDARD_LIBRARY):
        return "python"
    # On Windows, the first of these folders is the root of the environment, which may hold more.
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    if any(is_in(folder) for folder in folders if folder != sys.prefix):
        return "library"
    return "library" if _find_distribution(PurePath(path)) else "user"


def _find_distribution(path: PurePath) -> Path | None:
    """Return the metadata of the distribution that installed a file, on any part of `sys.path`."""
    for folder in filter(path.is_relative_to, filter(None, map(str, sys.path))):
        top = path.relative_to(folder).parts[:1]
        if top and top[0] in (installed := _list_installed(folder)):
            return installed[top[0]]
    return None


@cache
def _list_installed(folder: str) -> dict[str, Path]:
    """Return the metadata of whatever installed each entry of a folder."""
    installed: dict[str, Path] = {}
    with suppress(OSError):
        for record in sorted(Path(folder).glob("*.dist-info/RECORD")):
            entries = re.findall(r"(?m)^[^/,\n]+", record.read_text("utf-8", "replace"))
            installed |= dict.fromkeys(entries, record.parent)
    return installed


def locate_module(name: str) -> Path | None:
    """Find a module's file without running it or its packages."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return Path(file).absolute()
    spec = _locate_spec(name)
    return Path(spec.origin).absolute() if spec and spec.has_location and spec.origin else None


def _locate_spec(name: str) -> ModuleSpec | None:
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    package, _, last = name.rpartition(".")
    if not package:
        return find_spec(name) if name.isidentifier() else None
    folders = getattr(sys.modules.get(package), "__path__", None)
    folders = folders or getattr(_locate_spec(package), "submodule_search_locations", None)
    return PathFinder.find_spec(last, list(folders)) if folders else None


def is_importable(name: str) -> bool:
    """Whether a module or a namespace package of this name can be found."""
    return name in sys.modules or _locate_spec(name) is not None


def list_user_folders() -> list[str]:
    """Return the folders on `sys.path` other than those of Python and its libraries."""
    folders = (str(Path(folder).absolute()) for folder in sys.path)
    return [
        folder
        for folder in dict.fromkeys(folders)
        if find_owner(folder) == "user" and Path(folder).is_dir() and not _list_installed(folder)
    ]


def find_version(package: str) -> str:
    """Return the version of an installed package, or an empty text if it declares none."""
    if isinstance(declared := getattr(sys.modules.get(package), "__version__", None), str):
        return declared
    distribution = _open_distribution(package)
    return distribution.version if distribution else ""


def _open_distribution(package: str) -> metadata.Distribution | None:
    path = locate_package(package)
    found = path and _find_distribution(path)
    if found and not found.exists():  # It has been reinstalled since the folder was listed.
        _list_installed.cache_clear()
        found = path and _find_distribution(path)
    return metadata.Distribution.at(found) if found else None


def locate_package(package: str) -> Path | None:
    """Return the folder of a package, or the file of a single module."""
    folders = getattr(_locate_spec(package), "submodule_search_locations", None)
    return Path(next(iter(folders))).absolute() if folders else locate_module(package)


def is_from_an_index(package: str) -> bool:
    """Whether a package came from an index, where a version always stands for the same code."""
    distribution = _open_distribution(package)
    origin = distribution and (distribution.read_text("direct_url.json") or "")
    # conda records the folder in which it built a package, and names itself as the installer.
    return distribution is not None and (
        not origin or "conda" in (distribution.read_text("INSTALLER") or "")
    )


def digest_source(package: str) -> str:
    """Digest the Python source of an installed package, or that of harness which a fit may run."""
    if package == "harness":
        return _digest_own_code()
    path = locate_package(package)
    files = sorted(path.rglob("*.py")) if path and path.is_dir() else filter(None, [path])
    return _digest_files(files)


def digest_installation(package: str) -> str:
    """Digest a package as it is installed, with its data files and the libraries that it requires.

    Users often reinstall a package of their own with new code and the same version number.
    """
    records, waiting = {}, list(filter(None, [_open_distribution(package)]))
    for distribution in waiting:  # The list grows as requirements are met.
        about = distribution.metadata
        if about["Name"] not in records:
            records[about["Name"]] = about["Version"], distribution.read_text("RECORD")
            waiting += _list_required(about.get_all("Requires-Dist") or [])
    return digest(digest_source(package), sorted(records.items()))


def _list_required(requirements: Iterable[str]) -> Iterator[metadata.Distribution]:
    for requirement in requirements:
        if not re.search(r"\bextra\s*==", requirement):
            with suppress(metadata.PackageNotFoundError):
                yield metadata.distribution(re.split(r"[^\w.-]", requirement)[0])


def list_distributions() -> list[str]:
    """Return the name and version of everything that is installed."""
    folders = filter(os.path.isdir, sys.path)
    return sorted(path.name for folder in folders for path in Path(folder).glob("*.dist-info"))


def list_own_code(package: Path = _HARNESS) -> list[Path]:
    """Return the source files of harness that are part of every key."""
    files = package.rglob("*.py")
    return sorted(path for path in files if path.relative_to(package).parts[0] not in _PRESENTATION)


@cache
def _digest_own_code() -> str:
    return _digest_files(list_own_code())


def _digest_files(files: Iterable[Path]) -> str:
    """Line endings do not count, so that a checkout on Windows equals one on Linux."""
    return digest(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
