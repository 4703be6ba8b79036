"""A classifier that misbehaves on demand. Tests copy this file to stand as a user's module."""

import ctypes
import os
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Moody(ClassifierMixin, BaseEstimator):
    """Picks the nearest class mean. Each fit leaves a file named after `diary` and its process."""

    def __init__(self, mood="calm", seconds=0.0, diary=None, only_rows=None, random_state=None):
        self.mood = mood
        self.seconds = seconds
        self.diary = diary
        self.only_rows = only_rows
        self.random_state = random_state

    def fit(self, X, y):
        self.mood_ = self.mood if self.only_rows in (None, len(y)) else "calm"
        if self.diary:
            Path(f"{self.diary}-{os.getpid()}-{time.time_ns()}").touch()
        time.sleep(600 if self.mood_ == "hang" else self.seconds)
        if self.mood_ == "raise":
            raise RuntimeError("not today")
        if self.mood_ == "crash":
            ctypes.string_at(0)
        if self.mood_ == "warn":
            warnings.warn(f"uneasy about {len(y)} rows", stacklevel=1)
        if self.mood_ == "vandal":
            X[:] = 0
        if self.mood_ == "chatty":
            print("chatter")
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.means_ += np.random.default_rng(self.random_state).normal(0, 0.1, self.means_.shape)
        return self

    def predict_proba(self, X):
        closeness = 1 / (1 + ((X[:, None] - self.means_) ** 2).sum(axis=2))
        return (
            closeness
            / closeness.sum(axis=1, keepdims=True)
            * (np.nan if self.mood_ == "nan" else 1)
        )

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
