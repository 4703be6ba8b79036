"""LightGBM, XGBoost and CatBoost. The oracles are the libraries, called on the same folds."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import harness
from harness import HarnessError
from harness.fitting.arguments import set_defaults
from tests.builders import codes, evaluate, signal
from tests.command import INLINE, run

CV = KFold(2, shuffle=True, random_state=0)
CLASSES = {"lightgbm": LGBMClassifier, "xgboost": XGBClassifier, "catboost": CatBoostClassifier}
SMALL = {"n_estimators": 8, "random_state": 3}
QUIET = {
    "lightgbm": {"verbose": -1, "n_jobs": 1},
    "xgboost": {"n_jobs": 1, "enable_categorical": True},
    "catboost": {"verbose": False, "allow_writing_files": False, "thread_count": 1},
}
FEW_ROWS = {"lightgbm": {"min_data_per_group": 5, "min_child_samples": 5}}
"""By default LightGBM would not split on the categories of so few rows."""
FEW_METRICS = {"metrics": ["accuracy"], "train_scores": False}
every_library = pytest.mark.parametrize("library", CLASSES)


def native(library, **arguments):
    arguments = FEW_ROWS.get(library, {}) | arguments
    return {"estimator": CLASSES[library](**SMALL | arguments), "preprocess": {"encode": "native"}}


def make_table(rows=240, classes=2):
    """The category "rare" is in one row only, so one training set lacks it."""
    random = np.random.default_rng(0)
    numbers, y = signal(rows, 2, classes)
    town = np.array(list("abcdef"), object)[(2 * y + random.integers(3, size=rows)) % 6]
    X = pd.DataFrame({"age": numbers[:, 0], "town": town, "income": numbers[:, 1]})
    X = X.mask(random.random(X.shape) < 0.1 + 0.1 * y[:, None])
    X.loc[5, "town"] = "rare"
    return X, y


def fit_directly(library, X, y, **arguments):
    model = CLASSES[library](**SMALL | FEW_ROWS.get(library, {}) | QUIET[library] | arguments)
    if library == "catboost" and isinstance(X, pd.DataFrame) and "town" in X:
        model.set_params(cat_features=["town"])
    return model.fit(X, y)


def as_the_library_takes(library, X, train):
    """CatBoost takes any text but no NaN. To the others, an unseen category is missing."""
    if not isinstance(X, pd.DataFrame):
        return X
    if library == "catboost":
        return X.assign(town=X.town.fillna("?"))
    seen = sorted(X.town.iloc[train].dropna().unique())
    return X.assign(town=pd.Categorical(X.town.where(X.town.isin(seen)), seen))


def predict_directly(library, X, y, train, test, **arguments):
    X = as_the_library_takes(library, X, train)
    take = X.iloc if isinstance(X, pd.DataFrame) else X
    return fit_directly(library, take[train], y[train], **arguments).predict_proba(take[test])


def assert_same_probabilities(results, library, X, y, **arguments):
    assert not results.failures, results.failures[0]
    theirs = [predict_directly(library, X, y, *split, **arguments) for split in CV.split(X)]
    np.testing.assert_allclose(
        results.predictions.filter(like="score_"), np.vstack(theirs), atol=1e-6
    )


@every_library
@pytest.mark.parametrize("classes", [2, 3])
def test_native_categories_and_missing_values_under_odd_names(library, classes):
    X, y = make_table(classes=classes)
    odd = X.set_axis(['age [years], "<5"', "town {a: b}", "age_[years],__<5_"], axis="columns")
    labels = np.array(["high", "low", "ü <"])[y]
    results = evaluate(odd, labels, {"m": native(library)}, protocol=CV, **FEW_METRICS)
    assert_same_probabilities(results, library, X, y)
    assert "estimator_warning" not in codes(results)


@every_library
def test_dates_and_text_beside_categories(library):
    X, y = make_table()
    days = np.random.default_rng(1).integers(300, size=len(y)) + 100 * y
    when = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    note = pd.Series([f"it was {['calm', 'loud', 'odd'][c + n % 2]}" for n, c in enumerate(y)])
    results = evaluate(
        X.assign(when=when, note=note),
        y,
        {"m": native(library)},
        protocol=CV,
        dataset={"text": "note"},
        **FEW_METRICS,
    )
    dates = {"days": days + 19723, "month": when.dt.month, "day": when.dt.day_of_week, "hour": 0}
    table, theirs = X.assign(**dates), []
    for train, test in CV.split(X):
        words = TfidfVectorizer(sublinear_tf=True).fit(note[train]).transform(note).toarray()
        full = table.join(pd.DataFrame(words).add_prefix("w"))
        theirs.append(predict_directly(library, full, y, train, test))
    np.testing.assert_allclose(
        results.predictions.filter(like="score_"), np.vstack(theirs), atol=1e-6
    )


@every_library
def test_sparse_data_keeps_its_missing_values(library):
    X, y = signal(200)
    X[X < 0] = 0
    X[(y == 1) & (X[:, 3] > 0), 3] = np.nan
    X = sparse.csr_matrix(X)
    results = evaluate(X, y, {"m": native(library)}, protocol=CV, **FEW_METRICS)
    assert_same_probabilities(results, library, X, y)


def test_text_alone_and_several_labels():
    X, y = make_table()
    classifiers = {library: native(library) for library in CLASSES}
    texts = [
        f"note {n} says {['calm', 'loud'][c]} {'and no more ' * (n % 5)}" for n, c in enumerate(y)
    ]
    results = evaluate(texts, y, classifiers, protocol=CV, **FEW_METRICS)
    assert results.estimates.value.tolist() == [1, 1, 1]
    labels = np.column_stack([X.town.isin(["a", "d"]), X.town.isna()]).astype(int)
    results = evaluate(X, labels, classifiers, protocol=CV, metrics=["roc_auc"], rank_by="roc_auc")
    assert (results.estimates.query("metric == 'roc_auc'").value > 0.8).tolist() == [True] * 3


def test_words_that_are_too_many_for_a_frame_stay_sparse_or_are_refused(monkeypatch):
    monkeypatch.setattr("harness.fitting.preprocessor.DENSE_GIGABYTES", 1e-6)
    X, y = make_table()
    X["note"] = [f"it was {['calm', 'loud'][c]}" for c in y]
    options = {"protocol": "holdout", "dataset": {"text": "note"}, **FEW_METRICS}
    model = {"m": native("lightgbm")}
    assert evaluate(X.drop(columns="town"), y, model, **options).estimates.value[0] == 1
    assert "Lower preprocess.max_words" in evaluate(X, y, model, **options).failures[0].cause


def test_the_three_can_share_native_categories():
    boosters = [(library, native(library)["estimator"]) for library in reversed(CLASSES)]
    vote = make_pipeline(VotingClassifier(boosters, voting="soft"))
    model = {"m": {"estimator": vote, "preprocess": {"encode": "native"}}}
    X, y = make_table()
    results = evaluate(X[["town"]], y, model, protocol=CV, **FEW_METRICS)
    assert results.complete
    assert results.estimates.value[0] > 0.85


def test_native_categories_for_other_estimators():
    X, y = make_table()
    model = HistGradientBoostingClassifier(max_iter=5)
    results = evaluate(
        X, y, {"m": {"estimator": model, "preprocess": {"encode": "native"}}}, protocol=CV
    )
    typed = X.astype({"town": "category"})
    theirs = [
        clone(model).fit(typed.iloc[a], y[a]).predict_proba(typed.iloc[b]) for a, b in CV.split(X)
    ]
    np.testing.assert_allclose(results.predictions.filter(like="score_"), np.vstack(theirs))
    for other in ("logistic", BaggingClassifier(LGBMClassifier())):
        with pytest.raises(HarnessError, match="would read native categories as numbers"):
            evaluate(X, y, {"m": {"estimator": other, "preprocess": {"encode": "native"}}})


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Run the command on the table, with the folds of `CV`."""
    folder, (X, y) = tmp_path_factory.mktemp("boosters"), make_table()
    part = np.isin(np.arange(len(y)), next(CV.split(X))[0]).astype(int)
    X.assign(part=part, label=y).to_csv(folder / "data.csv", index=False)
    data = ["dataset=file", "dataset.path=data.csv", "dataset.target=label", "dataset.fold=part"]
    rest = ["protocol=given", "metrics=[accuracy]", "cache.enabled=false", INLINE]
    return lambda *arguments, **more: run(folder, *data, *rest, *arguments, **more)


