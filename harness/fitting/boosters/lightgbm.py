"""LightGBM. Its one private part in use is the table of aliases, which `read_aliases` reads."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from harness.fitting.boosters.base import (
    BoosterLibrary,
    LabelledRows,
    is_any_set,
    list_constructor_arguments,
)

ESSENTIAL_ALIASES = {
    "seed": ("seed", "random_seed", "random_state"),
    "num_threads": ("num_threads", "n_jobs", "nthread", "nthreads", "num_thread"),
    "verbosity": ("verbosity", "verbose"),
    "early_stopping_round": (
        "early_stopping_round",
        "early_stopping",
        "early_stopping_rounds",
        "n_iter_no_change",
    ),
}
"""The documented names of the arguments that harness itself reads or sets."""

_RETIRED = ("silent",)
"""Earlier versions took these, so configs still hold them."""


@cache
def read_aliases() -> dict[str, list[str]]:
    """Return all names of each argument by its main name, or nothing if the table has moved."""
    try:
        return dict(import_module("lightgbm.basic")._ConfigAliases._get_all_param_aliases())
    except (ImportError, AttributeError, TypeError):
        return {}


class LightGBM(BoosterLibrary):
    """It takes any keyword, knows most arguments by several names, and uses every core."""

    module = "lightgbm"

    def list_arguments(self, estimator_class: type) -> list[str] | None:
        if not (aliases := read_aliases()):
            return None
        native = (name for names in aliases.values() for name in names)
        return [*list_constructor_arguments(estimator_class), *sorted(native), *_RETIRED]

    def choose_defaults(self, estimator: Any, seed: int) -> dict[str, Any]:
        defaults = {"seed": ("random_state", seed), "num_threads": ("n_jobs", 1)}
        defaults["verbosity"] = ("verbose", -1)
        return {
            name: value
            for main_name, (name, value) in defaults.items()
            if not is_any_set(estimator, *ESSENTIAL_ALIASES[main_name])
        }

    def stops_early(self, estimator: Any) -> bool:
        arguments = estimator.get_params()
        rounds = (arguments.get(name) for name in ESSENTIAL_ALIASES["early_stopping_round"])
        return any(value is not None and value > 0 for value in rounds)

    def fit_with_validation(self, estimator: Any, train: LabelledRows, val: LabelledRows) -> None:
        with warnings.catch_warnings():
            # Its successor `eval_y` is new in 4.7, and there takes no labels but 0, 1, 2 and so on.
            warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
            estimator.fit(
                train.X,
                train.y,
                sample_weight=train.weights,
                eval_set=[(val.X, val.y)],
                eval_sample_weight=None if val.weights is None else [val.weights],
            )

    def list_synonyms(self, name: str) -> Sequence[str]:
        return next((names for names in read_aliases().values() if name in names), (name,))

    def rename(self, estimator_class: type, arguments: dict[str, Any]) -> dict[str, Any]:
        """Use the constructor's names, since its defaults would win over some aliases."""
        own = list_constructor_arguments(estimator_class)
        own_name = {
            alias: name
            for names in read_aliases().values()
            for name in names
            if name in own
            for alias in names
            if alias not in own and name not in arguments
        }
        return {own_name.get(name, name): value for name, value in arguments.items()}

    def find_ignored_arguments(self, estimator: Any) -> Iterator[str]:
        arguments, known = estimator.get_params(), self.list_arguments(type(estimator))
        if known is not None:
            yield from (name for name in arguments if name not in known)
        # The main name of an argument wins over its aliases.
        for main_name, names in read_aliases().items():
            if arguments.get(main_name) is not None:
                given = (name for name in names if name in arguments and name != main_name)
                own = list_constructor_arguments(type(estimator))
                yield from (name for name in given if name not in own)
