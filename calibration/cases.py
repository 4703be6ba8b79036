"""The cases of the simulation: which learner is fitted on which population, and how."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from calibration.populations import BUILTIN, Gaussian, RealRows
from harness.options import ProtocolOptions, Threshold


@dataclass(frozen=True)
class Case:
    """One setting whose error rates are measured.

    Attributes:
        gap: Whether the learner is also fitted on a weaker block, to measure power.
        equals: On how many equal blocks it is fitted.
        rival: Another learner on the same features, which takes the place of the equal blocks.
        miss_cost: The cost of a false negative, where a false positive costs 1.
        one_model: Whether all blocks share their training rows' features, so that one fitted model
            is tested on each.
        runs: How many times each model is trained with another seed, for one test set.
        published: Whether the published methods get their further fits.
    """

    learner: str
    population: Gaussian | RealRows
    gap: bool = False
    equals: int = 2
    rival: str | None = None
    protocol: ProtocolOptions = field(default_factory=ProtocolOptions)
    threshold: Threshold = "auto"
    miss_cost: float | None = None
    one_model: bool = False
    runs: int = 1
    published: bool = False

    @property
    def name(self) -> str:
        """What is fitted on what, and how it decides. It leaves out the protocol."""
        parts = [
            self.learner if self.rival is None else f"{self.learner} against {self.rival}",
            self.population.name,
        ]
        if self.threshold != "auto":
            parts.append(f"threshold={self.threshold}")
        if self.miss_cost:
            parts.append(f"a miss costs {self.miss_cost:g}")
        if self.runs > 1:
            parts.append(f"{self.runs} seeds")
        return ", ".join(parts)

    @property
    def protocol_name(self) -> str:
        protocol = self.protocol
        if protocol.folds and protocol.repeats:
            return f"{protocol.folds}-fold x {protocol.repeats}"
        return protocol.name

    @property
    def fixes_training_rows(self) -> bool:
        """Whether the default interval is about these training rows, and not about the learner."""
        return self.one_model or self.runs > 1

    def random(self, draw: int) -> np.random.Generator:
        """Return the generator of one draw. Other protocols on the same case see the same data."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), draw])


def _case(learner: str, kind: str, n: int, signal: float, **settings: object) -> Case:
    return Case(learner, Gaussian(kind, n, signal), **settings)  # type: ignore[arg-type]


def on_real_rows(population: RealRows) -> list[Case]:
    """Return a case for each of five learners on a real data set."""
    learners = ("logistic", "penalised logistic", "naive Bayes", "5-NN", "shallow tree")
    return [Case(learner, population, gap=True) for learner in learners]


def under_other_protocols(cases: list[Case]) -> list[Case]:
    """Return these cases under each protocol that resamples, other than the default."""
    protocols = [
        ProtocolOptions(name="kfold"),
        ProtocolOptions(folds=10, repeats=2),
        ProtocolOptions(name="five_by_two"),
        ProtocolOptions(name="subsampling"),
        ProtocolOptions(name="bootstrap"),
    ]
    return [replace(case, protocol=one, equals=2) for one in protocols for case in cases]


CORE = [
    _case("logistic", "balanced", 60, 1.5, gap=True),
    _case("logistic", "balanced", 300, 0.3),
    _case("logistic", "10% positives", 150, 1.5),
    _case("logistic", "3 classes", 1000, 2.0, gap=True),
    _case("logistic", "grouped", 180, 1.5, gap=True),
    _case("naive Bayes", "balanced", 200, 1.5, gap=True, equals=5),
    _case("naive Bayes", "balanced", 100, 3.5),
    _case("naive Bayes", "10% positives", 500, 2.0, gap=True),
    _case("naive Bayes", "3 classes", 90, 1.5),
    _case("1-NN", "balanced", 100, 1.0),
    _case("1-NN", "10% positives", 300, 2.0, gap=True),
    _case("1-NN", "grouped", 360, 2.0),
    _case("stump", "balanced", 80, 1.5, equals=5),
    _case("stump", "balanced", 1000, 1.0, gap=True),
    _case("stump", "10% positives", 200, 2.5),
    _case("tree", "balanced", 150, 2.0, gap=True, equals=5),
    _case("tree", "10% positives", 60, 2.0),
    _case("tree", "3 classes", 300, 2.0, gap=True),
    _case("forest", "balanced", 120, 1.5),
    _case("forest", "10% positives", 400, 2.0),
]

HARDER = [
    _case("penalised logistic", "balanced", 200, 1.5, gap=True),
    _case("penalised logistic", "25% positives", 400, 2.0),
    _case("naive Bayes with equal priors", "10% positives", 300, 1.5, gap=True),
    _case("stump", "25% positives", 300, 1.5),
    _case("boosting", "25% positives", 200, 1.5, gap=True),
    _case("logistic", "25% positives", 250, 1.5, gap=True, threshold=0.3),
    _case("naive Bayes", "10% positives", 400, 1.5, gap=True, miss_cost=5),
    _case("naive Bayes", "25% positives", 200, 1.5, threshold="f1"),
]

