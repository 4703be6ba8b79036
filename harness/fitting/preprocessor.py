"""The scikit-learn transformer that turns typed columns into a matrix. It is fitted per split."""

import re
from dataclasses import dataclass
from typing import Any, Literal, Self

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
from harness.fitting.sklearn_config import default_output
from harness.options import Preprocess

Preprocessing = Preprocess | Literal["typed"] | None
"""The steps, or the typed features without any, or (None) the columns as the caller gave them."""

MAX_DENSE_COLUMNS = 500
"""One-hot columns beyond this many are held in a sparse matrix."""
DENSE_GIGABYTES = 2
"""No sparse matrix is made dense beyond this size."""
TOKEN_PATTERN = r"\w+"
UNSEEN_CATEGORY = 2**31 - 1
"""The native category of every value that the training rows lack."""

_UNSAFE_IN_NAMES = re.compile(r'[\s"\[\]{}:,<]')
"""LightGBM or XGBoost refuses a column whose name has one of these."""
_DATE_PARTS = ("days", "month", "weekday", "hour")


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """A transformer whose output does not depend on the caller's `sklearn.set_config`."""

    transformer: Any

    def fit_transform(self, X: Any) -> Any:
        with default_output():
            return self.transformer.fit_transform(X)

    def transform(self, X: Any) -> Any:
        with default_output():
            return self.transformer.transform(X)


class CategoryEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Number the categories that were seen in training, and give -1 to any other.

    This is what OrdinalEncoder does, but through pandas' own codes in a twentieth of the time.
    """

    def __init__(self, encoded_missing_value: float = -2.0) -> None:
        self.encoded_missing_value = encoded_missing_value

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.categories_ = [
            column.cat.remove_unused_categories().cat.categories.sort_values()
            for _, column in X.items()
        ]
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        columns = []
        for categories, (_, column) in zip(self.categories_, X.items(), strict=True):
            # pandas codes a missing value as -1, which picks the last element.
            known = categories.get_indexer(column.cat.categories)
            columns.append(np.append(known, self.encoded_missing_value)[column.cat.codes])
        return np.column_stack(columns)


class NativeEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Make a frame of numbers and categories, for estimators that split on categories themselves.

    Numbers and categories keep their order and, as far as the boosters allow, their names. The
    parts of dates and the words of texts follow them. The categories of the training rows are
    numbered from 0, and all others become `UNSEEN_CATEGORY`.
    """

    def __init__(self, options: Preprocess) -> None:
        self.options = options

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.roles_ = roles = columns_by_role(X)
        self.numbers_ = _number_steps(self.options)
        if numbers := roles["numeric"] + roles["date"]:
            self.numbers_.fit(X[numbers])
        self.categories_ = make_pipeline(CategoryEncoder(np.nan))
        if self.options.category_gaps == "most_frequent":
            self.categories_ = _category_steps(self.options, is_sparse=False)
        if roles["categorical"]:
            self.categories_.fit(X[roles["categorical"]])
        self.texts_ = {name: _text_steps(self.options).fit(X[name]) for name in roles["text"]}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        roles, derived = self.roles_, list[tuple[str, Any]]()
        kept = self._encode_categories(X)
        if numbers := roles["numeric"] + roles["date"]:
            values, n_kept = self.numbers_.transform(X[numbers]).T, len(roles["numeric"])
            kept |= zip(roles["numeric"], values[:n_kept], strict=True)
            parts = (f"{name}_{part}" for name in roles["date"] for part in _DATE_PARTS)
            derived += zip(parts, values[n_kept:], strict=True)
        for name, steps in self.texts_.items():
            words = (f"{name}_{word}" for word in steps[-1].get_feature_names_out())
            weights = make_dense(steps.transform(X[name]), "native categories need dense columns")
            derived += zip(words, weights.T, strict=True)
        names, columns = zip(*[(n, kept[n]) for n in X.columns if n in kept], *derived, strict=True)
        return pd.DataFrame(dict(zip(_make_safe(names), columns, strict=True)))

    def _encode_categories(self, X: pd.DataFrame) -> dict[str, Any]:
        if not (names := self.roles_["categorical"]):
            return {}
        encoded, columns = self.categories_.transform(X[names]).T, {}
        for name, codes, seen in zip(names, encoded, self.categories_[0].categories_, strict=True):
            # CategoryEncoder gives -1 to an unseen category, and pandas to a missing value.
            codes = np.nan_to_num(np.where(codes == -1, len(seen), codes), nan=-1).astype(int)
            columns[name] = pd.Categorical.from_codes(codes, [*range(len(seen)), UNSEEN_CATEGORY])
        return columns


def is_natively_encoded(frame: pd.DataFrame) -> bool:
    """Whether the frame has categories that `NativeEncoder` made."""
    dtypes = (dtype for dtype in frame.dtypes if isinstance(dtype, pd.CategoricalDtype))
    return any(UNSEEN_CATEGORY in dtype.categories for dtype in dtypes)


def _make_safe(names: tuple[str, ...]) -> list[str]:
    """Put "_" for each character that a booster refuses, and keep the names distinct."""
    safe: dict[str, None] = {}
    for name in names:
        name = _UNSAFE_IN_NAMES.sub("_", name)
        while name in safe:
            name += "_"
        safe[name] = None
    return list(safe)


