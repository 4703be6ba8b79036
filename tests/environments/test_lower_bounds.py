"""The environment of `make test-lowest` really has the versions that pyproject.toml declares."""

import os
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]


def list_lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    bounds = {}
    for required in map(Requirement, [*project["dependencies"], *extras]):
        if required.marker is None or required.marker.evaluate():
            (bounds[required.name],) = (x.version for x in required.specifier if x.operator == ">=")
    return bounds


@pytest.mark.skipif("OTHER_PYTHON" not in os.environ, reason="make test-lowest runs this")
def test_every_library_is_at_its_lower_bound():
    """One library's needs can hold another above its bound, which would then go untested."""
    bounds = {name: Version(bound) for name, bound in list_lower_bounds().items()}
    assert {name: Version(version(name)) for name in bounds} == bounds


def test_the_manual_gives_the_lower_bounds():
    page, bounds = (ROOT / "docs/limits.md").read_text().lower(), list_lower_bounds()
    for name in ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "matplotlib", "mlflow"):
        assert f"| {name} | {bounds[name]} |" in page
