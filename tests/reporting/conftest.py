"""Results of every kind, made once, and readers for what is written of them."""

from dataclasses import dataclass, field, replace
from functools import cache
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.options import Options
from harness.reporting import write_report
from harness.results import Job
from harness.workflows.sweep import combine_jobs

AWKWARD = (">50K", "<=50K", "a/b", "<b>x</b>", "[red]", "$x$", "${y}", "=1+1", "a|b", "_x")
AWKWARD += ("\x1b[31mq", "日本語")
FOLDS = {"name": "kfold", "folds": 4}


class Unlucky(GaussianNB):
    """Fails wherever it has to learn from the row with the greatest first feature."""

    def fit(self, X, y):
        if X[:, 0].max() == rows()[0][:, 0].max():
            raise ValueError("no luck")
        return super().fit(X, y)


class Hopeless(GaussianNB):
    def fit(self, X, y):
        raise ValueError("never")


class NeedsDuplicates(GaussianNB):
    """Fits a bootstrap resample, and fails on the whole data set."""

    def fit(self, X, y):
        if len(np.unique(X, axis=0)) == len(X):
            raise ValueError("no duplicates")
        return super().fit(X, y)


def rows(n_rows=240, classes=2, seed=0):
    shares = [0.7] if classes == 2 else None
    return make_classification(
        n_rows, 8, n_informative=6, n_classes=classes, weights=shares, random_state=seed
    )


def three():
    return {"tree": DecisionTreeClassifier(), "logistic": LogisticRegression(), "nb": GaussianNB()}


def study(classifiers=None, data=None, **options):
    options = {"protocol": FOLDS, "executor": "inline"} | options
    return harness.evaluate(*(data or rows()), classifiers or three(), **options)


def swept(key, runs):
    jobs = [
        (Job(str(index), {key: str(value)}, None if run else "it broke"), run)
        for index, (value, run) in enumerate(runs.items())
    ]
    return combine_jobs(jobs, jobs[0][1].options)


def awkward():
    X, y = rows(classes=len(AWKWARD))
    trees = {name: DecisionTreeClassifier(max_depth=i + 1) for i, name in enumerate(AWKWARD)}
    options = {"metrics": ["accuracy", "roc_auc"], "dataset": {"name": " ".join(AWKWARD)}}
    return study(trees, (X, np.array(AWKWARD)[y]), **options)


def crowded():
    random = np.random.default_rng(0)
    labels = np.array([f"a class with a long label, number {i}" for i in range(50)])
    truth = np.arange(500) % 50
    frame = pd.DataFrame({"truth": labels[truth]})
    for index in range(30):
        is_right = random.random(500) < 0.3 + index / 50
        y_pred = np.where(is_right, truth, random.integers(50, size=500))
        frame[f"a classifier with a long name (depth={index}, leaves=10)"] = labels[y_pred]
    return harness.score(frame, truth="truth", prediction=list(frame)[1:], metrics=["accuracy"])


def imported(**columns):
    X, y = rows()
    frame = pd.DataFrame({"y": y, "s": X[:, 0], "t": X[:, 1]})
    frame = frame.assign(p=(frame.s > 0).astype(int), q=(frame.t > 0).astype(int))
    return harness.score(frame[["y", *next(iter(columns.values()))]], truth="y", **columns)


def depth(value):
    return study({"tree": DecisionTreeClassifier(max_depth=value), "nb": GaussianNB()})


def stopped():
    """Take the failures off a classifier that lacks splits, which leaves it stopped."""
    results = study({"unlucky": Unlucky(), **three()})
    (leaderboard,) = results.leaderboards
    classifiers = dict(leaderboard.benchmark.classifiers)
    classifiers["unlucky"] = replace(classifiers["unlucky"], failures=())
    benchmark = replace(leaderboard.benchmark, classifiers=classifiers)
    return replace(results, leaderboards=(replace(leaderboard, benchmark=benchmark),))


def long_names():
    """Seven classifiers whose names are too long for a legend. The last has no probabilities."""
    name = "a decision tree with a rather long name (criterion=gini, max_depth={})"
    trees = {name.format(n): DecisionTreeClassifier(max_depth=n) for n in range(1, 7)}
    return study(trees | {"a ridge classifier with a name that is as long": RidgeClassifier()})


def validation():
    """A study with everything that a decision may ask for. Its columns have awkward names."""
    X, y = rows(400)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(X).add_prefix("x").assign(amount=random.gamma(2, 3, len(y)))
    frame[AWKWARD[3]] = random.choice(AWKWARD[:3], len(y), p=[0.6, 0.35, 0.05])
    frame["weight"], frame["id"] = random.uniform(0.5, 2, len(y)), [f"<i>{i}" for i in range(400)]
    # The labels are reversed in one subgroup, so that every classifier does worse there.
    y = np.where((frame[AWKWARD[3]] == AWKWARD[1]) & (random.random(len(y)) < 0.6), 1 - y, y)
    classifiers = {
        "logistic": LogisticRegression(max_iter=1000),
        "without": {"estimator": LogisticRegression(max_iter=1000), "drop": ["x0", "x1", "x2"]},
    }
    return study(
        classifiers,
        (frame, y),
        dataset={"positive": 1, "prevalence": 0.3, "sample_weight": "weight", "row_id": "id"},
        costs={"fn": "amount", "fp": 1},
        threshold={"fpr": 0.2},
        metrics=[
            "roc_auc",
            "recall",
            "cost",
            "calibration_slope",
            "net_benefit_0.2",
            "lr_positive",
        ],
        rank_by="roc_auc",
        slices=[AWKWARD[3]],
        learning_curve=[0.2, 0.5],
        compare={"at_least": {"roc_auc": 0.4}, "at_most": {"fpr": 0.05}, "fail_on": ["leak"]},
        final_test={"size": 0.25},
        final_model="best",
        errors={"show_values": True},
    )


