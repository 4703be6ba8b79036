"""Typed columns -> a numeric matrix, as a scikit-learn transformer that is fitted per split."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from harness.arrays import Array, Floats
from harness.options import Preprocess

DENSE_WIDTH = 500
"""One-hot columns beyond this many are held in a sparse matrix."""
WORD = r"\w+"


class Codes(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Number the categories seen in training: -1 is any other, and `gap` a missing value.

    It is OrdinalEncoder's job, done through pandas' own codes in a twentieth of the time.
    """

    def __init__(self, gap: float = -2.0) -> None:
        self.gap = gap

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.levels_ = [
            column.cat.remove_unused_categories().cat.categories.sort_values()
            for _, column in X.items()
        ]
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        return np.column_stack(
            [
                np.append(levels.get_indexer(column.cat.categories), self.gap)[column.cat.codes]
                for levels, (_, column) in zip(self.levels_, X.items(), strict=True)
            ]
        )


def by_role(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Sort columns by the role that their dtype stands for."""
    roles: dict[str, list[str]] = {"numeric": [], "categorical": [], "date": [], "text": []}
    for name, dtype in frame.dtypes.items():
        kind = {"f": "numeric", "i": "numeric", "b": "numeric", "M": "date"}.get(dtype.kind, "text")
        roles["categorical" if isinstance(dtype, pd.CategoricalDtype) else kind].append(name)
    return roles


def as_numbers(frame: pd.DataFrame) -> Floats:
    """Keep numbers, and turn each date into its day count, month, weekday and hour."""
    dates = by_role(frame)["date"]
    if not dates:
        return np.asarray(frame.to_numpy(dtype=float))
    parts = [frame.drop(columns=dates).to_numpy(dtype=float)]
    for name in dates:
        date = frame[name].dt.tz_localize(None)
        days = (date - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
        parts += [days, date.dt.month, date.dt.day_of_week, date.dt.hour]
    return np.column_stack(parts).astype(float)


def as_documents(column: pd.Series) -> Array:
    return np.asarray(column.fillna("").to_numpy(dtype=object))


def stays_sparse(features: Any, options: Preprocess) -> bool:
    if sparse.issparse(features):
        return True
    roles = by_role(features)
    levels = (len(features[name].cat.categories) for name in roles["categorical"])
    width = sum(min(count, options.max_categories) for count in levels)
    return bool(roles["text"]) or (options.encode == "onehot" and width > DENSE_WIDTH)


def preprocessor(features: Any, options: Preprocess) -> Any:
    """Build the unfitted transformer for features like these."""
    if sparse.issparse(features):
        return make_pipeline(FunctionTransformer(), *_numeric_steps(options, centre=False))
    roles = by_role(features)
    numbers = make_pipeline(FunctionTransformer(as_numbers), *_numeric_steps(options, centre=True))
    if not roles["categorical"] and not roles["text"]:
        return numbers
    thin = stays_sparse(features, options)
    blocks = [
        ("numbers", numbers, roles["numeric"] + roles["date"]),
        ("categories", _categories(options, thin), roles["categorical"]),
        *((f"text{index}", _words(options), name) for index, name in enumerate(roles["text"])),
    ]
    return ColumnTransformer(blocks, sparse_threshold=float(thin))


def _numeric_steps(options: Preprocess, centre: bool) -> list[Any]:
    """Without `centre`, zeros stay zeros."""
    imputer = SimpleImputer(strategy=options.impute, keep_empty_features=True)
    scalers = {
        "none": [],
        "standard": [preprocessing.StandardScaler(with_mean=centre)],
        "minmax": [preprocessing.MinMaxScaler() if centre else preprocessing.MaxAbsScaler()],
        "robust": [preprocessing.RobustScaler(with_centering=centre)],
    }
    return [imputer] * (options.impute != "none") + scalers[options.scale]


def _categories(options: Preprocess, thin: bool) -> Any:
    steps = [Codes()]
    if options.category_gaps == "most_frequent":
        steps = [Codes(np.nan), SimpleImputer(strategy="most_frequent", keep_empty_features=True)]
    if options.encode == "onehot":
        steps.append(
            preprocessing.OneHotEncoder(
                handle_unknown="infrequent_if_exist",
                max_categories=options.max_categories,
                sparse_output=thin,
            )
        )
    return make_pipeline(*steps)


def _words(options: Preprocess) -> Any:
    words = TfidfVectorizer(max_features=options.max_words, token_pattern=WORD, sublinear_tf=True)
    return make_pipeline(FunctionTransformer(as_documents), words)
