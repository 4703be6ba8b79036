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
SAVED_BY = "version.txt"


def _load_pyfunc(data: str) -> Any:
    found = find_spec("harness")
    if found is None or found.origin is None:  # A mere folder of that name has no origin.
        sys.path.append(str(Path(data, PACKAGE).resolve()))
    from harness.version import VERSION

    if (saved := Path(data, SAVED_BY).read_text(encoding="utf-8")) != VERSION:
        warnings.warn(f"harness {VERSION} loads a model saved by {saved}.", stacklevel=2)
    with Path(data, MODEL).open("rb") as file:
        return pickle.load(file)
