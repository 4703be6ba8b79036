"""A script that loads stored models in a fresh process, as a user's service would.

Its arguments are the file that lists the models with their inputs, and the file for the outcomes.
"""

import pickle
import sys
import traceback
import warnings
from importlib.util import find_spec
from pathlib import Path

import mlflow.pyfunc


def predict(case):
    if case["path"].is_dir():
        method = mlflow.pyfunc.load_model(str(case["path"])).predict
    else:
        method = getattr(pickle.loads(case["path"].read_bytes()), case["method"])
    return [method(X) for X in case["inputs"]]


def outcome_of(case):
    """Catch errors, so that a model that fails does not hide how the others fare."""
    outcome = {"predictions": None, "error": None}
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            outcome["predictions"] = predict(case)
        except Exception:
            outcome["error"] = traceback.format_exc()
    outcome["warnings"] = [str(warning.message) for warning in caught]
    outcome["harness"] = getattr(sys.modules.get("harness"), "__file__", None)
    return outcome


if __name__ == "__main__":
    cases_file, outcomes_file = map(Path, sys.argv[1:])
    assert find_spec("own_estimators") is None, "a model must bring the user's module itself"
    cases = pickle.loads(cases_file.read_bytes())
    # Plain pickles come first, because they must load without the help of a saved model's loader.
    names = sorted(cases, key=lambda name: cases[name]["path"].is_dir())
    outcomes_file.write_bytes(pickle.dumps({name: outcome_of(cases[name]) for name in names}))
