"""What `mlflow.pyfunc.load_model` calls. A copy of this file is saved with each final model.

harness may not be installed where the model is loaded, so the model brings a copy.
"""

import pickle
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MODEL = "model.pkl"
PACKAGE = "harness.zip"
VERSION = "version.txt"


def _load_pyfunc(data: str) -> Any:
    if find_spec("harness") is None:
        sys.path.append(str(Path(data, PACKAGE).resolve()))
    from harness import __version__

    if (saved := Path(data, VERSION).read_text(encoding="utf-8")) != __version__:
        warnings.warn(f"harness {__version__} loads a model saved by {saved}.", stacklevel=2)
    with Path(data, MODEL).open("rb") as file:
        return pickle.load(file)
