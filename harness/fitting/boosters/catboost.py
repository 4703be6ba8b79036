"""CatBoost. No private part is in use, but `find_uncloneable` knows how `get_params` copies."""

from importlib import import_module
from typing import Any, Self

import pandas as pd

from harness.fitting.boosters.base import (
    BoosterLibrary,
    LabelledRows,
    is_any_set,
    list_constructor_arguments,
)

_MISSING_TEXT, _MISSING_NUMBER = "<missing>", -(2**31)


class SharedList(list[Any]):
    """A list that is its own deep copy."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class SharedDict(dict[Any, Any]):
    """A dict that is its own deep copy."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class CatBoost(BoosterLibrary):
    """It lists only the arguments that are set, uses every core, prints, and writes a folder."""

    module = "catboost"
    synonyms = (
        ("learning_rate", "eta"),
        ("border_count", "max_bin"),
        ("depth", "max_depth"),
        ("rsm", "colsample_bylevel"),
        ("random_seed", "random_state"),
        ("l2_leaf_reg", "reg_lambda"),
        ("iterations", "n_estimators", "num_boost_round", "num_trees"),
        ("max_leaves", "num_leaves"),
        ("min_data_in_leaf", "min_child_samples"),
        ("loss_function", "objective"),
    )

    def list_arguments(self, estimator_class: type) -> list[str]:
        # `params` belongs to the base class, which takes all arguments as one dict.
        return [name for name in list_constructor_arguments(estimator_class) if name != "params"]

    def choose_defaults(self, estimator: Any, seed: int) -> dict[str, Any]:
        defaults = {
            "random_seed": (seed, ["random_state"]),
            "thread_count": (1, []),
            "logging_level": ("Silent", ["verbose", "silent"]),
            "allow_writing_files": (False, ["train_dir", "save_snapshot"]),
        }
        return {
            name: value
            for name, (value, related) in defaults.items()
            if not is_any_set(estimator, name, *related)
        }

    def stops_early(self, estimator: Any) -> bool:
        arguments = estimator.get_params()
        if arguments.get("eval_fraction"):
            return False  # It then holds out rows itself, and refuses any others.
        names = ("early_stopping_rounds", "od_wait", "od_pval", "use_best_model")
        return any(arguments.get(name) for name in names) or arguments.get("od_type") == "Iter"

    def fit_with_validation(self, estimator: Any, train: LabelledRows, val: LabelledRows) -> None:
        eval_set: Any = (val.X, val.y)
        if val.weights is not None:
            kinds = ("cat_features", "text_features", "embedding_features")
            roles = {kind: estimator.get_params().get(kind) for kind in kinds}
            eval_set = import_module(self.module).Pool(val.X, val.y, weight=val.weights, **roles)
        estimator.fit(train.X, train.y, sample_weight=train.weights, eval_set=eval_set)

    def declare_categories(self, estimator: Any, columns: list[str]) -> None:
        if not is_any_set(estimator, "cat_features"):
            estimator.set_params(cat_features=tuple(columns))

    def prepare_input(self, X: pd.DataFrame) -> pd.DataFrame:
        """Make a missing category a category of its own, since CatBoost refuses NaN there."""
        X = X.copy(deep=False)
        for position, (_, column) in enumerate(X.items()):
            if column.dtype == "category":
                is_number = column.cat.categories.dtype.kind in "iu"
                missing = _MISSING_NUMBER if is_number else _MISSING_TEXT
                if missing not in column.cat.categories:
                    column = column.cat.add_categories(missing)
                X.isetitem(position, column.fillna(missing))
        return X

    def limit_prediction_threads(self, estimator: Any) -> None:
        from harness.fitting.boosters.catboost_threads import ThreadLimitedCatBoost

        # The estimator may sit anywhere inside another, so its class is changed in place.
        if type(estimator) is ThreadLimitedCatBoost.__base__:
            estimator.__class__ = ThreadLimitedCatBoost

    def find_uncloneable(self, estimator: Any) -> dict[str, Any]:
        """`clone` wants `get_params` to return the very objects, and CatBoost's copies them."""
        shared: dict[type, type] = {list: SharedList, dict: SharedDict}
        arguments = estimator.get_params()
        changes = {
            name: shared[type(value)](value)
            for name, value in arguments.items()
            if type(value) in shared
        }
        # The constructor rebuilds these lists. They are only logged, so the model stays the same.
        for name in changes.keys() & {"custom_metric", "custom_loss"}:
            changes[name] = next(iter(arguments[name]), "Accuracy")
        return changes

    def is_fitted(self, estimator: Any) -> bool:
        return bool(estimator.is_fitted())
