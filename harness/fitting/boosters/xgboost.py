"""XGBoost. Its one undocumented part in use is the layout of a booster's saved config."""

import json
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import pandas as pd

from harness.fitting.boosters.base import (
    BoosterLibrary,
    LabelledRows,
    is_any_set,
    list_constructor_arguments,
)
from harness.fitting.preprocessor import UNSEEN_CATEGORY

_UNSAVED = (
    *("top_k", "max_cached_hist_node", "default_direction", "opt_dense_col"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha"),
    *("extmem_single_page", "use_rmm", "use_cuda_async_pool"),
)
"""Documented arguments that a new booster's config does not show."""

_RETIRED = ("use_label_encoder", "silent", "gpu_id", "predictor")
"""Earlier versions took these, so configs still hold them. XGBoost warns that they are unused."""


@cache
def read_native_arguments() -> frozenset[str]:
    """Return the keys in the config of each kind of booster, or nothing if it cannot be read."""
    xgboost = import_module("xgboost")
    try:
        configs = [
            xgboost.Booster({"booster": kind, "num_feature": 1, "nthread": 1}).save_config()
            for kind in ("gbtree", "dart", "gblinear")
        ]
        return frozenset(key for config in configs for key in _list_keys(json.loads(config)))
    except (ValueError, TypeError, AttributeError):
        return frozenset()


def _list_keys(config: dict[str, Any]) -> Iterator[str]:
    for key, value in config.items():
        yield from _list_keys(value) if isinstance(value, dict) else [key]


class XGBoost(BoosterLibrary):
    """It takes any keyword, numbers for labels, and categories only on request."""

    module = "xgboost"
    needs_encoded_labels = True
    synonyms = (
        ("learning_rate", "eta"),
        ("gamma", "min_split_loss"),
        ("reg_alpha", "alpha"),
        ("reg_lambda", "lambda"),
        ("random_state", "seed"),
        ("n_jobs", "nthread"),
    )

    def list_arguments(self, estimator_class: type) -> list[str] | None:
        if not (native := read_native_arguments()):
            return None
        return [*list_constructor_arguments(estimator_class), *sorted(native), *_UNSAVED, *_RETIRED]

    def choose_defaults(self, estimator: Any, seed: int) -> dict[str, Any]:
        defaults = {}
        if not is_any_set(estimator, "random_state", "seed"):
            defaults["random_state"] = seed
        if not is_any_set(estimator, "n_jobs", "nthread"):
            defaults["n_jobs"] = 1
        return defaults

    def stops_early(self, estimator: Any) -> bool:
        stopping = import_module("xgboost.callback").EarlyStopping
        has_callback = any(isinstance(one, stopping) for one in estimator.callbacks or ())
        return has_callback or bool(estimator.early_stopping_rounds)

    def fit_with_validation(self, estimator: Any, train: LabelledRows, val: LabelledRows) -> None:
        estimator.fit(
            train.X,
            train.y,
            sample_weight=train.weights,
            eval_set=[(val.X, val.y)],
            sample_weight_eval_set=None if val.weights is None else [val.weights],
            verbose=False,
        )

    def declare_categories(self, estimator: Any, columns: list[str]) -> None:
        estimator.set_params(enable_categorical=True)

    def prepare_input(self, X: pd.DataFrame) -> pd.DataFrame:
        """Make an unseen category missing. XGBoost would lump it with arbitrary known ones."""
        X = X.copy(deep=False)
        for position, (_, column) in enumerate(X.items()):
            if column.dtype == "category" and UNSEEN_CATEGORY in column.cat.categories:
                X.isetitem(position, column.cat.remove_categories(UNSEEN_CATEGORY))
        return X
