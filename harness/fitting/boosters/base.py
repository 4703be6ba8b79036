"""What harness needs to know about a library of gradient-boosted trees."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import pandas as pd


class LabelledRows(NamedTuple):
    """Features with their labels, and their sampling weights if they have any."""

    X: Any
    y: Any
    weights: Any = None


class BoosterLibrary(ABC):
    """The ways in which a library's estimators differ from scikit-learn's own.

    Attributes:
        module: The name by which the library is imported.
        needs_encoded_labels: Whether it takes no labels but 0, 1, 2 and so on.
        synonyms: The names of each argument that has several.
    """

    module: ClassVar[str]
    needs_encoded_labels: ClassVar[bool] = False
    synonyms: ClassVar[tuple[tuple[str, ...], ...]] = ()

    @abstractmethod
    def list_arguments(self, estimator_class: type) -> list[str] | None:
        """Return every argument that the class takes, or None if the library does not tell."""

    @abstractmethod
    def choose_defaults(self, estimator: Any, seed: int) -> dict[str, Any]:
        """Return arguments for one thread, this seed and no output, where the user set none."""

    @abstractmethod
    def stops_early(self, estimator: Any) -> bool:
        """Whether its arguments ask for early stopping, which needs validation rows."""

    @abstractmethod
    def fit_with_validation(self, estimator: Any, train: LabelledRows, val: LabelledRows) -> None:
        """Fit the estimator, which stops by its score on the validation rows `val`."""

    def declare_categories(self, estimator: Any, columns: list[str]) -> None:
        """Tell the estimator that these columns hold categories, unless their dtype is enough."""
        return

    def prepare_input(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the frame with its categories in the form that the library takes."""
        return X

    def limit_prediction_threads(self, estimator: Any) -> None:
        """Have it predict with no more threads than it is fitted with, unless it does already."""
        return

    def list_synonyms(self, name: str) -> Sequence[str]:
        """Return every name of this argument."""
        return next((names for names in self.synonyms if name in names), (name,))

    def rename(self, estimator_class: type, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments of a config by the names under which they take effect."""
        return arguments

    def has_own_fit(self, estimator: Any) -> bool:
        """Whether it is of a subclass that replaces the library's `fit`."""
        owner = next(base for base in type(estimator).__mro__ if "fit" in vars(base))
        return owner.__module__.partition(".")[0] != self.module

    def find_uncloneable(self, estimator: Any) -> dict[str, Any]:
        """Return the arguments on which `clone` fails, each with a value to use instead."""
        return {}

    def find_ignored_arguments(self, estimator: Any) -> Iterator[str]:
        """Yield the arguments that are set, and that the library would ignore without a word."""
        yield from ()

    def is_fitted(self, estimator: Any) -> bool:
        """Whether the estimator holds trees."""
        return bool(estimator.__sklearn_is_fitted__())


def list_constructor_arguments(estimator_class: type) -> list[str]:
    """Return the named arguments of the class's constructor, and of those of its bases."""
    return [
        name
        for base in estimator_class.__mro__
        if "__init__" in vars(base) and base is not object
        for name, parameter in inspect.signature(vars(base)["__init__"]).parameters.items()
        if name != "self"
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


def is_any_set(estimator: Any, *names: str) -> bool:
    """Whether the user gave a value to any of these arguments."""
    arguments = estimator.get_params()
    return any(arguments.get(name) is not None for name in names)
