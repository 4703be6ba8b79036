"""Conventions of the source that no linter checks."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import pytest

import harness

PACKAGE = Path(harness.__file__).parent
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def test_no_class_or_type_name_has_two_meanings():
    homes = defaultdict(list)
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path))
        for node in tree.body:
            target = (
                node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None)
            )
            if re.fullmatch(r"[A-Z][a-z]\w*", name := getattr(target, "id", "")):
                homes[name].append(str(path))
    assert len(homes) > 50
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_a_function_that_another_package_imports_has_a_docstring():
    imported = {
        (node.module.split(".")[1], alias.name)
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("harness.")
        if node.module.split(".")[1] != Path(path.parts[0]).stem
        for alias in node.names
    }
    functions = [
        (f"{path}: {node.name}", ast.get_docstring(node))
        for path, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and (Path(path.parts[0]).stem, node.name) in imported
    ]
    assert len(functions) > 50
    assert [name for name, docstring in functions if not docstring] == []


PRIVATE_USE_ALLOWED = {
    "cli/hydra_internals.py",
    "data/formats/arrow_internals.py",
    "fitting/boosters/lightgbm.py",
    "fitting/executors/loky_internals.py",
    "fitting/sklearn_internals.py",
    "tracking/internals.py",
}
"""The one module for each library that may use its private or undocumented parts."""

PUBLIC_DESPITE_UNDERSCORE = {"_asdict", "_fields", "_replace", "_exit", "_getframe"}
"""Names that the standard library documents."""

UNDOCUMENTED_MODULES = re.compile(
    r"hydra\.core\.(?!(config_search_path|config_store|hydra_config|plugins)\b)"
    r"|omegaconf\.(base|basecontainer|grammar|nodes)|pandas\.(core|compat)\b|pyarrow\.lib\b"
    r"|distributed\.(comm|core|protocol|utils)|joblib\.externals|sklearn\.(externals|utils\.fixes)"
    r"|mlflow\.(store|utils|protos)\b"
)


def is_private(name):
    return re.fullmatch(r"_(?!_)\w+", name) and name not in PUBLIC_DESPITE_UNDERSCORE


def find_private_use(tree):
    """Yield the private and undocumented names that a module imports or reads from others."""
    defined = {getattr(node, "name", None) for node in ast.walk(tree)}
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom():
                package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for path in (package + alias.name for alias in node.names):
                    if UNDOCUMENTED_MODULES.match(path) or any(map(is_private, path.split("."))):
                        yield path
            case ast.Attribute(value=owner, attr=name) if is_private(name):
                if ast.unparse(owner) not in ("self", "cls") and name not in defined:
                    yield name
            case ast.Call(
                func=ast.Name("getattr" | "hasattr" | "setattr"),
                args=[_, ast.Constant(str(name)), *_],
            ) if is_private(name):
                yield name


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("from sklearn.utils import _safe_indexing, get_tags", ["sklearn.utils._safe_indexing"]),
        ("import hydra._internal.utils", ["hydra._internal.utils"]),
        ("from hydra.core import singleton, plugins", ["hydra.core.singleton"]),
        ("frame._mgr, self._own, row._asdict(), frame.__class__", ["_mgr"]),
        ("getattr(model, '_state', None)", ["_state"]),
    ],
)
def test_private_use_is_noticed(code, found):
    assert list(find_private_use(ast.parse(code))) == found


def test_private_parts_of_libraries_are_used_only_in_their_own_modules():
    assert PRIVATE_USE_ALLOWED.issubset(path.as_posix() for path in TREES)
    used = {
        path.as_posix(): names
        for path, tree in TREES.items()
        if (names := list(find_private_use(tree))) and path.as_posix() not in PRIVATE_USE_ALLOWED
    }
    assert used == {}