@pytest.mark.parametrize(
    ("library", "given", "meant"),
    [
        ("lightgbm", {"max_bin": 7, "eta": 0.5}, {"max_bin": 7, "learning_rate": 0.5}),
        ("xgboost", {"eta": 0.7, "monotone_constraints": {"age": 1}}, None),
        (
            "catboost",
            {"depth": 2, "class_weights": [1, 5], "monotone_constraints": {"age": 1}},
            None,
        ),
    ],
)
def test_a_preset_takes_any_argument_and_leaves_no_trace(library, given, meant, command, capfd):
    arguments = (
        f"classifiers.{library}.estimator.{name}={str(value).replace(chr(39), '')}"
        for name, value in (SMALL | FEW_ROWS.get(library, {}) | given).items()
    )
    ran = command(f"classifiers=[{library}]", *arguments)
    assert capfd.readouterr() == ("", "")
    assert sorted(path.name for path in ran.cwd.iterdir()) == ["data.csv", "outputs"]
    X, y = make_table()
    assert_same_probabilities(harness.load(ran.folder), library, X, y, **meant or given)


@pytest.mark.parametrize(
    ("library", "argument", "values", "meant"),
    [
        ("lightgbm", "max_bin", [2, 63], "max_bin"),
        ("lightgbm", "eta", [1e-9, 0.3], "learning_rate"),
        ("xgboost", "lambda", [1e9, 1], "reg_lambda"),
        ("catboost", "depth", [1, 4], "depth"),
    ],
)
@pytest.mark.parametrize("prefix", ["", "last__"])
def test_any_argument_can_be_tuned(library, argument, values, meant, prefix):
    X = np.random.default_rng(0).uniform(-1, 1, size=(600, 2))
    y = (np.abs(X).max(axis=1) > 0.7).astype(int)
    estimator = native(library)["estimator"]
    estimator = Pipeline([("last", estimator)]) if prefix else estimator
    tune = {"space": {prefix + argument: values}, "metric": "log_loss", "folds": 2}
    results = evaluate(X, y, {"m": {"estimator": estimator, "tune": tune}}, protocol=CV)
    assert [json.loads(text) for text in results.fits.chosen] == [
        {prefix + argument: values[1]}
    ] * 2
    assert_same_probabilities(results, library, X, y, **{meant: values[1]})


