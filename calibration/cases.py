"""The simulated problems.

A case draws blocks of features that are independent given the class and identically distributed.
One learner on two such blocks is a null that is true by construction. A further block with less
signal gives a real gap.
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from harness.arrays import Floats, Ints

LEARNERS = {
    "logistic": LogisticRegression(),
    "naive Bayes": GaussianNB(),
    "1-NN": KNeighborsClassifier(1, algorithm="brute"),
    "stump": DecisionTreeClassifier(max_depth=1),
    "tree": DecisionTreeClassifier(),
    "forest": RandomForestClassifier(10),
}
SHARES = {
    "balanced": (0.5, 0.5),
    "10% positives": (0.9, 0.1),
    "3 classes": (0.5, 0.3, 0.2),
    "grouped": (0.5, 0.5),
}
FEATURES = 4
GROUP_SIZE = 6
WEAKER = 0.6


@dataclass(frozen=True)
class Sample:
    blocks: list[Floats]
    truth: Ints
    groups: Ints | None


@dataclass(frozen=True)
class Case:
    """`signal` is the distance between class means, in standard deviations."""

    learner: str
    kind: str
    n: int
    signal: float
    gap: bool = False
    equals: int = 2
    protocol: str = "repeated_kfold"

    @property
    def name(self) -> str:
        return f"{self.learner}, {self.kind}, n={self.n}, signal {self.signal:g}"

    def random(self, draw: int) -> np.random.Generator:
        """Other protocols on the same case see the same data."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), draw])

    def sample(self, n: int, random: np.random.Generator) -> Sample:
        """Draw `n` records, and again until every class has three rows or groups."""
        shares, size = SHARES[self.kind], GROUP_SIZE if self.kind == "grouped" else 1
        labels = np.zeros(0, int)
        while np.bincount(labels, minlength=len(shares)).min() < 3:
            labels = random.choice(len(shares), n // size, p=shares)
        unit = np.repeat(np.arange(len(labels)), size)
        means = _means(len(shares))[labels[unit]]
        blocks = []
        for strength in [1.0] * self.equals + ([WEAKER] if self.gap else []):
            noise = random.normal(size=means.shape)
            if size > 1:  # Half of the variance is the group's own.
                noise = (noise + random.normal(size=(len(labels), FEATURES))[unit]) / np.sqrt(2)
            blocks.append(strength * self.signal * means + noise)
        return Sample(blocks, labels[unit], unit if size > 1 else None)


def _means(classes: int) -> Floats:
    """Class means at distance 1, in directions that no single feature has."""
    directions = np.array([[0.8, 0.5, 0.33, 0.0], [-0.33, 0.0, 0.8, 0.5]])
    corners = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, np.sqrt(0.75)]])
    return corners[:classes] @ directions


REPORTED = [
    Case("logistic", "balanced", 60, 1.5, gap=True),
    Case("logistic", "balanced", 300, 0.3),
    Case("logistic", "10% positives", 150, 1.5),
    Case("logistic", "3 classes", 1000, 2.0, gap=True),
    Case("logistic", "grouped", 180, 1.5, gap=True),
    Case("naive Bayes", "balanced", 200, 1.5, gap=True, equals=5),
    Case("naive Bayes", "balanced", 100, 3.5),
    Case("naive Bayes", "10% positives", 500, 2.0, gap=True),
    Case("naive Bayes", "3 classes", 90, 1.5),
    Case("1-NN", "balanced", 100, 1.0),
    Case("1-NN", "10% positives", 300, 2.0, gap=True),
    Case("1-NN", "grouped", 360, 2.0),
    Case("stump", "balanced", 80, 1.5, equals=5),
    Case("stump", "balanced", 1000, 1.0, gap=True),
    Case("stump", "10% positives", 200, 2.5),
    Case("tree", "balanced", 150, 2.0, gap=True, equals=5),
    Case("tree", "10% positives", 60, 2.0),
    Case("tree", "3 classes", 300, 2.0, gap=True),
    Case("forest", "balanced", 120, 1.5),
    Case("forest", "10% positives", 400, 2.0),
]
"""The cases of the published figures. No interval or test was tuned on them."""

_FEW = [replace(REPORTED[index], equals=2) for index in (5, 7, 15)]
OTHER_PROTOCOLS = [
    replace(case, protocol=protocol)
    for protocol in ("kfold", "holdout", "five_by_two", "subsampling", "bootstrap")
    for case in _FEW
]

TUNING = [
    Case("logistic", "balanced", 70, 0.5),
    Case("logistic", "10% positives", 100, 1.0),
    Case("logistic", "balanced", 80, 3.0),
    Case("naive Bayes", "10% positives", 80, 2.0),
    Case("naive Bayes", "balanced", 600, 1.0),
    Case("naive Bayes", "grouped", 120, 2.0),
    Case("1-NN", "3 classes", 120, 2.5),
    Case("1-NN", "10% positives", 100, 1.5),
    Case("stump", "balanced", 200, 1.0),
    Case("stump", "10% positives", 300, 2.0),
    Case("stump", "3 classes", 100, 2.0),
    Case("tree", "balanced", 70, 3.5),
    Case("tree", "10% positives", 250, 1.5),
    Case("tree", "grouped", 240, 1.5),
]
"""The cases to try changes on."""
