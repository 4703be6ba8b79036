"""What `mlflow.pyfunc.load_model` calls. A copy of this file is saved with each final model.

A model runs the source that it carries, whatever is installed: harness as it was when the model was
saved, and the user's own modules. The model's folder holds

    code/harness_model_DIGEST/__init__.py    this file
    code/harness_model_DIGEST/harness.zip    the source of harness
    code/...                                 the user's modules
    data/model.pkl                           the FinalModel

DIGEST covers all of that source. Each carried module is imported as a submodule of this package,
such as `harness_model_DIGEST.harness.errors`, so it meets neither an installed module of the same
name nor another model's. The names in the carried import statements and in the pickle are
redirected to match. This file must not import harness.
"""

import atexit
import builtins
import importlib
import io
import pickle
import shutil
import sys
import tempfile
import zipfile
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, spec_from_file_location
from pathlib import Path, PurePosixPath
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib

ARCHIVE = "harness.zip"


class LoadedModel:
    """A final model, as MLflow holds it."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self.final_model = _RedirectingUnpickler(io.BytesIO(pickled)).load()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model with its source files, which another process could not import."""

        def restore(package: str, files: dict[str, bytes], pickled: bytes) -> Any:
            if package not in sys.modules:
                folder = Path(tempfile.mkdtemp())
                atexit.register(shutil.rmtree, folder, ignore_errors=True)
                for name, content in files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_bytes(content)
                spec: Any = spec_from_file_location(package, folder / package / "__init__.py")
                sys.modules[package] = module_from_spec(spec)
                spec.loader.exec_module(sys.modules[package])
            return sys.modules[package].LoadedModel(pickled)

        class Restorer:
            def __reduce__(_) -> tuple[Any, ...]:
                return restore, (__name__, _importer.files, self._pickled)

        # Only cloudpickle can store `restore` by value, and the caller may be using pickle.
        return pickle.loads, (cloudpickle.dumps(Restorer()),)

    def predict(self, raw: Any) -> Any:
        """Predict. Bad input raises the caller's own HarnessError, if the caller has one."""
        try:
            # A worker process that joblib started earlier could not import the carried classes.
            with joblib.parallel_config(prefer="threads"):
                return self.final_model.predict(raw)
        except _importer.import_module("harness").HarnessError as error:
            installed = getattr(sys.modules.get("harness"), "HarnessError", None)
            if isinstance(installed, type) and issubclass(installed, ValueError):
                raise installed(*error.args).with_traceback(error.__traceback__) from None
            raise


def _load_pyfunc(path: str) -> LoadedModel:
    _importer.import_module("harness.tracking.internals").waive_input_schema(__name__)
    return LoadedModel(Path(path).read_bytes())


class _CarriedImporter:
    """A finder and loader, for `sys.meta_path`, of the modules that a model carries."""

    def __init__(self, package: Path) -> None:
        # All source is read now. Models with the same digest share this importer, and the folder
        # of the first may be gone by the time that another needs a module.
        self._folder = package.parent
        with zipfile.ZipFile(package / ARCHIVE) as archive:
            self._sources = {name: archive.read(name) for name in archive.namelist()}
        self.files = {
            file.relative_to(self._folder).as_posix(): file.read_bytes()
            for file in self._folder.rglob("*")
            if file.is_file() and file.suffix != ".pyc"
        }
        for name, content in self.files.items():
            if name.endswith(".py") and not name.startswith(f"{package.name}/"):
                self._sources[name] = content
        paths = [PurePosixPath(name) for name in self._sources]
        self._packages = {str(parent) for path in paths for parent in path.parents[:-1]}
        self._top_names = {path.parts[0].removesuffix(".py") for path in paths}
        # An import statement calls the `__import__` of its own module's builtins.
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self.import_module, __getattr__=lambda name: getattr(importlib, name)
        )

    def redirect(self, name: str) -> str:
        """Return the name under which a module is imported for this model."""
        return f"{__name__}.{name}" if name.partition(".")[0] in self._top_names else name

    def import_module(self, name: str, package: str | None = None) -> Any:
        """Stand in for `importlib.import_module` in the carried code."""
        return importlib.import_module(self.redirect(name), package and self.redirect(package))

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        stem, file = self._locate(name)
        if stem not in self._packages and file not in self._sources:
            return None
        spec = ModuleSpec(name, self, origin=str(self._folder / file))  # type: ignore[arg-type]
        spec.has_location = True
        if stem in self._packages:
            # Python's own finder looks here for the package's compiled extensions.
            spec.submodule_search_locations = [str(self._folder / stem)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.builtins
        stem, _ = self._locate(module.__name__)
        if stem.startswith("harness/") and stem in self._packages:
            self._run_when_needed(module, stem)
        else:
            self._run(module)

    def get_source(self, name: str) -> str:
        """Return a module's source, for tracebacks too. A package may have no `__init__.py`."""
        return decode_source(self._sources.get(self._locate(name)[1], b""))

    def _locate(self, name: str) -> tuple[str, str]:
        """Return a module's path without a suffix, and the path of its source."""
        stem = name.removeprefix(f"{__name__}.").replace(".", "/")
        return stem, f"{stem}/__init__.py" if stem in self._packages else f"{stem}.py"

    def _run(self, module: ModuleType) -> None:
        source = self.get_source(module.__name__)
        exec(compile(source, str(module.__file__), "exec", dont_inherit=True), vars(module))

    def _run_when_needed(self, package: ModuleType, stem: str) -> None:
        """Put off a subpackage's `__init__.py`, which imports much that prediction never uses."""

        def get_attribute(name: str) -> Any:
            is_submodule = (
                f"{stem}/{name}" in self._packages or f"{stem}/{name}.py" in self._sources
            )
            if is_submodule or (name.startswith("__") and name != "__all__"):
                raise AttributeError(name)
            del vars(package)["__getattr__"]
            self._run(package)
            return getattr(package, name)

        vars(package)["__getattr__"] = get_attribute

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        # An import statement never passes an empty list, but C extensions do. They then look for
        # the module in sys.modules under its original name, so it must not be redirected.
        if level > 0 or fromlist == []:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(self.redirect(name), globals, locals, fromlist)
        if not fromlist:  # `import a.b` binds the name `a`.
            module = sys.modules[self.redirect(name.partition(".")[0])]
        return self._importlib if module is importlib else module


class _RedirectingUnpickler(pickle.Unpickler):
    """Finds the pickle's classes and functions in the carried modules."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(_importer.redirect(module), name)
        if not module.startswith("cloudpickle"):
            return found

        # cloudpickle stores code from a script or a notebook by value, and rebuilds it with these.
        def make_function(code: Any, namespace: dict[str, Any], *rest: Any) -> Any:
            namespace["__builtins__"] = _importer.builtins
            return FunctionType(code, namespace, *rest)

        def make_class(*arguments: Any) -> Any:
            # Without the tracking id, a class that still lives in this process is not overwritten.
            return found(*arguments[:4], None, *arguments[5:])

        replacements = {
            "subimport": _importer.import_module,
            "_make_function": make_function,
            "_make_skeleton_class": make_class,
        }
        return replacements.get(name, found)


if Path(__file__).name == "__init__.py":  # This is a model's copy of the file.
    _importer = _CarriedImporter(Path(__file__).resolve().parent)
    sys.meta_path.insert(0, _importer)