@pytest.mark.parametrize(
    ("library", "set_name", "tuned_name", "values"),
    [
        ("lightgbm", "min_data_in_leaf", "min_data_in_leaf", [900, 5]),
        ("lightgbm", "min_data_in_leaf", "min_child_samples", [900, 5]),
        ("lightgbm", "max_bin", "max_bins", [2, 63]),
        ("xgboost", "reg_alpha", "alpha", [1e9, 1]),
        ("catboost", "max_depth", "depth", [1, 4]),
    ],
)
def test_tuning_replaces_a_value_that_was_set_by_any_name(library, set_name, tuned_name, values):
    X = np.random.default_rng(0).uniform(-1, 1, size=(600, 2))
    y = (np.abs(X).max(axis=1) > 0.7).astype(int)
    tune = {"space": {tuned_name: values}, "metric": "log_loss", "folds": 2}
    model = native(library, **{set_name: values[0]}) | {"tune": tune}
    results = evaluate(X, y, {"m": model}, protocol=CV, **FEW_METRICS)
    assert_same_probabilities(results, library, X, y, **{set_name: values[1]})


@pytest.mark.parametrize(
    ("library", "key", "hint"),
    [
        ("lightgbm", "estimator.num_leave", "num_leaves"),
        ("lightgbm", "tune.space.max_bim", "max_bin"),
        ("xgboost", "estimator.max_dept", "max_depth"),
        ("xgboost", "tune.space.etta", "eta"),
        ("catboost", "estimator.dept", "depth"),
        ("catboost", "tune.space.dept", "depth"),
    ],
)
def test_a_typo_is_refused(library, key, hint, command):
    ran = command(f"classifiers=[{library}]", f"classifiers.{library}.{key}=[3]", status=2)
    assert f'Did you mean "{hint}"' in ran.err


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_config_with_an_argument_that_the_library_ignores_runs_with_a_caution(library, command):
    arguments = (f"classifiers.{library}.estimator.{key}=3" for key in ("n_estimators", "rounds"))
    results = harness.load(command(f"classifiers=[{library}]", *arguments).folder)
    assert results.complete
    assert any('"rounds"' in caution.message for caution in results.cautions)


