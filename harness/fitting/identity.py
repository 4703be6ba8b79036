"""Keys for the store: a digest of everything that could change a fit's predictions."""

import hashlib
import io
import os
import pickle
import platform
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from types import FunctionType
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import clone

from harness.data.dataset import Dataset
from harness.fitting.plan import Plan
from harness.fitting.sources import Sources, installed_code, trace
from harness.fitting.task import Task

_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn")
_MOST_FILES = 10_000
_OUR_PARTS = ("fitting", "metrics", "protocols")


@dataclass(frozen=True)
class Identity:
    """A plan's digest, or None where it cannot be told from another: then it is not stored."""

    digest: str | None
    sources: Sources

    @classmethod
    def of(cls, plan: Plan, dataset: Dataset) -> Self:
        stream = io.BytesIO()
        pickler = _Pickler(stream)
        search = plan.search and plan.search.identity
        try:
            pickler.dump((clone(plan.estimator), plan.preprocess, plan.multiclass, search))
            picklable = True
        except (
            pickle.PicklingError,
            AttributeError,
            TypeError,
            ValueError,
            RecursionError,
            OSError,
        ):
            picklable = False
        sources = trace([*pickler.modules, *_LIBRARIES])
        if not picklable or not sources.complete:
            return cls(None, sources)
        code = {name: _digest(path.read_bytes()) for name, path in sources.files.items()}
        # A package of the user's own is reinstalled with new code far more often than a new number.
        code |= {
            name: _digest(*installed_code(name))
            for name in sources.versions
            if name not in _LIBRARIES
        }
        raw = joblib.hash(dataset.raw) if plan.preprocess is None else None
        parts = (stream.getvalue(), pickler.named_files, code, sources.versions, _our_code(), raw)
        return cls(_digest(*parts), sources)

    def edited_since(self, moment: float) -> bool:
        """Whether a worker that began at `moment` may be running other code than is on disk."""
        files = self.sources.files.values()
        return any(not path.exists() or path.stat().st_mtime >= moment for path in files)


def data_key(dataset: Dataset) -> str:
    problem = dataset.problem
    time = np.asarray(dataset.time if dataset.time is not None else [], dtype=float)
    return _digest(
        dataset.fingerprint, dataset.labels.tolist(), problem.y_true, problem.units, time
    )


def task_key(task: Task, plan: str, data: str) -> str:
    split, wanted = task.split, (task.also, task.inner, task.in_time)
    return _digest(plan, data, split.test, split.train, task.seed, wanted)


class _Pickler(pickle.Pickler):
    """Pickles an object, noting the modules of its code and the files that its arguments name."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=4)
        self.fast = True  # Without a memo, the bytes do not depend on which objects are shared.
        self.modules: set[str] = set()
        self.named_files: list[tuple[str, int, int]] = []

    def persistent_id(self, obj: Any) -> None:
        owner = obj if isinstance(obj, type | FunctionType) else type(obj)
        self.modules.update(base.__module__ for base in getattr(owner, "__mro__", [owner]))
        # A decorated function is pickled by its name, whatever its type has become.
        if callable(obj) and isinstance(module := getattr(obj, "__module__", None), str):
            self.modules.add(module)
        if isinstance(obj, str | Path) and os.path.exists(obj):  # noqa: PTH110 (it never raises)
            files = list(islice(Path(obj).rglob("*"), _MOST_FILES)) or [Path(obj)]
            if len(files) == _MOST_FILES:
                raise ValueError("a folder that an argument names is too large to keep track of")
            stats = ((str(path), path.stat()) for path in sorted(files) if path.is_file())
            self.named_files += [(path, stat.st_size, stat.st_mtime_ns) for path, stat in stats]


@cache
def _our_code() -> str:
    root = Path(__file__).parents[1]
    files = sorted(path for part in _OUR_PARTS for path in (root / part).glob("*.py"))
    return _digest(platform.python_version(), *(path.read_bytes() for path in files))


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.astype("<f8").tobytes()
        content = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(content).to_bytes(8) + content)
    return digest.hexdigest()