UNLIKE = [
    _case("logistic", "balanced", 200, 1.5, rival="naive Bayes"),
    _case("logistic", "25% positives", 300, 1.5, rival="tree"),
    _case("naive Bayes", "3 classes", 150, 2.0, rival="5-NN"),
    _case("logistic", "balanced", 400, 1.5, rival="stump"),
]

MIXED_GROUPS = [
    _case("logistic", "mixed groups", 400, 1.5, gap=True),
    _case("naive Bayes", "mixed groups", 600, 2.0, gap=True),
]

REAL = [case for name in BUILTIN for case in on_real_rows(RealRows(name))]

_FORWARD, _HOLDOUT = ProtocolOptions(name="forward"), ProtocolOptions(name="holdout")
TIME_ORDER = [
    _case("logistic", "drifting", 600, 1.5, gap=True, protocol=_FORWARD),
    _case("tree", "drifting", 300, 2.0, protocol=_FORWARD),
    _case("penalised logistic", "balanced", 400, 1.5, protocol=_FORWARD),
    _case("naive Bayes", "10% positives", 500, 2.0, gap=True, protocol=_FORWARD),
]

ONE_TEST_SET = [
    replace(case, equals=2, protocol=_HOLDOUT, one_model=True)
    for case in (
        *(CORE[index] for index in (2, 4, 5, 7, 17)),
        _case("logistic", "25% positives", 120, 1.0),
        _case("naive Bayes", "balanced", 450, 3.0, gap=True),
        _case("5-NN", "10% positives", 300, 2.0),
        _case("shallow tree", "10% positives", 240, 2.0),
        _case("5-NN", "25% positives", 90, 1.5),
        _case("forest", "25% positives", 120, 2.0),
        _case("5-NN", "balanced", 210, 2.5),
    )
]

SEEDS = [
    _case("small forest", "balanced", 3000, 1.5, gap=True, protocol=_HOLDOUT, runs=3),
    _case("small forest", "25% positives", 1500, 2.0, gap=True, protocol=_HOLDOUT, runs=5),
    _case("small forest", "3 classes", 450, 2.0, gap=True, protocol=_HOLDOUT, runs=10),
]

OTHER_PROTOCOLS = under_other_protocols([CORE[5], CORE[7], CORE[15], HARDER[0]])

PUBLISHED = [
    replace(case, equals=2, published=True)
    for case in (*(CORE[index] for index in (0, 5, 7, 9, 12, 15)), HARDER[0])
]

SUITES = {
    "standard": CORE,
    "harder learners, thresholds and costs": HARDER,
    "unlike learners": UNLIKE,
    "groups of mixed classes": MIXED_GROUPS,
    "real rows": REAL,
    "time order": TIME_ORDER,
    "one test set": ONE_TEST_SET,
    "seeds": SEEDS,
}

TUNING = [
    _case("logistic", "balanced", 70, 0.5),
    _case("logistic", "10% positives", 100, 1.0),
    _case("logistic", "balanced", 80, 3.0, gap=True),
    _case("logistic", "balanced", 500, 0.4),
    _case("logistic", "25% positives", 400, 1.5, gap=True),
    _case("logistic", "grouped", 300, 2.0, gap=True),
    _case("penalised logistic", "balanced", 100, 1.0),
    _case("penalised logistic", "3 classes", 300, 2.0, gap=True),
    _case("penalised logistic", "grouped", 240, 1.5),
    _case("naive Bayes", "10% positives", 80, 2.0),
    _case("naive Bayes", "10% positives", 350, 2.5, gap=True),
    _case("naive Bayes", "balanced", 600, 1.0, gap=True),
    _case("naive Bayes", "3 classes", 150, 2.0, gap=True),
    _case("naive Bayes", "grouped", 120, 2.0),
    _case("naive Bayes with equal priors", "25% positives", 150, 1.0),
    _case("1-NN", "3 classes", 120, 2.5, gap=True),
    _case("1-NN", "10% positives", 100, 1.5),
    _case("1-NN", "balanced", 400, 1.5, gap=True),
    _case("1-NN", "grouped", 240, 1.5),
    _case("5-NN", "25% positives", 200, 2.0, gap=True),
    _case("stump", "balanced", 200, 1.0),
    _case("stump", "balanced", 700, 1.3, gap=True),
    _case("stump", "10% positives", 300, 2.0),
    _case("stump", "25% positives", 150, 2.0),
    _case("stump", "3 classes", 100, 2.0),
    _case("shallow tree", "25% positives", 300, 2.0, gap=True),
    _case("tree", "balanced", 70, 3.5, gap=True),
    _case("tree", "10% positives", 250, 1.5),
    _case("tree", "balanced", 400, 1.5, gap=True),
    _case("tree", "grouped", 240, 1.5),
    _case("logistic", "10% positives", 300, 1.5, gap=True, threshold=0.15),
    _case("logistic", "25% positives", 150, 1.0, miss_cost=3),
    _case("logistic", "25% positives", 150, 2.0, rival="naive Bayes"),
    _case("logistic", "balanced", 300, 1.0, rival="shallow tree"),
    _case("naive Bayes", "balanced", 100, 2.0, rival="1-NN"),
]
"""The cases to try changes on. None of the others was used to choose a rule or a constant."""