def test_arguments_that_would_do_nothing_are_pointed_out():
    classifiers = {
        "a": LGBMClassifier(**SMALL, max_bim=3, eta=0.5, max_bin=9, min_data_in_leaf=3),
        "b": XGBClassifier(**SMALL, enable_categorical=True),
    }
    results = evaluate(*make_table(), classifiers, protocol="holdout", **FEW_METRICS)
    assert [one.message for one in results.cautions if one.code == "ignored_argument"] == [
        'lightgbm ignores "max_bim" in a. Did you mean "max_bin"?',
        'lightgbm ignores "eta" in a. It prefers the same argument by another name.',
    ]
    assert "b sets enable_categorical" in " ".join(results.notices)


@pytest.mark.parametrize("preprocess", ["", ", preprocess: {scale: standard}"])
def test_an_experiments_own_classifier_takes_nothing_from_the_preset(preprocess, tmp_path):
    X, y = make_table()
    X.assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    own = f"{{estimator: {{_target_: lightgbm.LGBMClassifier, n_estimators: 5}}{preprocess}}}"
    (tmp_path / "experiments").mkdir()
    (tmp_path / "experiments/mine.yaml").write_text(f"classifiers: {{lightgbm: {own}, b: {own}}}")
    data = ["dataset=file", "dataset.path=data.csv", "dataset.target=label", "protocol=holdout"]
    ran = run(tmp_path, "experiment=mine", *data, "classifiers=[lightgbm,b]", INLINE)
    scores = harness.load(ran.folder).predictions.groupby("classifier").score_1.agg(list)
    assert scores["lightgbm"] == scores["b"]


