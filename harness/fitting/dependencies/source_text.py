"""What can be read from a module's source without running it."""

import ast
import dis
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import resolve_name
from types import CodeType
from typing import Any, Self

from harness.fitting.dependencies.digests import digest_code

_IMPORTING_FUNCTIONS = ("import_module", "__import__", "find_spec")


@dataclass(frozen=True)
class SourceFacts:
    """A first guess at what a module needs. What a fit really reads is recorded as it runs.

    Attributes:
        imports: All that it may import, in functions too. Not every name is a module.
        has_computed_import: Whether it imports a module whose name is not written out.
        texts: Its string literals, any of which may name a file.
    """

    imports: frozenset[str] = frozenset()
    has_computed_import: bool = False
    texts: frozenset[str] = frozenset()

    @classmethod
    @lru_cache(maxsize=256)
    def of(cls, source: bytes, package: str) -> Self:
        """Read the source of a module of `package`, which is empty for a top-level module."""
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError):
            return cls()  # It is a compiled extension, or else importing it will fail.
        calls = [
            node
            for node in nodes
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTING_FUNCTIONS)
        ]
        called = [_read_text(call.args[0]) if call.args else None for call in calls]
        names = [*filter(None, called), *(name for node in nodes for name in _list_names(node))]
        imports = set()
        for name in names:
            with suppress(ImportError):
                imports.add(resolve_name(name, package))
        return cls(
            frozenset(imports), None in called, frozenset(filter(None, map(_read_text, nodes)))
        )


def _read_text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _list_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = "." * node.level + (node.module or "")
        yield base
        yield from (
            f"{base}.{alias.name}" if node.module else base + alias.name for alias in node.names
        )


def is_compiled_from(functions: Iterable[CodeType], source: bytes) -> bool:
    """Whether each of these functions is one that the source defines."""
    defined = _compile_functions(source)
    others = [code for code in functions if digest_code(code) not in defined]
    names = {code.co_name for code in others}
    candidates = [_list_steps(code) for code in defined.values() if code.co_name in names]
    return all(_list_steps(code) in candidates for code in others)


@lru_cache(maxsize=256)
def _compile_functions(source: bytes) -> dict[str, CodeType]:
    """Return each function that this source defines, by its digest."""
    try:
        codes = [compile(source, "", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return {}
    for code in codes:  # The list grows as nested functions are met.
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return {digest_code(code): code for code in codes}


def _list_steps(code: CodeType) -> list[Any]:
    """Describe a function in a way that does not depend on the module around it.

    IPython's autoreload compiles an edited function alone, which gives other bytecode for calls.
    """
    steps = []
    for step in dis.get_instructions(code):
        value = None if step.opcode in dis.hasjrel else step.argval
        value = _list_steps(value) if isinstance(value, CodeType) else repr(value)
        if step.opname not in ("PUSH_NULL", "NOP", "EXTENDED_ARG", "COPY_FREE_VARS"):
            steps.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), value))
    return steps


def list_literals(source: bytes) -> dict[tuple[str, ...], Any]:
    """Return the literals that are assigned at the top of a module or of one of its classes."""
    literals = {}
    with suppress(SyntaxError, ValueError):
        bodies: list[tuple[tuple[str, ...], list[ast.stmt]]] = [((), ast.parse(source).body)]
        for parent, body in bodies:  # The list grows as classes are met.
            for node in body:
                if isinstance(node, ast.ClassDef):
                    bodies.append(((*parent, node.name), node.body))
                elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    with suppress(ValueError, TypeError):
                        literals[(*parent, ast.unparse(target))] = ast.literal_eval(node.value)
    return literals


def is_literal(value: Any) -> bool:
    """Whether the `repr` of a value is source code for it."""
    if type(value) in (list, tuple, set):
        return all(map(is_literal, value))
    if type(value) is dict:
        return all(map(is_literal, value.items()))
    if type(value) is float:
        return math.isfinite(value)
    return type(value) in (str, bytes, int, bool, type(None))
