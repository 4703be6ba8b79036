"""Saving final models as MLflow pyfunc models, and opening them. loader.py describes the folder."""

import hashlib
import logging
import pickle
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib import import_module, invalidate_caches, metadata
from pathlib import Path
from typing import Any

import cloudpickle
import yaml

from harness.errors import HarnessError, one_line
from harness.fitting.code_sources import CodeSources
from harness.fitting.final_model import FinalModel
from harness.tracking import environment, internals, loader
from harness.tracking.names import model_folder
from harness.tracking.payload import MLMODEL
from harness.version import VERSION

FORMAT = 2
"""A model whose metadata has no format has format 1, and prefers an installed harness."""

_NEEDED = ("mlflow", "cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def save_models(models: Mapping[str, FinalModel], folder: Path) -> None:
    """Save each model in the subfolder that `model_folder` names. The folder may be moved."""
    environment.set_defaults()
    with _silenced():
        from mlflow.models import Model

        from harness.tracking.signature import make_signature

        for name, model in models.items():
            # A model that release 1.0 pickled has no example.
            signature = None if model.input_example is None else make_signature(model)
            with tempfile.TemporaryDirectory() as scratch:
                code = Path(scratch, "code")
                package = _write_code(model.sources, code)
                internals.save_pyfunc_model(
                    folder / model_folder(name),
                    loader_module=package,
                    data_path=str(_write_pickle(name, model, Path(scratch, "model.pkl"))),
                    code_paths=[str(path) for path in sorted(code.iterdir())],
                    mlflow_model=Model(signature=signature),
                    input_example=model.input_example,
                    pip_requirements=_list_requirements(model.sources),
                    metadata={
                        "best_params": dict(model.best_params or {}),
                        "classifier": name,
                        "classes": list(model.classes),
                        "fitted_on": model.fitted_on,
                        "format": FORMAT,
                        "harness_version": VERSION,
                    },
                )


@contextmanager
def open_model(folder: Path) -> Iterator[tuple[str, FinalModel, Any]]:
    """Yield a saved model's classifier, its FinalModel, and what to call `predict` on.

    This runs the code in the folder, as MLflow would, but without the seconds of importing MLflow.
    """
    with ExitStack() as stack:
        try:
            description = yaml.safe_load((folder / MLMODEL).read_bytes())
            flavor, about = description["flavors"]["python_function"], description["metadata"]
            name, saved_format = str(about["classifier"]), about.get("format", 1)
            if saved_format > FORMAT:
                raise HarnessError(f"a newer harness saved {folder}.", "Upgrade harness.")
            code, data = folder / flavor["code"], folder / flavor["data"]
            stack.enter_context(_first_on_path(code, hide_namesakes=saved_format == 1))
            if saved_format == 1:
                predictor = model = pickle.loads((data / "model.pkl").read_bytes())
            else:
                predictor = import_module(flavor["loader_module"]).LoadedModel(data.read_bytes())
                model = predictor.final_model
        except HarnessError:
            raise
        except Exception as error:
            raise HarnessError(
                f"the model in {folder} cannot be loaded: {one_line(error)}",
                "Install the libraries in its requirements.txt, or run the study again.",
            ) from error
        yield name, model, predictor


@contextmanager
def _first_on_path(code: Path, *, hide_namesakes: bool) -> Iterator[None]:
    """Make a model's modules importable. Those of format 1 go by the user's own names for them."""
    names = {path.name.partition(".")[0] for path in code.iterdir()} if hide_namesakes else set()

    def unload() -> dict[str, Any]:
        found = [name for name in sys.modules if name.partition(".")[0] in names]
        return {name: sys.modules.pop(name) for name in found}

    hidden, place = unload(), str(code.resolve())
    sys.path.insert(0, place)
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(place)
        unload()
        sys.modules.update(hidden)


def _write_pickle(name: str, model: FinalModel, file: Path) -> Path:
    try:
        # Prediction needs no paths, and those that Python 3.13 pickles do not load under 3.11.
        sources = replace(model.sources, files={})
        pickled = cloudpickle.dumps(replace(model, sources=sources, input_example=None))
    except Exception as error:
        raise HarnessError(
            f"the final model of {name} cannot be saved: {one_line(error)}",
            "Make the estimator picklable, or set final_model=none",
        ) from error
    file.write_bytes(pickled)
    return file


def _write_code(sources: CodeSources, folder: Path) -> str:
    """Write the source that a model carries, and return the name of its loader's package."""
    root = Path(__file__).parents[1]
    ours = {
        f"harness/{file.relative_to(root).as_posix()}": file.read_bytes()
        for file in root.rglob("*.py")
    }
    users = sources.read_files()
    digest = hashlib.sha256(repr(sorted((ours | users).items())).encode()).hexdigest()
    package = f"harness_model_{digest[:16]}"
    files = users | {f"{package}/__init__.py": Path(loader.__file__).read_bytes()}
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    # In an archive, the source is one upload to MLflow instead of over a hundred.
    with zipfile.ZipFile(folder / package / loader.ARCHIVE, "w") as archive:
        for path, content in sorted(ours.items()):
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return package


def _list_requirements(sources: CodeSources) -> list[str]:
    """Pin the libraries. harness is not among them: that name on PyPI is another project's."""
    modules = set(sources.versions) - {"sklearn", *_NEEDED}
    providers = metadata.packages_distributions() if modules else {}
    names = [*_NEEDED, *(name for module in sorted(modules) for name in providers.get(module, []))]
    pins = []
    for name in dict.fromkeys(names):
        with suppress(metadata.PackageNotFoundError):
            # No index serves a local version such as 2.5.0+cpu.
            pins.append(f"{name}=={metadata.version(name).partition('+')[0]}")
    return pins


@contextmanager
def _silenced() -> Iterator[None]:
    """MLflow gives advice, such as on pip, that the user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