@every_library
def test_a_missing_library_gets_an_error_that_names_the_extra(library, command, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    assert "[boosters]" in command(f"classifiers=[{library}]", status=2).err
    with pytest.raises(HarnessError, match=rf"(?s)needs {library}.*\[boosters\]"):
        evaluate(*signal(), [library])


def test_the_list_shows_the_presets(tmp_path):
    listed = {line.split()[0] for line in run(tmp_path, "list").out.splitlines()}
    assert set(CLASSES) <= listed


def read_threads_and_seed(model):
    """Ask the fitted model itself what it was trained with."""
    if isinstance(model, LGBMClassifier):
        lines = model.booster_.model_to_string().splitlines()
        used = dict(
            line.strip("[]").split(": ") for line in lines if line.startswith(("[num_thr", "[seed"))
        )
        return int(used["num_threads"]), int(used["seed"])
    if isinstance(model, XGBClassifier):
        used = json.loads(model.get_booster().save_config())["learner"]["generic_param"]
        return int(used["nthread"]), int(used["seed"])
    used = json.loads(model.get_metadata()["params"])
    return used["system_options"]["thread_count"], used["random_seed"]


@pytest.mark.parametrize(
    ("library", "arguments"),
    [
        ("lightgbm", {"n_jobs": 2, "random_state": 5}),
        ("lightgbm", {"nthread": 2, "random_seed": 5}),
        ("lightgbm", {"num_threads": 2, "seed": 5}),
        ("xgboost", {"n_jobs": 2, "random_state": 5}),
        ("xgboost", {"nthread": 2, "seed": 5}),
        ("catboost", {"thread_count": 2, "random_state": 5, "verbose": 0}),
        ("catboost", {"thread_count": 2, "random_seed": 5, "silent": True}),
    ],
)
def test_the_users_threads_and_seed_are_kept_by_any_name(library, arguments):
    model = set_defaults(CLASSES[library](n_estimators=2, **arguments), 99).fit(*signal())
    assert read_threads_and_seed(model) == (2, 5)


def test_own_and_nested_boosters_get_one_thread_and_a_seed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    boosters = {library: booster(n_estimators=2) for library, booster in CLASSES.items()}
    before = [booster.get_params() for booster in boosters.values()]
    search = GridSearchCV(
        Pipeline([("m", LogisticRegression())]), {"m": [boosters["catboost"]]}, cv=2
    )
    classifiers = boosters | {
        "vote": VotingClassifier(list(boosters.items()), voting="soft"),
        "search": search,
    }
    used = []
    for seed in (0, 1):
        results = evaluate(*signal(), classifiers, protocol="holdout", final_model="all", seed=seed)
        fitted = {name: final.model.estimator for name, final in results.models.items()}
        parts = [*fitted.pop("vote").estimators_, fitted.pop("search").best_estimator_[-1]]
        (alike,) = set(map(read_threads_and_seed, [*parts, *fitted.values()]))
        used.append(alike)
    assert [threads for threads, _ in used] == [1, 1]
    assert used[0] != used[1]
    assert str([booster.get_params() for booster in boosters.values()]) == str(before)
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])


def test_catboost_predicts_on_one_thread_wherever_it_sits(monkeypatch):
    threads = []

    def spy_on(method):
        def spy(self, X, thread_count=-1):
            threads.append(thread_count)
            return method(self, X, thread_count=thread_count)

        return spy

    for name in ("predict", "predict_proba"):
        monkeypatch.setattr(CatBoostClassifier, name, spy_on(getattr(CatBoostClassifier, name)))
    model = CatBoostClassifier(**SMALL)
    classifiers = {
        "alone": model,
        "nested": CalibratedClassifierCV(make_pipeline(StandardScaler(), model), cv=2),
        "one-vs-rest": {"estimator": model, "multiclass": "ovr"},
        "early": CatBoostClassifier(**SMALL, early_stopping_rounds=2),
    }
    assert evaluate(*signal(), classifiers, protocol="holdout", **FEW_METRICS).complete
    assert set(threads) == {1}
    assert type(model) is CatBoostClassifier


@every_library
def test_a_fitted_booster_gets_a_notice_and_a_frozen_one_is_left_alone(library):
    X, y = signal()
    fitted = CLASSES[library](n_estimators=3, **QUIET[library]).fit(X[:60], y[:60])
    results = evaluate(
        X, y, {"fitted": fitted, "frozen": FrozenEstimator(fitted)}, protocol=KFold(2)
    )
    assert results.complete
    assert [n.split()[0] for n in results.notices if "FrozenEstimator" in n] == ["fitted"]
    frozen = results.predictions.query("classifier == 'frozen'")
    np.testing.assert_allclose(frozen.score_1, fitted.predict_proba(X)[:, 1])


def test_catboost_finds_its_own_categorical_columns():
    X, y = make_table()
    own = CatBoostClassifier(**SMALL, cat_features=["town"], custom_metric=["AUC", "F1"])
    X = X.assign(town=X.town.fillna("?"))
    assert_same_probabilities(evaluate(X, y, {"m": own}, protocol=CV), "catboost", X, y)
    assert type(own.get_params()["cat_features"]) is list


