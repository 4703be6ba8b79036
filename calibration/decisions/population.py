"""A population whose rows have sampling weights, amounts at stake and subgroups.

As in `calibration.populations`, a sample has two blocks of features that are equally good by
construction. Fresh rows come from the population itself, so a true score needs no weights.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.populations import class_means
from harness.arrays import Array, Floats, Ints

WEIGHT_SPREADS = {None: 0.0, "mild": 0.5, "heavy-tailed": 1.25, "informative": 0.3}
"""The standard deviation of the logarithm of a weight's random part."""

HARD_SIGNAL = 0.3
"""The share of the signal that a hard row keeps."""

HARD_WEIGHT = 4.0
POSITIVE_WEIGHT = 0.5
MEAN_AMOUNT = 5.0
MIN_CLASS_SIZE = 10


@dataclass(frozen=True)
class Rows:
    """Rows of the population. Only a sample has `weights`."""

    blocks: list[Floats]
    y_true: Ints
    is_hard: Array
    amounts: Floats
    weights: Floats | None


@dataclass(frozen=True)
class Population:
    """Samples of `n` rows with Gaussian features, whose class means are `signal` apart.

    Attributes:
        positives: The share of positive rows.
        weights: Mild and heavy-tailed weights are log-normal, and say nothing about a row. Under
            informative ones, hard rows are sampled too rarely and positive rows too often.
        hard: The share of rows that keep only a part of the signal.
    """

    n: int
    positives: float
    signal: float
    weights: Literal["mild", "heavy-tailed", "informative"] | None = None
    hard: float = 0.0

    @property
    def name(self) -> str:
        parts = [f"{self.positives:.0%} positives", f"n={self.n}", f"signal {self.signal:g}"]
        if self.hard:
            parts.append(f"{self.hard:.0%} hard rows")
        if self.weights:
            parts.append(f"{self.weights} weights")
        return ", ".join(parts)

    def sample(self, random: np.random.Generator) -> Rows:
        """Draw a sample with two equal blocks, and again until both classes can be split."""
        while True:
            rows = self._draw(self.n, 2, self.weights, random)
            if np.bincount(rows.y_true, minlength=2).min() >= MIN_CLASS_SIZE:
                return rows

    def fresh_rows(self, n: int, random: np.random.Generator) -> Rows:
        """Draw one block of `n` rows, on which a fitted model shows its true score."""
        return self._draw(n, 1, None, random)

    def _draw(self, n: int, n_blocks: int, kind: str | None, random: np.random.Generator) -> Rows:
        shares = np.outer([1 - self.positives, self.positives], [1 - self.hard, self.hard]).ravel()
        by_cell = np.ones(4)
        if kind == "informative":
            by_cell = np.outer([1, POSITIVE_WEIGHT], [1, HARD_WEIGHT]).ravel()
        cells = random.choice(4, n, p=shares / by_cell / np.sum(shares / by_cell))
        y_true, is_hard = cells // 2, cells % 2 == 1
        strengths = self.signal * np.where(is_hard, HARD_SIGNAL, 1.0)
        means = strengths[:, None] * (class_means(2)[y_true] - class_means(2).mean(axis=0))
        blocks = [means + random.normal(size=means.shape) for _ in range(n_blocks)]
        weights = by_cell[cells] * random.lognormal(0, WEIGHT_SPREADS[kind], n)
        amounts = MEAN_AMOUNT * random.lognormal(-0.5, 1, n)
        return Rows(blocks, y_true, is_hard, amounts, weights if kind else None)
