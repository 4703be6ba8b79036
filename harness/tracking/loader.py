"""What `mlflow.pyfunc.load_model` calls. A copy of this file is saved with each final model.

It imports nothing of harness, which may not be installed where the model is loaded.
"""

import pickle
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MODEL = "model.pkl"
PACKAGE = "harness.zip"


def _load_pyfunc(data: str) -> Any:
    if find_spec("harness") is None:
        sys.path.append(str(Path(data, PACKAGE).resolve()))
    with Path(data, MODEL).open("rb") as file:
        return pickle.load(file)