def test_final_models_load_in_mlflow_and_take_raw_columns(tmp_path):
    import mlflow.pyfunc

    X, y = make_table()
    classifiers = {library: native(library) for library in CLASSES}
    classifiers["early"] = native("catboost", early_stopping_rounds=2, class_weights=[1, 2])
    results = evaluate(X, y, classifiers, protocol="holdout", final_model="all", out=tmp_path)
    new = pd.concat([X, X[:3].assign(town="never seen")], ignore_index=True)
    for name in classifiers:
        found = mlflow.pyfunc.load_model(str(tmp_path / "models" / name)).predict(new.iloc[:, ::-1])
        pd.testing.assert_frame_equal(found, results.models[name].predict(new))
        if name in CLASSES:
            theirs = predict_directly(name, new, y, np.arange(len(y)), np.arange(len(new)))
            np.testing.assert_allclose(found.filter(like="score_"), theirs, atol=1e-6, err_msg=name)


# Early stopping

STOPPING = {"n_estimators": 300, "learning_rate": 0.5, "early_stopping_rounds": 3}


@pytest.fixture
def calls(monkeypatch):
    """For each call of a booster's `fit`: the model, and the rows that it fits and validates on.

    A row is known by its last feature.
    """
    found = []

    def spy_on(fit):
        def spy(self, X, y, **arguments):
            validation = arguments["eval_set"]
            X_val, _ = validation[0] if isinstance(validation, list) else validation
            found.append(
                (self, *(np.asarray(part)[:, -1].round().astype(int) for part in (X, X_val)))
            )
            return fit(self, X, y, **arguments)

        return spy

    for booster in CLASSES.values():
        monkeypatch.setattr(booster, "fit", spy_on(booster.fit))
    return found


def make_numbered(rows=200, classes=2):
    X, y = signal(rows, 3, classes)
    return np.column_stack([X, np.arange(rows)]), y


def list_splits(results):
    partition = results.benchmarks[0].partition
    return [(split.train_rows(len(partition.problem)), split.test) for split in partition.splits]


@every_library
def test_early_stopping_is_the_librarys_own_on_rows_of_the_training_set(library, calls):
    X, y = make_numbered(classes=3)
    labels = np.array(["a", "b", "c"])[y]
    results = evaluate(X, labels, {"m": native(library, **STOPPING)}, protocol=CV, **FEW_METRICS)
    assert any("m stops early" in notice for notice in results.notices)
    theirs = []
    for (train, test), (_, fitted, held_out) in zip(CV.split(X), list(calls), strict=True):
        assert sorted([*fitted, *held_out]) == list(train)
        assert len(held_out) == len(train) / 5
        model = native(library, **QUIET[library], **STOPPING)["estimator"]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("warnings.warn", lambda *_, **__: None)  # LightGBM deprecates eval_set.
            model.fit(X[fitted], y[fitted], eval_set=[(X[held_out], y[held_out])])
        best = model.best_iteration if library == "xgboost" else model.best_iteration_
        assert best < 100
        theirs.append(model.predict_proba(X[test]))
    np.testing.assert_allclose(
        results.predictions.filter(like="score_"), np.vstack(theirs), atol=1e-6
    )


@pytest.mark.parametrize("protocol", ["kfold", "bootstrap", "forward"])
@pytest.mark.parametrize("grouped", [False, True])
def test_validation_rows_keep_groups_copies_and_time_order(protocol, grouped, calls):
    X, y = make_numbered()
    time = np.random.default_rng(0).permutation(200)
    units = time // 4 if grouped else np.arange(200)
    results = evaluate(
        X,
        y,
        {"m": native("lightgbm", **STOPPING)},
        groups=units if grouped else None,
        time=time,
        protocol={"name": protocol, "repeats" if protocol == "bootstrap" else "folds": 3},
        **FEW_METRICS,
    )
    assert results.complete
    for (train, test), (_, fitted, held_out) in zip(list_splits(results), calls[:3], strict=True):
        assert sorted([*fitted, *held_out]) == sorted(train)
        assert not set(held_out) & set(test)
        assert not set(units[fitted]) & set(units[held_out])
        if protocol == "forward":
            assert time[fitted].max() < time[held_out].min()


