"""The populations that the simulation draws its samples from.

A sample has several blocks of features for the same labels. Given the class, the blocks are
independent and identically distributed, so one learner on two of them is a null that is true by
construction. A further, weaker block gives a real gap.
"""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal, sparse
from sklearn import datasets
from sklearn.preprocessing import scale

from harness.arrays import Floats, Ints
from harness.data import load_dataset
from harness.errors import HarnessError
from harness.fitting.preprocessor import make_preprocessor
from harness.options import DatasetOptions, Limits, Preprocess

SHARES = {
    "balanced": (0.5, 0.5),
    "25% positives": (0.75, 0.25),
    "10% positives": (0.9, 0.1),
    "3 classes": (0.5, 0.3, 0.2),
    "grouped": (0.5, 0.5),
    "mixed groups": (0.7, 0.3),
    "drifting": (0.7, 0.3),
}
N_FEATURES = 4
GROUP_SIZE = 6
N_MIXED_GROUPS = 20
MIN_CLASS_SIZE = 3
WEAKER_SIGNAL = 0.6
DRIFT = 0.4
"""The standard deviation of a drifting signal, as a share of its mean."""

MAX_REAL_COLUMNS = 200
MAX_REAL_ROWS = 400
SHUFFLED_SHARE = 0.25
"""The share of a weaker block's real rows that are drawn without regard to the class."""


@dataclass(frozen=True)
class Sample:
    """Labels, with blocks of features for them."""

    blocks: list[Floats]
    y_true: Ints
    groups: Ints | None = None


@dataclass(frozen=True)
class Gaussian:
    """Samples of `n` rows. `signal` is the distance between class means, in standard deviations."""

    kind: str
    n: int
    signal: float

    @property
    def name(self) -> str:
        return f"{self.kind}, n={self.n}, signal {self.signal:g}"

    def sample(self, n_equal: int, weaker: bool, random: np.random.Generator) -> Sample:
        """Draw a sample with `n_equal` equal blocks, and then a weaker one if it is asked for."""
        return self._draw(self.n, [1.0] * n_equal + [WEAKER_SIGNAL] * weaker, random)

    def fresh_rows(self, n: int, random: np.random.Generator) -> Sample:
        """Draw one block of `n` rows, on which a fitted model shows its true score."""
        return self._draw(n, [1.0], random)

    def _draw(self, n: int, strengths: list[float], random: np.random.Generator) -> Sample:
        if self.kind == "mixed groups":
            return self._draw_mixed_groups(n, strengths, random)
        shares, size = SHARES[self.kind], GROUP_SIZE if self.kind == "grouped" else 1
        labels = _draw_labels(np.array(shares), n // size, random)
        unit = np.repeat(np.arange(len(labels)), size)
        means = self.signal * class_means(len(shares))[labels[unit]]
        blocks = []
        for strength in strengths:
            noise = random.normal(size=means.shape)
            if size > 1:  # Half of the variance is the group's own.
                noise = (noise + random.normal(size=(len(labels), N_FEATURES))[unit]) / np.sqrt(2)
            drift = DRIFT * _wander(n, random)[:, None] if self.kind == "drifting" else 0.0
            blocks.append(strength * (1 + drift) * means + noise)
        return Sample(blocks, labels[unit], unit if size > 1 else None)

    def _draw_mixed_groups(
        self, n: int, strengths: list[float], random: np.random.Generator
    ) -> Sample:
        """Draw groups like hospitals, which differ in size, class shares and feature means."""
        n_groups = N_MIXED_GROUPS * n // self.n
        groups = np.sort(random.choice(n_groups, n, p=random.dirichlet([3] * n_groups)))
        positive_shares = random.beta(*(10 * np.array(SHARES[self.kind][::-1])), size=n_groups)
        y_true = (random.random(n) < positive_shares[groups]).astype(int)
        means, blocks = self.signal * class_means(2)[y_true], []
        for strength in strengths:
            shifts = 0.5 * random.normal(size=(n_groups, N_FEATURES))[groups]
            blocks.append(strength * means + shifts + random.normal(size=means.shape))
        return Sample(blocks, y_true, groups)


def _draw_labels(shares: Floats, n: int, random: np.random.Generator) -> Ints:
    """Draw labels, and again until every class is large enough to be split."""
    labels = np.zeros(0, int)
    while np.bincount(labels, minlength=len(shares)).min() < MIN_CLASS_SIZE:
        labels = random.choice(len(shares), n, p=shares)
    return labels


def class_means(n_classes: int) -> Floats:
    """Return class means at distance 1, in directions that no single feature has."""
    directions = np.array([[0.8, 0.5, 0.33, 0.0], [-0.33, 0.0, 0.8, 0.5]])
    corners = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, np.sqrt(0.75)]])
    return corners[:n_classes] @ directions


