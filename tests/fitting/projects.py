"""A user's folder, whose classifier is a tree that takes its depth from somewhere."""

import importlib
import os
import sys
import textwrap
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import harness

MINE = """\
import importlib, os, subprocess, sys
from pathlib import Path
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier
{top}

class Mine(ClassifierMixin, BaseEstimator):
    def __init__(self, weights=None):
        self.weights = weights

    def fit(self, X, y):
{body}
        self.tree_ = DecisionTreeClassifier(max_depth=int(depth), random_state=0).fit(X, y)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)
"""
FOLDS = 3
STUDY = {"protocol": {"name": "kfold", "folds": FOLDS}, "metrics": ["accuracy"]}
OLD_TIME = 1_600_000_000


def source(body, top=""):
    """Return a module with the class `Mine`, whose `fit` runs `body` to set `depth`."""
    return MINE.format(top=top, body=textwrap.indent(body, " " * 8))


def make_data(seed=0):
    """Return data on which each depth up to 6 gives other predictions."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(240, 3))
    return X, (X[:, 0] * X[:, 1] + random.normal(0, 0.3, len(X)) > 0).astype(int)


def predictions(results, classifier="m"):
    table = results.predictions
    return table[table.classifier == classifier].prediction.tolist()


@cache
def expect(depth, seed=0):
    """Return the predictions of scikit-learn's own tree of this depth."""
    tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
    return predictions(harness.evaluate(*make_data(seed), {"m": tree}, executor="inline", **STUDY))


def find_depth(results, classifier="m", seed=0):
    """Return the depth that a study fitted, or None if its folds were of different depths."""
    assert results.complete, results.failures
    found = predictions(results, classifier)
    return next((depth for depth in range(1, 7) if found == expect(depth, seed)), None)


class Project:
    """The working folder, which is on `sys.path` as it is for a script."""

    def __init__(self, folder, monkeypatch, executor):
        self.folder, self.executor = folder, executor
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Workers read it from here.

    def write(self, files):
        """Write files, all with one old time, so that only their content can show an edit."""
        for name, text in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            os.utime(path, (OLD_TIME, OLD_TIME))
        importlib.invalidate_caches()

    def restart(self):
        """Unload the project's modules, as starting Python again would."""
        places = {name: list_places(module) for name, module in list(sys.modules.items())}
        for name, paths in places.items():
            if any(str(Path(path).absolute()).startswith(str(self.folder)) for path in paths):
                del sys.modules[name]

    def make(self, module="mine", **arguments):
        return importlib.import_module(module).Mine(**arguments)

    def evaluate(self, classifiers, seed=0, **options):
        options = STUDY | {"cache": "cache", "executor": self.executor} | options
        named = classifiers if isinstance(classifiers, dict) else {"m": classifiers}
        return harness.evaluate(*make_data(seed), named, **options)

    def run(self, module="mine", **arguments):
        """Run the study as a new Python process would."""
        self.restart()
        return self.evaluate(self.make(module, **arguments))


def list_places(module):
    found = vars(module) if type(module) is type(sys) else {}
    if found.get("__file__"):
        return [found["__file__"]]
    return getattr(found.get("__path__"), "_path", [])
