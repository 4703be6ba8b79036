"""The top of the config, and the groups that are not about data or classifiers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.errors import HarnessError
from harness.options.dataset import DatasetOptions, Limits
from harness.options.parsing import parse, refusal, require

Alternative = Literal["two-sided", "better", "worse"]
Threshold = Literal["auto", "model", "accuracy", "cost", "f1", "youden"] | float | dict[str, float]

CONSTRAINTS = ("fpr", "recall", "precision", "top")
"""What a threshold can be chosen to meet, as in `threshold={fpr: 0.05}`."""


@dataclass(frozen=True, kw_only=True)
class ProtocolOptions:
    """One schema for all protocols. A key left at None takes the protocol's own default."""

    name: str = "repeated_kfold"
    folds: int | None = None
    repeats: int | None = None
    test_size: float | None = None
    stratify: bool | None = None

    def __post_init__(self) -> None:
        folds, repeats, share = self.folds, self.repeats, self.test_size
        require(folds is None or folds >= 2, "protocol.folds", folds, "2 or more")
        require(repeats is None or repeats >= 1, "protocol.repeats", repeats, "1 or more")
        require(share is None or 0 < share < 1, "protocol.test_size", share, "a share like 0.25")


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    test: str = "auto"
    alpha: float | None = None
    alternative: Alternative = "two-sided"
    adjust: Literal["holm", "none"] = "holm"
    margin: float | None = None
    baseline: str | None = None
    gate: str | None = None
    at_least: dict[str, float] | None = None
    at_most: dict[str, float] | None = None
    fail_on: tuple[str, ...] = ()
    working: bool = False

    def __post_init__(self) -> None:
        alpha, margin = self.alpha, self.margin
        require(alpha is None or 0 < alpha < 1, "compare.alpha", alpha, "a share like 0.05")
        is_one_sided = self.alternative != "two-sided" or bool(self.gate and self.baseline)
        require(
            self.test != "five_by_two_f" or not is_one_sided,
            "compare.test",
            self.test,
            "another test: an F-test has no one side, which a gate or an alternative needs",
        )
        require(margin is None or margin > 0, "compare.margin", margin, "a number above 0")
        require(
            self.gate is None
            or (self.baseline != self.gate and (self.baseline is not None or self.has_conditions)),
            "compare.baseline",
            self.baseline,
            f"the classifier that {self.gate} is gated against",
        )
        for metric, floor in (self.at_least or {}).items():
            ceiling = (self.at_most or {}).get(metric)
            wanted = f"more than compare.at_least.{metric}, which is {floor:g}"
            require(
                ceiling is None or ceiling > floor, f"compare.at_most.{metric}", ceiling, wanted
            )

    @property
    def limits(self) -> list[tuple[Literal["at_least", "at_most"], str, float]]:
        """Each floor and ceiling of the gate: its key, its metric and its value."""
        return [
            *(("at_least", metric, limit) for metric, limit in (self.at_least or {}).items()),
            *(("at_most", metric, limit) for metric, limit in (self.at_most or {}).items()),
        ]

    @property
    def has_conditions(self) -> bool:
        """Whether the gate has conditions that need no baseline."""
        return bool(self.limits or self.fail_on)

    def allows_win(self, *, by_a: bool) -> bool:
        """Whether the test can find a, or else b, the better one. A one-sided test asks for one."""
        return self.alternative == "two-sided" or by_a == (self.alternative == "better")

    @property
    def sides(self) -> int:
        return 2 if self.alternative == "two-sided" else 1


@dataclass(frozen=True, kw_only=True)
class ConservativeZOptions:
    """The splits of `conservative_z`. The defaults are those of R's mlr3inferr."""

    halvings: int = 10
    repeats: int = 15
    test_size: float = 0.1

    def __post_init__(self) -> None:
        require(self.halvings >= 1, "conservative_z.halvings", self.halvings, "1 or more")
        require(self.repeats >= 1, "conservative_z.repeats", self.repeats, "1 or more")
        require(
            0 < self.test_size <= 1 / 3,
            "conservative_z.test_size",
            self.test_size,
            "a share of at most a third, like 0.1, since each half must hold a test set",
        )


@dataclass(frozen=True, kw_only=True)
class NestedCvOptions:
    """The splits of `nested_cv`. The defaults are those of R's mlr3inferr."""

    folds: int = 5
    repeats: int = 10

    def __post_init__(self) -> None:
        require(self.folds >= 3, "nested_cv.folds", self.folds, "3 or more")
        require(self.repeats >= 1, "nested_cv.repeats", self.repeats, "1 or more")


@dataclass(frozen=True, kw_only=True)
class FinalTestOptions:
    """The rows that are set aside before anything else, to test the winner once."""

    path: str | None = None
    size: float | None = None
    refit: bool = False

    def __post_init__(self) -> None:
        size = self.size
        require(size is None or 0 < size < 1, "final_test.size", size, "a share like 0.2")
        wanted = "null, since final_test.path gives the rows"
        require(size is None or self.path is None, "final_test.size", size, wanted)
        wanted = "false, or set final_test.size or final_test.path"
        require(self.is_set or not self.refit, "final_test.refit", self.refit, wanted)

    @property
    def is_set(self) -> bool:
        return self.path is not None or self.size is not None


