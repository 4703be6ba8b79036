"""LightGBM, XGBoost and CatBoost. A library is imported only once one of its classes is in use."""

from typing import Any

from harness.fitting.boosters.base import BoosterLibrary
from harness.fitting.boosters.catboost import CatBoost
from harness.fitting.boosters.lightgbm import LightGBM
from harness.fitting.boosters.xgboost import XGBoost

LIBRARIES = {library.module: library for library in (LightGBM(), XGBoost(), CatBoost())}
"""By module. CatBoost is last, since its `prepare_input` must leave no category missing."""


def find_library(estimator: Any) -> BoosterLibrary | None:
    """Return the library that an estimator or its class comes from, if it is one of the three."""
    estimator_class = estimator if isinstance(estimator, type) else type(estimator)
    if not hasattr(estimator_class, "fit"):
        return None
    modules = (base.__module__.partition(".")[0] for base in estimator_class.__mro__)
    return next((LIBRARIES[module] for module in modules if module in LIBRARIES), None)