def _wander(n: int, random: np.random.Generator) -> Floats:
    """Draw an autoregressive series of variance 1, whose memory is a tenth of its length."""
    memory = np.exp(-10 / n)
    shocks = random.normal(size=n)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return np.asarray(signal.lfilter([1], [1, -memory], shocks))


@dataclass(frozen=True)
class RealRows:
    """Samples that are drawn with replacement from a real data set, which is their population.

    Each block gives a row the features of another random row of its class.

    Attributes:
        source: A key of `BUILTIN`, or the path of a file.
        target: The file's target column, if it cannot be detected.
    """

    source: str
    target: str | None = None

    @property
    def n(self) -> int:
        return min(MAX_REAL_ROWS, len(_load(self).y_true) // 2)

    @property
    def name(self) -> str:
        return f"{Path(self.source).name}, n={self.n}"

    @property
    def fingerprint(self) -> bytes:
        """A digest of a file's rows, so that the draws of an earlier version are not reused."""
        if self.source in BUILTIN:
            return b""
        pool = _load(self)
        return hashlib.sha256(pool.blocks[0].tobytes() + pool.y_true.tobytes()).digest()

    def sample(self, n_equal: int, weaker: bool, random: np.random.Generator) -> Sample:
        """Draw a sample with `n_equal` equal blocks, and then a weaker one if it is asked for."""
        pool = _load(self)
        counts, by_class = np.bincount(pool.y_true), np.argsort(pool.y_true, kind="stable")
        y_true = _draw_labels(counts / counts.sum(), self.n, random)
        blocks = []
        for shuffled in [0.0] * n_equal + [SHUFFLED_SHARE] * weaker:
            rows = by_class[(np.cumsum(counts) - counts)[y_true] + random.integers(counts[y_true])]
            any_rows = random.integers(counts.sum(), size=len(rows))
            is_shuffled = random.random(len(rows)) < shuffled
            blocks.append(pool.blocks[0][np.where(is_shuffled, any_rows, rows)])
        return Sample(blocks, y_true)

    def fresh_rows(self, n: int, random: np.random.Generator) -> Sample:
        """Return the population, or `n` random rows of a larger one."""
        pool = _load(self)
        rows = random.permutation(len(pool.y_true))[:n]
        return Sample([pool.blocks[0][rows]], pool.y_true[rows])


BUILTIN = {
    "breast cancer": (datasets.load_breast_cancer, lambda y: y == 0),
    "wine": (datasets.load_wine, lambda y: y),
    "odd digits": (datasets.load_digits, lambda y: y % 2),
    "diabetes, top quartile": (datasets.load_diabetes, lambda y: y > np.quantile(y, 0.75)),
}
"""scikit-learn's own data sets, each with the function that makes its classes."""


@cache
def _load(population: RealRows) -> Sample:
    """Read all the rows, as standardised numbers."""
    if population.source in BUILTIN:
        load, to_classes = BUILTIN[population.source]
        X, y = load(return_X_y=True)
        return Sample([scale(X)], to_classes(y).astype(int))
    options = DatasetOptions(source="file", path=population.source, target=population.target)
    dataset = load_dataset(options, Limits(), seed=0)
    problem = dataset.problem
    if problem.multilabel or problem.class_counts.min() / len(problem) < 0.02:
        raise HarnessError(
            f"{population.source} has several labels, or a class with under 2% of its rows.",
            "Give a file with one target, whose classes all occur in a sample of a few hundred.",
        )
    # Each draw makes hundreds of fits, which would take days on thousands of words or categories.
    steps = Preprocess(impute="median", scale="standard", max_categories=10, max_words=10)
    X = make_preprocessor(dataset.features, steps).fit_transform(dataset.features)
    if X.shape[1] > MAX_REAL_COLUMNS:
        raise HarnessError(
            f"{population.source} has {X.shape[1]:,} columns once it is encoded.",
            f"Give a file with at most {MAX_REAL_COLUMNS}.",
        )
    y_true = problem.y_true if problem.positive is None else problem.y_true == problem.positive
    return Sample([X.toarray() if sparse.issparse(X) else X], y_true.astype(int))
