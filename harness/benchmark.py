"""The benchmark: several classifiers' predictions on one partition.

A study, `score`, `compare` and a sweep each make benchmarks, a run's folder keeps them, and
`analysis.analyse` turns one into a leaderboard. A benchmark holds no model and no statistic.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from harness.arrays import Floats
from harness.cautions import Caution
from harness.partition import Partition, Split
from harness.predictions import Predictions
from harness.problem import Problem
from harness.row_details import RowDetails

Status = Literal["complete", "failed", "stopped"]
"""Whether a classifier was tested on every split, failed on some, or was not run on all."""

TRAIN = "train"
"""The auxiliary predictions that each split's model made for its own training rows."""

TUNED = "tuned"
"""What `ClassifierInfo.params` has for an argument that a search decides in each fit."""

LEARNING_CURVE = "learning_curve"
"""The start of the name of each auxiliary partition that has smaller training sets."""


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """A description of the data set as it was read.

    Attributes:
        name: Its label in the tables.
        n_groups: None if the rows are independent.
        class_counts: The number of rows, tested or not, by class label.
        columns: The role of each column.
        variant: Whether it is one of several swept settings of the same data, such as its size.
    """

    name: str
    n_rows: int = 0
    n_features: int = 0
    n_groups: int | None = None
    class_counts: dict[str, int] = field(default_factory=dict)
    positive: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    fingerprint: str | None = None
    origin: str = ""
    variant: bool = False

    @property
    def feature_names(self) -> list[str]:
        """The columns that a classifier gets, unless it is limited to some."""
        roles = ("numeric", "categorical", "date", "text")
        return [name for name, role in self.columns.items() if role in roles]

    @classmethod
    def of(cls, name: str, problem: Problem) -> Self:
        """Describe all that is known without the features."""
        return cls(
            name=name,
            n_rows=len(problem),
            n_groups=None if problem.groups is None else int(problem.units.max()) + 1,
            class_counts=dict(zip(problem.classes, problem.class_counts.tolist(), strict=True)),
            positive=None if problem.positive is None else problem.classes[problem.positive],
        )


@dataclass(frozen=True, kw_only=True)
class TuningInfo:
    """A description of a classifier's `tune` keys. `space` is text, for people to read."""

    space: str
    trials: int | None
    folds: int
    metric: str | None


@dataclass(frozen=True, kw_only=True)
class ClassifierInfo:
    """A description of a classifier. For predictions made elsewhere only `name` is known.

    Attributes:
        name: Its name in the config. All the swept settings of a classifier share it.
        estimator: The estimator's class.
        params: Its arguments, preprocessing and tuning, as text for people to read.
        set_arguments: The keys of `params` in which the estimator differs from its defaults.
        settings: The swept keys that set it apart, with their values.
        scale: The value of `preprocess.scale`, or None if harness did no preprocessing.
        columns: The features that it was given, if that was not all of them.
        calibration: How its scores were turned into probabilities, if harness did that.
        weighted: Whether its probabilities were fitted with the rows' sampling weights.
        takes_weights: Whether the estimator itself was, and not only its calibration.
    """

    name: str
    estimator: str = ""
    params: dict[str, str] = field(default_factory=dict)
    set_arguments: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    scale: str | None = None
    multiclass: str = "native"
    tuning: TuningInfo | None = None
    columns: list[str] | None = None
    calibration: str | None = None
    weighted: bool = False
    takes_weights: bool = False

    @property
    def is_dummy(self) -> bool:
        """Whether it ignores the features, as the majority baseline does."""
        return self.estimator == "DummyClassifier"


@dataclass(frozen=True, kw_only=True)
class FitRecord:
    """What is kept of one successful fit, besides its predictions.

    Attributes:
        threshold: The threshold that was set or tuned, if any.
        best_params: The arguments that tuning chose.
    """

    repeat: int
    fold: int
    seconds: float
    train_accuracy: float | None = None
    threshold: float | None = None
    best_params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class FitFailure:
    """A fit that gave no predictions.

    Attributes:
        auxiliary: The name of the auxiliary partition that it was on. None for the main one.
    """

    classifier: str
    repeat: int
    fold: int
    cause: str
    auxiliary: str | None = None