def by_dataset(names):
    table = np.random.default_rng(0).random((len(names), len(names))) + np.arange(len(names)) / 3
    frame = pd.DataFrame(table, columns=names)
    frame.insert(0, "dataset", names)
    return harness.compare(datasets=frame)


TUNED = {"estimator": RidgeClassifier(), "tune": {"space": {"alpha": [1, 1000]}}}
TEXTBOOK = pd.DataFrame({"A": [0.62, 0.47, 0.70, 0.72, 0.69], "B": [0.57, 0.57, 0.63, 0.53, 0.72]})
KINDS = {
    "binary": lambda: study(
        {"majority": DummyClassifier(), **three()}, protocol={"folds": 4, "repeats": 2}
    ),
    "multiclass": lambda: study(data=rows(classes=4), protocol={"name": "bootstrap", "repeats": 4}),
    "multilabel": lambda: study(data=make_multilabel_classification(150, random_state=0)),
    "costs": lambda: study(
        three() | {"ridge": TUNED},
        costs={"fn": 5, "fp": 1},
        compare={"test": "bayes", "margin": 0.02, "baseline": "nb", "gate": "tree"},
    ),
    "tuned": lambda: study(
        threshold="f1", rank_by="f1", protocol="holdout", compare={"working": True}
    ),
    "failed": lambda: study({"unlucky": Unlucky(), "hopeless": Hopeless(), **three()}),
    "all_failed": lambda: study({"hopeless": Hopeless()}),
    "failed_refit": lambda: study(
        {"picky": NeedsDuplicates(), "logistic": LogisticRegression()},
        protocol={"name": "bootstrap", "repeats": 4},
    ),
    "stopped": stopped,
    "loo": lambda: study(data=rows(24), protocol="loo", metrics=["accuracy"]),
    "scores": lambda: imported(score=["s", "t"]),
    "decisions": lambda: imported(prediction=["p", "q"]),
    "sweep": lambda: swept(
        "classifiers.tree.estimator.max_depth",
        {value: depth(value) for value in (1, 2, 8, None)} | {0: None},
    ),
    "protocols": lambda: swept(
        "protocol",
        {"kfold": study(), "bootstrap": study(protocol={"name": "bootstrap", "repeats": 4})},
    ),
    "sizes": lambda: swept("dataset.rows", {n: study(data=rows(n)) for n in (60, 200)}),
    "no_job": lambda: combine_jobs([(Job("0", {"seed": "1"}, "it broke"), None)], Options()),
    "folds": lambda: harness.compare(folds=TEXTBOOK, compare={"working": True}),
    "datasets": lambda: by_dataset(AWKWARD),
    "awkward": awkward,
    "crowded": crowded,
    "long_names": long_names,
    "validation": validation,
    "race": lambda: study(
        {f"depth {n}": DecisionTreeClassifier(max_depth=n) for n in (1, 2, 3, 4, 8)} | three(),
        protocol={"folds": 4, "repeats": 3},
        metrics=["accuracy", "roc_auc"],
        race=True,
    ),
}


@pytest.fixture(scope="session")
def made():
    """Return the results of a kind."""
    return cache(lambda kind: KINDS[kind]())


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def reported(made, tmp_path_factory):
    """Return the folder that holds the report of a kind."""

    @cache
    def write(kind):
        folder = tmp_path_factory.mktemp(kind)
        write_report(made(kind), folder)
        return folder

    return write


@pytest.fixture(scope="session")
def awkward_texts():
    """The awkward names, as they should show."""
    return [name.replace("\x1b", r"\x1b") for name in AWKWARD]


@dataclass
class Node:
    tag: str
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def all(self, *tags):
        nodes = [child for child in self.children if isinstance(child, Node)]
        found = []
        for node in nodes:
            if node.tag in tags:
                found.append(node)
            found += node.all(*tags)
        return found

    def texts(self, *tags):
        return [node.text.strip() for node in self.all(*tags)]

    def section(self, title):
        return next(node for node in self.all("section") if node.texts("h2")[0] == title)

    @property
    def rows(self):
        """The text in each row of the first table, without the cells that hold only a drawing."""
        lines = self.all("table")[0].all("tr")
        return [
            [c.text.strip() for c in line.all("th", "td") if not c.all("div")] for line in lines
        ]


class Tree(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Node("")]

    def handle_starttag(self, tag, attrs):
        self.open[-1].children.append(node := Node(tag))
        if tag not in ("meta", "link", "wbr"):
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


@pytest.fixture(scope="session")
def parsed():
    """Return the tree of some HTML, whose tags must be balanced."""

    def parse(html):
        tree = Tree()
        tree.feed(html)
        (root,) = tree.open
        return root

    return parse


@pytest.fixture(scope="session")
def page(reported, parsed):
    return cache(lambda kind: parsed((reported(kind) / "report.html").read_text(encoding="utf-8")))