def test_no_test_row_reaches_early_stopping_under_tuning_or_a_tuned_threshold(calls):
    tune = {"space": {"early_stopping_rounds": [2, 4]}, "folds": 2}
    model = native("xgboost", n_estimators=30) | {"tune": tune}
    results = evaluate(*make_numbered(), {"m": model}, protocol="holdout", threshold="f1")
    ((train, _),) = list_splits(results)
    assert len(calls) == 2 * 2 + 1 + 5
    assert {row for _, *parts in calls for part in parts for row in part} == set(train)


@every_library
def test_changing_test_rows_changes_nothing_that_early_stopping_learns(library):
    X, y = make_table()
    model = {"m": native(library, **STOPPING)}
    options = {"folds": np.where(np.arange(240) < 80, 0, -1), "protocol": "given", **FEW_METRICS}
    before = evaluate(X, y, model, **options).predictions.score_1
    X.loc[20:79, ["age", "town"]], y[:80] = (1e6, "0 new"), 1 - y[:80]
    after = evaluate(X, y, model, **options).predictions.score_1
    assert before[:20].equals(after[:20])
    assert not before[20:80].equals(after[20:80])


def test_early_stopping_at_the_end_of_a_pipeline_validates_on_transformed_rows(calls):
    X, y = make_numbered()
    centre = StandardScaler(with_std=False)
    model = make_pipeline(centre, make_pipeline(LGBMClassifier(n_iter_no_change=3)))
    results = evaluate(X, y, {"m": model}, protocol=KFold(2), **FEW_METRICS)
    assert results.complete
    for _, fitted, held_out in calls:
        assert abs(fitted.mean()) <= 0.5
        assert np.ptp([*fitted, *held_out]) in (98, 99, 100)


def test_early_stopping_for_each_of_several_labels(calls):
    X, _ = make_numbered()
    model = {"m": native("lightgbm", **STOPPING)}
    results = evaluate(X, (X[:, :2] > 0.5).astype(int), model, protocol="holdout", **FEW_METRICS)
    ((train, _),) = list_splits(results)
    assert [sorted([*fitted, *held_out]) for _, fitted, held_out in calls] == [list(train)] * 2
    assert results.estimates.value[0] > 0.9


@every_library
def test_early_stopping_with_a_class_of_one_row(library):
    X, y = make_numbered(100)
    y[[0, 60]] = 2
    model = {"m": native(library, **STOPPING)}
    for protocol in (KFold(2), {"name": "forward", "folds": 2}):
        assert evaluate(X, y, model, protocol=protocol, **FEW_METRICS).complete


def test_early_stopping_out_of_reach_gets_a_notice():
    classifiers = {
        library: CalibratedClassifierCV(CLASSES[library](**SMALL, early_stopping_rounds=2), cv=2)
        for library in ("xgboost", "catboost")
    }
    results = evaluate(*signal(), classifiers, protocol="holdout", **FEW_METRICS)
    assert {failure.classifier for failure in results.failures} == {"xgboost"}
    assert [n.split()[0] for n in results.notices if "validation rows" in n] == list(classifiers)


class ValidatingSubclass(XGBClassifier):
    def fit(self, X, y):
        return super().fit(X[::2], y[::2], eval_set=[(X[1::2], y[1::2])], verbose=False)


class ValidatingWrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        validation = [(X[1::2], y[1::2])]
        self.model_ = clone(self.estimator).fit(X[::2], y[::2], eval_set=validation, verbose=False)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.parametrize(
    "model",
    [
        ValidatingSubclass(**STOPPING, n_jobs=1),
        ValidatingWrapper(XGBClassifier(**STOPPING, n_jobs=1)),
    ],
    ids=["subclass", "wrapper"],
)
def test_an_estimator_that_finds_its_own_validation_rows_is_left_to_it(model):
    X, y = signal()
    results = evaluate(X, y, {"m": model}, protocol=CV, **FEW_METRICS)
    assert results.folds.value.tolist() == pytest.approx(cross_val_score(model, X, y, cv=CV))
