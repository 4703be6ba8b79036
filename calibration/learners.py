"""The learners of the simulation.

The simulation makes millions of small fits, in which scikit-learn spends most of the time checking
its input. These classes predict as its estimators do, which the tests confirm, without the checks.
Only logistic regression and naive Bayes take sampling weights.
"""

from typing import Self

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from harness.arrays import Floats, Ints


class QuickClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that predicts the most probable class."""

    classes_: Ints

    def predict(self, X: Floats) -> Ints:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Floats) -> Floats:
        raise NotImplementedError

    def _learn_classes(self, y: Ints) -> Floats:
        """Set `classes_`, and return y with a column of 0 and 1 for each class."""
        self.classes_ = np.unique(y)
        return np.asarray(y[:, None] == self.classes_, dtype=float)


class Logistic(QuickClassifier):
    """`LogisticRegression`, solved by Newton's method."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        indicators, X = self._learn_classes(y), _add_intercept(X)
        weighted = X if sample_weight is None else X * sample_weight[:, None]
        # Two classes need one column of coefficients.
        targets = indicators[:, 1:] if len(self.classes_) == 2 else indicators
        n_columns = targets.shape[1]
        penalty = np.tile([1 / self.C] * (X.shape[1] - 1) + [1e-8], n_columns)
        self.coef_ = np.zeros((n_columns, X.shape[1]))
        for _ in range(30):
            p = self._probabilities(X)[:, -n_columns:]
            gradient = ((p - targets).T @ weighted).ravel() + penalty * self.coef_.ravel()
            blocks = [
                [(weighted.T * (p[:, a] * ((a == b) - p[:, b]))) @ X for b in range(n_columns)]
                for a in range(n_columns)
            ]
            hessian = np.vstack([np.hstack(row) for row in blocks]) + np.diag(penalty)
            step = np.linalg.solve(hessian, gradient)
            self.coef_ -= step.reshape(self.coef_.shape)
            if gradient @ step < 1e-6:
                return self
        # Full steps can overshoot where the classes are separable.
        exact = LogisticRegression(C=self.C, max_iter=1000).fit(X[:, :-1], y, sample_weight)
        self.coef_ = np.column_stack([exact.coef_, exact.intercept_])
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return self._probabilities(_add_intercept(X))

    def _probabilities(self, X: Floats) -> Floats:
        logits = X @ self.coef_.T
        if len(self.coef_) == 1:
            return np.asarray(expit(logits * [-1, 1]))
        return np.asarray(softmax(logits, axis=1))


def _add_intercept(X: Floats) -> Floats:
    return np.column_stack([X, np.ones(len(X))])


class NaiveBayes(QuickClassifier):
    """`GaussianNB`, with the classes' shares as its priors or with equal ones."""

    def __init__(self, equal_priors: bool = False) -> None:
        self.equal_priors = equal_priors

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        indicators = self._learn_classes(y)
        weighted = indicators if sample_weight is None else indicators * sample_weight[:, None]
        counts = weighted.sum(axis=0)
        weights = (weighted / counts).T
        self.theta_ = weights @ X
        self.var_ = weights @ (X - indicators @ self.theta_) ** 2 + 1e-9 * X.var(axis=0).max()
        self.log_prior_ = np.zeros(len(counts)) if self.equal_priors else np.log(counts)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        deviance = (X[:, None] - self.theta_) ** 2 / self.var_ + np.log(self.var_)
        return np.asarray(softmax(self.log_prior_ - deviance.sum(axis=2) / 2, axis=1))


class Neighbours(QuickClassifier):
    """`KNeighborsClassifier`."""

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: Floats, y: Ints) -> Self:
        self.X_, self.indicators_ = X, self._learn_classes(y)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        distances = (self.X_**2).sum(axis=1) - 2 * X @ self.X_.T
        if self.n_neighbors == 1:
            return np.asarray(self.indicators_[distances.argmin(axis=1)])
        nearest = np.argpartition(distances, self.n_neighbors)[:, : self.n_neighbors]
        return np.asarray(self.indicators_[nearest].mean(axis=1))


class Trees(QuickClassifier):
    """`DecisionTreeClassifier`, or with several trees `RandomForestClassifier`.

    A regression tree on the classes' indicators makes the same splits as Gini impurity does.
    """

    def __init__(
        self, n_trees: int = 1, max_depth: int | None = None, random_state: int | None = None
    ) -> None:
        self.n_trees, self.max_depth, self.random_state = n_trees, max_depth, random_state

    def fit(self, X: Floats, y: Ints) -> Self:
        indicators, X = self._learn_classes(y), X.astype(np.float32)
        random, is_forest = np.random.RandomState(self.random_state), self.n_trees > 1
        self.trees_ = []
        for _ in range(self.n_trees):
            tree = DecisionTreeRegressor(
                max_depth=self.max_depth,
                max_features="sqrt" if is_forest else None,
                random_state=random,
            )
            rows = random.randint(len(y), size=len(y)) if is_forest else slice(None)
            self.trees_.append(tree.fit(X[rows], indicators[rows], check_input=False))
        return self

    def predict_proba(self, X: Floats) -> Floats:
        X = X.astype(np.float32)
        by_tree = [tree.tree_.predict(X).reshape(len(X), -1) for tree in self.trees_]
        return np.asarray(np.mean(by_tree, axis=0))


LEARNERS = {
    "logistic": Logistic(),
    "penalised logistic": Logistic(C=0.01),
    "naive Bayes": NaiveBayes(),
    "naive Bayes with equal priors": NaiveBayes(equal_priors=True),
    "1-NN": Neighbours(1),
    "5-NN": Neighbours(5),
    "stump": Trees(max_depth=1),
    "shallow tree": Trees(max_depth=3),
    "tree": Trees(),
    "small forest": Trees(3, max_depth=3),
    "forest": Trees(10),
    "boosting": LGBMClassifier(
        n_estimators=30, num_leaves=4, learning_rate=0.2, min_child_samples=5, n_jobs=1, verbose=-1
    ),
}