@dataclass(frozen=True, kw_only=True)
class SavedMetric:
    """What is known of a user's own metric without its function.

    Attributes:
        entry: The metric's entry in `metrics`, as the run's config holds it.
        digest: A hash of its code and arguments, which tells two functions of one name apart.
    """

    entry: Any
    greater_is_better: bool
    needs: Literal["decisions", "scores", "probabilities"]
    low: float | None
    high: float | None
    digest: str
    ideal: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedScores:
    """A classifier's scores on one metric, for when they cannot be computed from predictions.

    That is so for a table of fold scores, and for a user's metric that cannot be imported again,
    such as a lambda. A table has only `by_split`.

    Attributes:
        by_repeat: The scores of whole repeats, if the metric pools the folds of each.
        replicates: The estimate on bootstrap resamples that were drawn from `seed`.
    """

    by_split: Floats
    by_repeat: Floats | None = None
    replicates: Floats | None = None
    seed: int | None = None
    metric: SavedMetric | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassifierResult:
    """All that is kept of one classifier.

    Attributes:
        predictions: Its predictions for the test rows, with the rule that decided them.
        auxiliary: Further predictions by name: `TRAIN`, and those on each auxiliary partition.
        auxiliary_scores: By metric and column, the figures that were last computed from
            auxiliary predictions. They stand in wherever those predictions are not at hand.
        saved_scores: The scores of a user's metrics or of a table of folds, by the metric's name.
        valid_share: The share of rows with a valid answer, where the others count as wrong.
    """

    info: ClassifierInfo
    predictions: Predictions
    auxiliary: Mapping[str, Predictions] = field(default_factory=dict)
    fits: tuple[FitRecord, ...] = ()
    failures: tuple[FitFailure, ...] = ()
    auxiliary_scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    saved_scores: Mapping[str, SavedScores] = field(default_factory=dict)
    valid_share: float | None = None

    @property
    def n_failed_splits(self) -> int:
        """How many splits of the main partition it failed on."""
        return sum(failure.auxiliary is None for failure in self.failures)


@dataclass(frozen=True, kw_only=True)
class SweepPoint:
    """Where a benchmark lies in a sweep over the data or the protocol.

    Attributes:
        dataset, protocol: Their names, without the settings.
        settings: The swept keys that set it apart from others of those names.
    """

    dataset: str
    protocol: str
    settings: dict[str, str]


@dataclass(frozen=True, eq=False, kw_only=True)
class Benchmark:
    """Classifiers on one partition. All their predictions refer to that partition's problem.

    Attributes:
        protocol: Its label in the tables. With the data set's name, it is unique in a run.
        partition: For a table of fold scores, its splits hold no rows.
        classifiers: Each one's result, by its name on the leaderboard and in the order given.
        details: The rows' ids, columns and subgroups.
        cautions: Those about the data and the fits, which predictions alone would not raise.
        unseen_share: The share of test rows whose class their split's training rows lack.
        swept: Whether the classifiers are candidates of a sweep, so that the best score is
            flattered by selection.
        unpaired: Whether it was kept apart from a benchmark of the same data and protocol,
            because their splits, weights or costs differ.
    """

    dataset: DatasetInfo
    protocol: str
    partition: Partition
    classifiers: Mapping[str, ClassifierResult]
    details: RowDetails = field(default_factory=RowDetails)
    cautions: tuple[Caution, ...] = ()
    unseen_share: float = 0.0
    swept: bool = False
    unpaired: bool = False
    sweep_point: SweepPoint | None = None

    @classmethod
    def from_fold_scores(
        cls,
        scores: Mapping[str, Floats],
        splits: Iterable[tuple[int, int]],
        *,
        metric: str,
        dataset: str,
        protocol: str,
        test_to_train: float,
    ) -> Self:
        """Make a benchmark from each classifier's score on each (repeat, fold) of `splits`."""
        no_rows = np.empty(0, int)
        partition = Partition(
            problem=Problem(y_true=no_rows, classes=(), row_numbers=no_rows),
            protocol=protocol,
            description=protocol,
            scheme="folds",
            splits=tuple(Split(repeat=r, fold=f, test=no_rows, train_size=0) for r, f in splits),
            design_ratio=test_to_train,
        )
        results = {
            name: ClassifierResult(
                info=ClassifierInfo(name=name),
                predictions=Predictions(partition=partition, y_pred=None),
                saved_scores={metric: SavedScores(by_split=by_split)},
            )
            for name, by_split in scores.items()
        }
        info = DatasetInfo(name=dataset, origin=dataset)
        return cls(dataset=info, protocol=protocol, partition=partition, classifiers=results)

    @property
    def problem(self) -> Problem:
        return self.partition.problem

    @property
    def has_predictions(self) -> bool:
        """False for a table of fold scores."""
        return len(self.problem) > 0

    @property
    def failures(self) -> tuple[FitFailure, ...]:
        """Every failed fit, under its classifier's name on this leaderboard."""
        return tuple(
            replace(failure, classifier=name)
            for name, result in self.classifiers.items()
            for failure in result.failures
        )

    @property
    def stopped(self) -> list[str]:
        """The classifiers that a race stopped before their last split."""
        return [name for name in self.classifiers if self.status(name) == "stopped"]

    @property
    def has_picked_winner(self) -> bool:
        """Whether the best classifier was picked from a sweep or a race, which flatters it."""
        return self.swept or bool(self.stopped)

    def status(self, classifier: str) -> Status:
        """Say whether a classifier has predictions for every split, and if not, why not.

        Only a complete classifier is ranked or tested. A failure on an auxiliary partition costs
        the figures that need it, and leaves the status alone. Any number of training runs on one
        test set is complete.
        """
        result = self.classifiers[classifier]
        if result.n_failed_splits:
            return "failed"
        n_needed = 1 if self.partition.scheme == "seeds" else len(self.partition.splits)
        return "stopped" if len(result.predictions.partition.splits) < n_needed else "complete"

    def with_classifiers(self, names: Iterable[str]) -> Self:
        """Return the benchmark with only these classifiers, in this order."""
        return replace(self, classifiers={name: self.classifiers[name] for name in names})
