"""Which classifier is better on your data, and how sure can you be?

The names in `__all__` are the public API. They load on first use, so that the command line
answers `--help` without importing scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import HarnessError
from harness.legacy_modules import install_legacy_modules
from harness.version import VERSION

if TYPE_CHECKING:
    from harness import inference, metrics
    from harness.api import compare, evaluate, predict, save, score
    from harness.fitting.naive_bayes import NaiveBayes
    from harness.results import Results, load

__version__ = VERSION
__all__ = [
    "HarnessError",
    "NaiveBayes",
    "Results",
    "compare",
    "evaluate",
    "inference",
    "load",
    "metrics",
    "predict",
    "save",
    "score",
]

install_legacy_modules()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    if name in ("inference", "metrics"):
        return import_module(f"harness.{name}")
    homes = {"NaiveBayes": "fitting.naive_bayes", "Results": "results", "load": "results"}
    return getattr(import_module(f"harness.{homes.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
