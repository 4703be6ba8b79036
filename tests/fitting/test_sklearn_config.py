"""`sklearn.set_config` changes what a user's transformers return, and nothing of harness's own."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from harness.data import from_arrays
from harness.fitting.preprocessing_cache import PreprocessingCache
from harness.options import DatasetOptions, Limits, Preprocess
from tests.builders import evaluate, signal

# scikit-learn 1.6 gives SciPy's L-BFGS-B an option that later versions of SciPy deprecate.
pytestmark = pytest.mark.filterwarnings("ignore:.*`disp` and `iprint`:DeprecationWarning")

CONFIGS = [
    {"transform_output": "pandas"},
    {"enable_metadata_routing": True, "assume_finite": True},
]
if "sparse_interface" in sklearn.get_config():
    CONFIGS.append({"sparse_interface": "sparray"})
every_config = pytest.mark.parametrize("config", CONFIGS, ids=lambda config: next(iter(config)))


def make_table():
    X, y = signal(90, 2)
    columns = {
        "size": np.where(X[:, 1] > 1.5, np.nan, X[:, 0]),
        "plan": np.array(["a", "b", None], object)[y + np.arange(90) % 2],
        "since": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(90) * 7 % 50, "D"),
        "note": [
            f"call {n} was {['calm', 'loud'][int(x > 0)]} today" for n, x in enumerate(X[:, 0])
        ],
    }
    return pd.DataFrame(columns), y


@every_config
@pytest.mark.parametrize(
    "options",
    [
        Preprocess(impute="median", scale="standard", category_gaps="most_frequent"),
        Preprocess(impute="none", encode="ordinal"),
        Preprocess(impute="mean", encode="native", category_gaps="most_frequent"),
    ],
    ids=lambda options: options.encode,
)
def test_preprocessing_is_the_same_whichever_config_fits_or_uses_it(config, options):
    X, y = make_table()
    train, test = np.arange(60), np.arange(60, 90)
    for given in (X, X.drop(columns="note"), X[["size"]], sparse.csr_matrix(signal(90)[0])):
        dataset = from_arrays(given, y, DatasetOptions(), Limits())
        plain, shared = (PreprocessingCache(dataset).get(options, train) for _ in range(2))
        with sklearn.config_context(**config):
            fitted = PreprocessingCache(dataset).get(options, train)
            pairs = [(fitted.X_train, plain.X_train), (shared.transform(test), None)]
        for found, right in [*pairs, (fitted.transform(test), None)]:
            right = plain.transform(test) if right is None else right
            assert type(found) is type(right)
            if sparse.issparse(found):
                found, right = found.toarray(), right.toarray()
            pd.testing.assert_frame_equal(
                pd.DataFrame(found), pd.DataFrame(right), check_exact=True
            )


@every_config
def test_presets_give_the_same_predictions(config):
    names = ["logistic", "naive_bayes", "lightgbm"]
    plain = evaluate(*make_table(), names, protocol="holdout", metrics=["accuracy"])
    with sklearn.config_context(**config):
        configured = evaluate(*make_table(), names, protocol="holdout", metrics=["accuracy"])
    assert configured.complete
    pd.testing.assert_frame_equal(configured.predictions, plain.predictions, check_exact=True)


def test_a_final_model_predicts_under_the_config_that_it_was_fitted_with(tmp_path):
    import mlflow.pyfunc

    X, y = make_table()
    X = X[["size", "plan"]].fillna({"size": 0}).assign(plan=np.arange(90) % 3)
    by_name = make_column_transformer(("passthrough", ["size"]))
    needs_frames = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    options = {"protocol": "holdout", "final_model": "all"}
    with sklearn.config_context(transform_output="pandas"):
        evaluate(X, y, {"frames": needs_frames}, out=tmp_path, **options)
        theirs = needs_frames.fit(X, y).predict_proba(X)
    loaded = mlflow.pyfunc.load_model(str(tmp_path / "models/frames"))
    np.testing.assert_allclose(loaded.predict(X).filter(like="score_"), theirs)

    # Given a frame, the last step would warn that it was fitted without names.
    arrays = {"arrays": make_pipeline(StandardScaler(), LogisticRegression())}
    model = evaluate(X, y, arrays, **options).models["arrays"]
    plain = model.predict(X)
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(model.predict(X), plain)


@every_config
def test_naive_bayes_on_its_own(config):
    X, y = make_table()
    X = X.astype({"plan": "category"})
    plain = harness.NaiveBayes().fit(X, y)
    with sklearn.config_context(**config):
        configured, found = harness.NaiveBayes().fit(X, y), plain.predict_proba(X)
    np.testing.assert_array_equal(found, plain.predict_proba(X))
    np.testing.assert_array_equal(configured.predict_proba(X), found)