def make_dense(matrix: Any, reason: str) -> Array:
    """Return a sparse matrix as an array, unless that is too large. `reason` is for the error."""
    if (gigabytes := matrix.shape[0] * matrix.shape[1] * 8 / 1e9) > DENSE_GIGABYTES:
        raise MemoryError(
            f"{reason}, and a dense copy would fill {gigabytes:.1f} GB. "
            "Lower preprocess.max_words or max_categories, or choose another classifier"
        )
    return np.asarray(matrix.toarray())


def columns_by_role(frame: pd.DataFrame) -> dict[str, list[str]]:
    """Sort columns by the role that their dtype stands for."""
    roles: dict[str, list[str]] = {"numeric": [], "categorical": [], "date": [], "text": []}
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            role = "categorical"
        elif dtype.kind in "biuf":
            role = "numeric"
        else:
            role = "date" if dtype.kind == "M" else "text"
        roles[role].append(name)
    return roles


def as_numbers(frame: pd.DataFrame) -> Floats:
    """Keep numbers, and turn each date into its day count, month, weekday and hour."""
    if all(dtype.kind != "M" for dtype in set(frame.dtypes)):
        return np.asarray(frame.to_numpy(dtype=float))
    dates = columns_by_role(frame)["date"]
    parts = [frame.drop(columns=dates).to_numpy(dtype=float)]
    for name in dates:
        date = frame[name].dt.tz_localize(None)
        # pandas 2 would subtract in nanoseconds, which overflow beyond the year 2262.
        days = (date.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        parts += [days, date.dt.month, date.dt.day_of_week, date.dt.hour]
    return np.column_stack(parts).astype(float)


def as_documents(column: pd.Series) -> Array:
    """Return a column of text as a vectorizer takes it, with missing values as empty texts."""
    return np.asarray(column.fillna("").to_numpy(dtype=object))


def has_sparse_output(features: Any, options: Preprocess) -> bool:
    """Whether preprocessing these features gives a sparse matrix."""
    if sparse.issparse(features):
        return True
    roles = columns_by_role(features)
    if options.encode == "native":
        # Only a frame holds categories. Words are dense too while they fit, since XGBoost takes
        # what a sparse matrix leaves out to be missing, and then generalises worse.
        gigabytes = len(features) * len(roles["text"]) * options.max_words * 8 / 1e9
        return not roles["categorical"] and gigabytes > DENSE_GIGABYTES
    levels = (len(features[name].cat.categories) for name in roles["categorical"])
    width = sum(min(count, options.max_categories) for count in levels)
    return bool(roles["text"]) or (options.encode == "onehot" and width > MAX_DENSE_COLUMNS)


def is_numeric(features: Any) -> bool:
    """Whether every feature is a number."""
    return sparse.issparse(features) or all(dtype.kind in "biuf" for dtype in features.dtypes)


def has_missing_values(features: Any) -> bool:
    """Whether any cell of the features is missing."""
    cells = features.data if sparse.issparse(features) else features
    return bool(np.asarray(pd.isna(cells)).any())


def make_preprocessor(features: Any, options: Preprocess | Literal["typed"]) -> Preprocessor:
    """Build the unfitted preprocessor for features like these."""
    if options == "typed":
        return Preprocessor(FunctionTransformer())
    return Preprocessor(_make_transformer(features, options))


def _make_transformer(features: Any, options: Preprocess) -> Any:
    if sparse.issparse(features):
        return make_pipeline(FunctionTransformer(), *_numeric_steps(options, centre=False))
    if options.encode == "native" and not has_sparse_output(features, options):
        return NativeEncoder(options)
    roles = columns_by_role(features)
    numbers = _number_steps(options)
    if not roles["categorical"] and not roles["text"]:
        return numbers
    is_sparse = has_sparse_output(features, options)
    blocks = [
        ("numbers", numbers, roles["numeric"] + roles["date"]),
        ("categories", _category_steps(options, is_sparse), roles["categorical"]),
        *((f"text{index}", _text_steps(options), name) for index, name in enumerate(roles["text"])),
    ]
    return ColumnTransformer(blocks, sparse_threshold=float(is_sparse))


def _number_steps(options: Preprocess) -> Any:
    return make_pipeline(FunctionTransformer(as_numbers), *_numeric_steps(options, centre=True))


def _numeric_steps(options: Preprocess, centre: bool) -> list[Any]:
    """Return the imputer and the scaler. Sparse data is not centred, so that zeros stay zeros."""
    scalers = {
        "none": [],
        "standard": [preprocessing.StandardScaler(with_mean=centre)],
        "minmax": [preprocessing.MinMaxScaler() if centre else preprocessing.MaxAbsScaler()],
        "robust": [preprocessing.RobustScaler(with_centering=centre)],
    }
    if options.impute == "none":
        return scalers[options.scale]
    imputer = SimpleImputer(strategy=options.impute, keep_empty_features=True)
    return [imputer, *scalers[options.scale]]


def _category_steps(options: Preprocess, is_sparse: bool) -> Any:
    steps = [CategoryEncoder()]
    if options.category_gaps == "most_frequent":
        steps = [
            CategoryEncoder(np.nan),
            SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        ]
    if options.encode == "onehot":
        steps.append(
            preprocessing.OneHotEncoder(
                handle_unknown="infrequent_if_exist",
                max_categories=options.max_categories,
                sparse_output=is_sparse,
            )
        )
    return make_pipeline(*steps)


def _text_steps(options: Preprocess) -> Any:
    words = TfidfVectorizer(
        max_features=options.max_words, token_pattern=TOKEN_PATTERN, sublinear_tf=True
    )
    return make_pipeline(FunctionTransformer(as_documents), words)