@dataclass(frozen=True, kw_only=True)
class ErrorsOptions:
    show_values: bool = False


@dataclass(frozen=True, kw_only=True)
class ExecutorOptions:
    name: Literal["local", "dask", "inline"] = "local"
    workers: int | None = None
    timeout: float | None = None
    address: str | None = None

    def __post_init__(self) -> None:
        workers, timeout = self.workers, self.timeout
        require(workers is None or workers >= 1, "executor.workers", workers, "1 or more")
        require(timeout is None or timeout > 0, "executor.timeout", timeout, "seconds above 0")
        require(
            timeout is None or self.name != "inline",
            "executor.timeout",
            timeout,
            "null, or use executor=local: a fit in the calling process cannot be stopped",
        )
        require(
            self.address is None or self.name == "dask",
            "executor.address",
            self.address,
            "null, or add executor=dask",
        )


@dataclass(frozen=True, kw_only=True)
class TrackingOptions:
    enabled: bool = True
    uri: str | None = None
    run_name: str | None = None
    register: str | None = None


@dataclass(frozen=True, kw_only=True)
class CacheOptions:
    enabled: bool = True
    dir: str = "outputs/cache"


@dataclass(frozen=True, kw_only=True)
class _CutPoints:
    """The form of an entry of `slices` that says where to cut a column."""

    slices: dict[str, tuple[float, ...] | None]


def _parse_cut_points(entry: Mapping[Any, Any]) -> dict[str, tuple[float, ...] | None]:
    try:
        return parse(_CutPoints, {"slices": entry}).slices
    except HarnessError:
        wanted = "columns, each with a list of numbers or null, as in {age: [30, 60], sex: null}"
        raise refusal("slices", entry, wanted) from None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every key of the config but `classifiers`. docs/configuration.md explains each.

    The names in `interval` and `compare.test` are checked against their registries, by
    `analysis.requirements`.
    """

    name: str = "demo"
    seed: int = 0
    dataset: DatasetOptions = field(default_factory=DatasetOptions)
    protocol: ProtocolOptions = field(default_factory=ProtocolOptions)
    threshold: Threshold = "auto"
    metrics: tuple[Any, ...] | None = None
    rank_by: str | None = None
    level: float = 0.95
    interval: str = "auto"
    train_scores: bool = True
    race: bool = False
    slices: dict[str, tuple[float, ...] | None] | tuple[Any, ...] | None = None
    learning_curve: bool | tuple[float, ...] = False
    compare: CompareOptions = field(default_factory=CompareOptions)
    conservative_z: ConservativeZOptions = field(default_factory=ConservativeZOptions)
    nested_cv: NestedCvOptions = field(default_factory=NestedCvOptions)
    final_test: FinalTestOptions = field(default_factory=FinalTestOptions)
    errors: ErrorsOptions = field(default_factory=ErrorsOptions)
    final_model: Literal["none", "best", "all"] = "none"
    executor: ExecutorOptions = field(default_factory=ExecutorOptions)
    tracking: TrackingOptions = field(default_factory=TrackingOptions)
    cache: CacheOptions = field(default_factory=CacheOptions)
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        require(0 < self.level < 1, "level", self.level, "a share like 0.95")
        require(0 <= self.seed < 2**32, "seed", self.seed, "a whole number from 0 to 2^32 - 1")
        require(bool(self.name.strip()), "name", self.name, "a name for the study")
        has_gate = self.compare.gate or self.compare.limits
        require(not has_gate or self.alpha < 0.5, "compare.alpha", self.alpha, "below 0.5")
        require(self.metrics != (), "metrics", [], "a list of metrics, or null for all")
        if isinstance(given := self.threshold, dict):
            require(
                len(given) == 1
                and all(key in CONSTRAINTS and 0 <= share <= 1 for key, share in given.items()),
                "threshold",
                given,
                f"one of {', '.join(CONSTRAINTS)} with a share from 0 to 1, as in {{fpr: 0.05}}",
            )
        if isinstance(shares := self.learning_curve, tuple):
            wanted = "true, or shares of the training rows such as [0.1,0.3]"
            is_valid = any(share < 1 for share in shares) and all(0 < one <= 1 for one in shares)
            require(is_valid, "learning_curve", list(shares), wanted)
        _ = self.slice_columns  # It refuses bad points to cut at.

    @property
    def slice_columns(self) -> list[tuple[Any, tuple[float, ...] | None]]:
        """Each column in `slices`, with the points to cut it at if any are given."""
        if isinstance(self.slices, dict):
            return list(self.slices.items())
        pairs: list[tuple[Any, tuple[float, ...] | None]] = []
        for entry in self.slices or ():
            if isinstance(entry, Mapping):  # A list may mix both forms.
                pairs += _parse_cut_points(entry).items()
            else:
                pairs.append((entry, None))
        return pairs

    @property
    def alpha(self) -> float:
        return self.compare.alpha or round(1 - self.level, 12)
