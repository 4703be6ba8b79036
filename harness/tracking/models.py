"""Final models as MLflow pyfunc models that load anywhere."""

import logging
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

import cloudpickle

from harness.errors import HarnessError, one_line
from harness.fitting.final import FinalModel
from harness.fitting.sources import Sources
from harness.tracking import environment, loader
from harness.tracking.names import model_folder
from harness.version import VERSION

_LOADER = "harness_model_loader"
_NEEDED = ("mlflow", "cloudpickle", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy")


def save_models(models: Mapping[str, FinalModel], folder: Path) -> None:
    """Save each model in the subfolder that `model_folder` names. The folder may be moved.

    No signature is saved: MLflow would enforce its types, and the model reads raw columns.
    """
    environment.set_defaults()
    with _quiet():
        import mlflow.pyfunc

        for name, model in models.items():
            with tempfile.TemporaryDirectory() as scratch:
                mlflow.pyfunc.save_model(
                    str(folder / model_folder(name)),
                    loader_module=_LOADER,
                    data_path=str(_data(name, model, Path(scratch, "harness"))),
                    code_paths=_code(model.sources, Path(scratch, "code")),
                    pip_requirements=_requirements(model.sources),
                    metadata={"classifier": name, "classes": list(model.classes)},
                )


def _data(name: str, model: FinalModel, folder: Path) -> Path:
    """harness itself goes along, since the package of that name on PyPI is another project."""
    folder.mkdir()
    try:
        pickled = cloudpickle.dumps(model)
    except Exception as error:
        raise HarnessError(
            f"the final model of {name} cannot be saved: {one_line(error)}",
            "Make the estimator picklable, or set final_model=none",
        ) from error
    (folder / loader.MODEL).write_bytes(pickled)
    (folder / loader.SAVED_BY).write_text(VERSION, encoding="utf-8")
    package = Path(__file__).parents[1]
    with zipfile.ZipFile(
        folder / loader.PACKAGE, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
    ) as archive:
        for file in sorted(package.rglob("*.py")):
            archive.write(file, file.relative_to(package.parent))
    return folder


def _code(sources: Sources, folder: Path) -> list[str]:
    """Lay the user's own modules out as they are imported, beside the loader."""
    for module, file in {**sources.files, _LOADER: Path(loader.__file__)}.items():
        *packages, last = module.split(".")
        if file.stem == "__init__":
            copy = folder.joinpath(*packages, last, file.name)
        else:
            copy = folder.joinpath(*packages, last + "".join(file.suffixes))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return [str(path) for path in sorted(folder.iterdir())]


def _requirements(sources: Sources) -> list[str]:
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
def _quiet() -> Iterator[None]:
    """MLflow advises on signatures and pip, neither of which the user can act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
