"""Makes the module paths that the final models of harness 1.0 name importable.

Those models are pickles of private classes, and their loader prefers the installed harness to
the copy that they carry. Later models always run their own copy, so this table will not grow.
It must follow any class or field in it that is renamed: tests/promises loads real old models.
"""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Moved:
    """Where a class or function is now, and the new names of its renamed fields."""

    path: str
    fields: Mapping[str, str] = field(default_factory=dict)


_MOVED = {
    "harness.data.column": {
        "Column": Moved(
            "harness.data.column_types.parser:ColumnParser",
            {
                "gaps": "missing_markers",
                "lenient": "coerce_errors",
                "style": "number_style",
                "order": "date_order",
                "levels": "categories",
                "blank": "na_category",
            },
        )
    },
    "harness.data.numbers": {
        "NumberStyle": Moved(
            "harness.data.column_types.numbers:NumberStyle", {"grouped": "thousands_points"}
        )
    },
    "harness.data.reader": {
        "Reader": Moved(
            "harness.data.features:FeatureReader",
            {"names": "feature_names", "columns": "parsers", "layouts": "column_orders"},
        )
    },
    "harness.fitting.decisions": {
        "Rule": Moved("harness.decisions:DecisionPolicy", {"threshold": "setting"})
    },
    "harness.fitting.final": {
        "FinalModel": Moved(
            "harness.fitting.final_model:FinalModel",
            {"transformer": "preprocessor", "rule": "policy", "cut": "threshold"},
        )
    },
    "harness.fitting.model": {"Model": Moved("harness.fitting.fitted_model:FittedModel")},
    "harness.fitting.preprocessing": {
        "Codes": Moved(
            "harness.fitting.preprocessor:CategoryEncoder",
            {"gap": "encoded_missing_value", "levels_": "categories_"},
        ),
        "as_documents": Moved("harness.fitting.preprocessor:as_documents"),
        "as_numbers": Moved("harness.fitting.preprocessor:as_numbers"),
    },
    "harness.fitting.sources": {"Sources": Moved("harness.fitting.code_sources:CodeSources")},
}


def install_legacy_modules() -> None:
    """Let Python find the old modules. Nothing is imported until a pickle asks for one."""
    sys.meta_path.append(LegacyModuleFinder())


class LegacyModuleFinder(MetaPathFinder, Loader):
    """Builds each old module from the table."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        for name, moved in _MOVED[module.__name__].items():
            current = resolve_name(moved.path)
            is_class = isinstance(current, type)
            setattr(module, name, _stand_in(name, current, moved.fields) if is_class else current)


def _stand_in(name: str, current: Any, renamed: Mapping[str, str]) -> type:
    """Return a class whose instances become instances of `current` as they are unpickled."""

    def set_state(self: Any, state: dict[str, Any]) -> None:
        state = {renamed.get(key, key): value for key, value in state.items()}
        self.__class__ = current
        if is_dataclass(current):
            # The constructor refuses an unknown field, which would otherwise be lost in silence.
            type(self).__init__(self, **state)
        else:
            self.__setstate__(state)

    return type(name, (), {"__setstate__": set_state})
