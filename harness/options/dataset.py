"""The `dataset.*` and `limits.*` keys."""

from dataclasses import dataclass
from typing import Any, Literal

from harness.options.parsing import require

Format = Literal[
    "delimited", "excel", "parquet", "stata", "spss", "sas", "jsonl", "arff", "keel", "libsvm"
]


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    """Where the data is and what it means. A key left at None is detected or has a default.

    Columns and labels are typed `Any` because YAML may have made a number or a boolean of them.
    """

    source: Literal["builtin", "synthetic", "openml", "file", "loader"] = "file"
    name: str | None = None
    path: str | None = None
    test_path: str | None = None
    loader: Any = None

    # The problem
    target: Any = None
    positive: Any = None
    costs: Any = None
    sample_weight: Any = None
    prevalence: float | None = None
    row_id: Any = None
    group: Any = None
    group_pattern: str | None = None
    time: Any = None
    fold: Any = None
    merge_labels: bool = True
    missing_labels: tuple[Any, ...] | None = None

    # The columns' roles
    drop: tuple[Any, ...] = ()
    numeric: tuple[Any, ...] = ()
    categorical: tuple[Any, ...] = ()
    date: tuple[Any, ...] = ()
    text: tuple[Any, ...] = ()

    # How cells are spelled
    missing: dict[str, tuple[Any, ...]] | tuple[Any, ...] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None

    # How a file is laid out
    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: bool | None = None
    header: bool | None = None
    header_rows: int | None = None
    skip_rows: int | None = None
    skip_footer: int | None = None
    sheet: Any = None
    member: str | None = None
    index_base: int | None = None

    # Predictions made elsewhere
    probabilities: bool | None = None

    # OpenML
    id: int | None = None
    version: int | None = None

    # Synthetic data
    rows: int | None = None
    features: int | None = None
    informative: int | None = None
    classes: int | None = None
    weights: tuple[float, ...] | None = None
    separation: float | None = None
    noise: float | None = None

    def __post_init__(self) -> None:
        share = self.prevalence
        wanted = "the share of positives, above 0 and below 1, like 0.02 for 2%"
        require(share is None or 0 < share < 1, "dataset.prevalence", share, wanted)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The sizes above which data or a study is refused, so that a mistake fails early."""

    megabytes: int = 4096
    columns: int = 100_000
    classes: int = 1000
    fits: int = 100_000
