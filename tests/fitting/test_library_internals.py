"""Each private or undocumented part of a library: that it is still there, and the fallback."""

import ast
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn.utils
import xgboost
from catboost import CatBoostClassifier, CatBoostError
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression

import harness
from harness.fitting import boosters
from harness.fitting.arguments import check_tunable, make_cloneable
from harness.fitting.configured import check_targets
from harness.fitting.sklearn_internals import take_rows, validate_arguments
from tests.builders import signal

ROWS = np.array([2, 0, 2])
MATRIX = np.arange(6.0).reshape(3, 2)


@pytest.mark.parametrize(
    "X",
    [
        MATRIX,
        pd.DataFrame(MATRIX, index=[7, 0, 1]),
        pd.Series([*"abc"]),
        [*"abc"],
        sparse.csr_array(MATRIX),
    ],
    ids=lambda X: type(X).__name__,
)
def test_rows_are_taken_alike_without_safe_indexing(X, monkeypatch):
    theirs = sklearn.utils._safe_indexing(X, ROWS)
    found = [take_rows(X, ROWS)]
    monkeypatch.delattr(sklearn.utils, "_safe_indexing")
    for ours in [*found, take_rows(X, ROWS)]:
        assert (type(ours), str(ours)) == (type(theirs), str(theirs))


def test_scikit_learn_validates_arguments_before_a_fit_or_is_left_to_do_so_later(monkeypatch):
    with pytest.raises(ValueError, match="'C' parameter"):
        validate_arguments(LogisticRegression(C=-1))
    monkeypatch.delattr(BaseEstimator, "_validate_params")
    assert validate_arguments(LogisticRegression(C=-1)) is None


def test_lightgbm_lists_its_aliases_and_ours_agree():
    aliases = boosters.lightgbm.read_aliases()
    assert "max_bin" in aliases
    for name, ours in boosters.lightgbm.ESSENTIAL_ALIASES.items():
        assert set(ours) == set(aliases[name])


def test_xgboost_lists_its_arguments_and_uses_them():
    known = boosters.LIBRARIES["xgboost"].list_arguments(xgboost.XGBClassifier)
    documented = {"eta": 0.1, "lambda": 1, "alpha": 0, "nthread": 1, "seed": 1, "rate_drop": 0.1}
    assert set(documented) < set(known)
    with warnings.catch_warnings(action="error"):  # XGBoost warns of an argument that is unused.
        xgboost.XGBClassifier(n_estimators=1, booster="dart", **documented).fit(*signal())


@pytest.mark.parametrize(
    ("booster", "broken", "reader"),
    [
        (lightgbm.LGBMClassifier, "lightgbm.basic._ConfigAliases", boosters.lightgbm.read_aliases),
        (
            xgboost.XGBClassifier,
            "xgboost.Booster.save_config",
            boosters.xgboost.read_native_arguments,
        ),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_without_a_list_of_arguments_only_a_near_miss_is_refused(
    booster, broken, reader, monkeypatch, request
):
    monkeypatch.delattr(broken)
    reader.cache_clear()
    request.addfinalizer(reader.cache_clear)
    node = {"_target_": f"{booster.__module__}.{booster.__name__}", "anything": 1}
    assert check_targets(node, "key") == node
    check_tunable("m", booster(), "anything")
    with pytest.raises(harness.HarnessError, match='Did you mean "n_estimators"'):
        check_targets(node | {"n_estimator": 5}, "key")


def test_catboost_still_needs_help_with_clone():
    arguments = {"class_weights": {0: 1, 1: 2}, "ignored_features": [0]}
    with pytest.raises(RuntimeError, match="Cannot clone"):
        clone(CatBoostClassifier(**arguments))
    assert clone(make_cloneable(CatBoostClassifier(**arguments))).get_params() == arguments


def test_catboost_takes_our_synonyms_for_one_argument():
    for main_name, *others in boosters.LIBRARIES["catboost"].synonyms:
        for other in set(others) - {"objective"}:  # That one wins without an error.
            model = CatBoostClassifier(**{main_name: 1, other: 1}, allow_writing_files=False)
            with pytest.raises(CatBoostError, match="only one of the parameters"):
                model.fit(*signal())


def test_no_other_module_uses_the_private_parts():
    def is_private(name):
        return name.startswith("_") and not name.startswith("__")

    package, found = Path(harness.__file__).parent, set()
    libraries = ("sklearn", *boosters.LIBRARIES)
    known = {"_validate_params", "_parameter_constraints", "_get_param_names", "_safe_indexing"}
    known |= {"_ConfigAliases", "_estimator_type", "_init_params"}
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(libraries):
                names = [*node.module.split("."), *(alias.name for alias in node.names)]
                if any(map(is_private, names)):
                    found.add(path.relative_to(package).as_posix())
            name = node.value if isinstance(node, ast.Constant) else getattr(node, "attr", None)
            if name in known:
                found.add(path.relative_to(package).as_posix())
    assert found == {"fitting/sklearn_internals.py", "fitting/boosters/lightgbm.py"}
