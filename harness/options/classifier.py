"""The `classifiers.NAME.*` keys."""

from dataclasses import dataclass, field
from typing import Any, Literal

from harness.options.parsing import require


@dataclass(frozen=True, kw_only=True)
class Preprocess:
    """How columns become a matrix. Every step is fitted on training rows only."""

    impute: Literal["auto", "median", "mean", "most_frequent", "none"] = "auto"
    category_gaps: Literal["category", "most_frequent"] = "category"
    encode: Literal["onehot", "ordinal", "native"] = "onehot"
    scale: Literal["none", "standard", "minmax", "robust"] = "none"
    max_categories: int = 100
    max_words: int = 5000

    def __post_init__(self) -> None:
        for key in ("max_categories", "max_words"):
            require(getattr(self, key) >= 2, f"preprocess.{key}", getattr(self, key), "2 or more")


@dataclass(frozen=True, kw_only=True)
class Tune:
    """A search over estimator arguments inside each training set: a grid, or random `trials`."""

    space: dict[str, Any] = field(default_factory=dict)
    trials: int | None = None
    folds: int = 3
    metric: str | None = None

    def __post_init__(self) -> None:
        require(self.folds >= 2, "tune.folds", self.folds, "2 or more")
        require(self.trials is None or self.trials >= 1, "tune.trials", self.trials, "1 or more")


@dataclass(frozen=True, kw_only=True)
class Classifier:
    """An estimator, with what is done around it in each split."""

    estimator: Any = None
    preprocess: Preprocess | Literal["auto", "none", "typed"] = "auto"
    multiclass: Literal["native", "ovr", "ovo"] = "native"
    tune: Tune | None = None
    columns: tuple[Any, ...] | None = None
    drop: tuple[Any, ...] = ()
    calibrate: Literal["sigmoid", "isotonic"] | None = None
    weighted: bool = True
