"""Conventions of the source that no linter checks."""

import ast
import re
from collections import defaultdict
from pathlib import Path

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
