"""Whatever `cross_val_score` runs, harness runs to the same fold scores, with default settings.

The exceptions are the tests at the end, and docs/configuration.md names them. Two more are in
other files: an unset `random_state` is seeded, and CatBoost gets rows for its early stopping.
"""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import make_scorer, pairwise_distances, roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, KernelCenterer, OneHotEncoder, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators

from harness import HarnessError
from tests.builders import evaluate, signal
from tests.command import INLINE, run

# scikit-learn 1.6 gives SciPy's L-BFGS-B an option that later versions of SciPy deprecate.
pytestmark = pytest.mark.filterwarnings("ignore:.*`disp` and `iprint`:DeprecationWarning")

CV = KFold(3, shuffle=True, random_state=0)
LR, TREE = LogisticRegression(), DecisionTreeClassifier(max_depth=3, random_state=0)
TWO = [("lr", LR), ("tree", TREE)]
NEEDS_AN_ESTIMATOR = {
    "ClassifierChain": (LR,),
    "FixedThresholdClassifier": (LR,),
    "MultiOutputClassifier": (LR,),
    "OneVsOneClassifier": (LR,),
    "OneVsRestClassifier": (LR,),
    "OutputCodeClassifier": (LR,),
    "SelfTrainingClassifier": (LR,),
    "StackingClassifier": (TWO,),
    "TunedThresholdClassifierCV": (LR,),
    "VotingClassifier": (TWO,),
}
QUICK = {"n_estimators": 5, "max_iter": 20, "random_state": 0, "cv": 2, "Cs": 2, "radius": 3.0}


def make_data(kind):
    """The numbers are positive, as some naive Bayes classifiers need."""
    X, y = signal(90, 3, classes=3 if kind == "frame" else 2)
    X = np.clip(X + 2, 0, 3.5)
    if kind == "multilabel":
        return X, (X + np.random.default_rng(1).normal(size=X.shape) > 2.2).astype(int)
    if kind == "frame":
        frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(n=np.arange(90) % 4)
        return frame, np.array(["x", "y", "z"], dtype=object)[y]
    return X, y


def make_mixed():
    X, y = make_data("frame")
    colour = np.where(X.a + np.arange(90) % 2 > 2.7, "red", "blue")
    return X.assign(colour=colour)[["colour", "a", "b", "n"]], y


def score_folds(X, y, classifiers, metrics=("accuracy",), **options):
    """Return the fold scores by classifier and metric."""
    options = {"protocol": CV, "metrics": list(metrics), "train_scores": False} | options
    results = evaluate(X, y, classifiers, **options)
    assert not results.failures, results.failures[0]
    return results.folds.groupby(["classifier", "metric"]).value.agg(list)


def assert_same_scores(X, y, estimators):
    """Return the names of those that cross_val_score cannot run. All others must agree."""
    theirs = {}
    for name, estimator in estimators.items():
        scoring = {"accuracy": "accuracy"}
        with warnings.catch_warnings(action="ignore"):
            if np.ndim(y) == 1 and hasattr(estimator, "predict_proba"):
                scoring["log_loss"] = "neg_log_loss"
            try:
                scores = cross_validate(
                    estimator, X, y, cv=CV, scoring=scoring, error_score="raise"
                )
            except (ValueError, IndexError, NotImplementedError):
                continue
        theirs |= {(name, metric): np.abs(scores[f"test_{metric}"]) for metric in scoring}
    runnable = {name: estimators[name] for name, _ in theirs}
    ours = score_folds(
        X, y, runnable, ["accuracy", "log_loss"], compare={"baseline": min(runnable)}
    )
    for key, scores in theirs.items():
        np.testing.assert_allclose(ours[key], scores, rtol=1e-4, err_msg=str(key))
    return set(estimators) - set(runnable)


@pytest.mark.filterwarnings("ignore:.*deprecated:FutureWarning")
@pytest.mark.parametrize("kind", ["array", "frame", "multilabel"])
def test_every_classifier_of_scikit_learn(kind):
    estimators = {}
    for name, estimator_class in all_estimators("classifier"):
        estimator = clone(estimator_class(*NEEDS_AN_ESTIMATOR.get(name, ())))
        quick = {key: QUICK[key] for key in QUICK.keys() & estimator.get_params().keys()}
        estimators[name] = estimator.set_params(**quick)
    left_out = assert_same_scores(*make_data(kind), estimators)
    several_labels = {"ClassifierChain", "MultiOutputClassifier"}
    two_classes = {"FixedThresholdClassifier", "TunedThresholdClassifierCV"}
    if kind == "multilabel":
        assert not left_out & {*several_labels, "OneVsRestClassifier", "RandomForestClassifier"}
    else:
        assert left_out == several_labels | (two_classes if kind == "frame" else set())


class Duck:
    """It inherits nothing, and has neither `set_params` nor `classes_`."""

    def __init__(self, column=0, random_state=None):
        self.column = column
        self.random_state = random_state

    def get_params(self, deep=True):
        return {"column": self.column, "random_state": self.random_state}

    def fit(self, X, y):
        values = self.select(X)
        self.means = {label: values[y == label].mean() for label in np.unique(y)}
        return self

    def predict(self, X):
        distances = np.abs(self.select(X)[:, None] - list(self.means.values()))
        return np.array(list(self.means))[distances.argmin(axis=1)]

    def select(self, X):
        return np.asarray(X[self.column] if isinstance(self.column, str) else X[:, self.column])


class TaggedDuck(Duck):
    """cross_val_score runs nothing without tags."""

    def __sklearn_tags__(self):
        return LogisticRegression().__sklearn_tags__()

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return super().fit(X, y)


class LookUp(ClassifierMixin, BaseEstimator):
    """Uses the first column as an index, so it needs whole numbers."""

    def fit(self, X, y):
        self.classes_, self.table_ = np.unique(y), np.zeros(10, dtype=int)
        self.table_[X[:, 0]] = y
        return self

    def predict(self, X):
        return self.table_[X[:, 0]]


def pick_a_and_b(frame):
    return frame[["a", "b"]]


@pytest.mark.parametrize("kind", ["array", "frame"])
def test_meta_estimators(kind):
    X, y = make_data(kind)
    estimators = {
        "pipeline": make_pipeline(StandardScaler(), SelectKBest(k=2), LR),
        "grid": GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.1, 9]}, cv=2),
        "grid of steps": GridSearchCV(Pipeline([("m", LR)]), {"m": [LR, GaussianNB()]}, cv=2),
        "random": RandomizedSearchCV(LR, {"C": [0.01, 1, 9]}, n_iter=2, cv=2, random_state=0),
        "soft vote": VotingClassifier(TWO, voting="soft"),
        "stack": make_pipeline(StandardScaler(), StackingClassifier(TWO, cv=2)),
        "searched stack": GridSearchCV(StackingClassifier(TWO, cv=2), {"lr__C": [1]}, cv=2),
        "bagging": BaggingClassifier(LinearSVC(), n_estimators=3, random_state=0),
        "boosting": AdaBoostClassifier(LR, n_estimators=3, random_state=0),
        "calibrated": CalibratedClassifierCV(SVC(), cv=2, method="isotonic"),
        "elimination": RFE(LR, n_features_to_select=2),
        "one-vs-rest": OneVsRestClassifier(SVC()),
        "one-vs-one": OneVsOneClassifier(SVC()),
        "codes": OutputCodeClassifier(SVC(), random_state=0),
        "self-training": SelfTrainingClassifier(KNeighborsClassifier()),
        "frozen": FrozenEstimator(clone(LR).fit(X[:30], y[:30])),
        "calibrated frozen": CalibratedClassifierCV(FrozenEstimator(SVC().fit(X[:30], y[:30]))),
        "duck": TaggedDuck("b" if kind == "frame" else 1),
    }
    if kind == "array":
        estimators["threshold"] = FixedThresholdClassifier(SVC(), threshold=0.4)
        estimators["tuned threshold"] = TunedThresholdClassifierCV(LR, scoring="f1", cv=2)
    else:
        estimators["picks"] = make_pipeline(FunctionTransformer(pick_a_and_b), LR)
        estimators["monotonic"] = HistGradientBoostingClassifier(
            max_iter=5, interaction_cst=[[0], [1, 2]], categorical_features=["n"]
        )
    assert assert_same_scores(X, y, estimators) == set()


def test_meta_estimators_for_several_labels():
    chain, each = ClassifierChain(LR, order=[2, 0, 1]), OneVsRestClassifier(LR)
    estimators = {
        "chain": make_pipeline(StandardScaler(), chain),
        "chain of scores": ClassifierChain(SVC()),
        "searched outputs": GridSearchCV(MultiOutputClassifier(LR), {"estimator__C": [0.01, 1]}),
        "searched one-vs-rest": GridSearchCV(each, {"estimator__C": [0.001, 0.03, 1]}, cv=2),
    }
    X, y = make_data("multilabel")
    assert assert_same_scores(X, y, estimators) == set()
    for estimator in estimators.values():
        ours = score_folds(X, y, {"m": estimator}, ["roc_auc"], rank_by="roc_auc")["m", "roc_auc"]
        assert ours == pytest.approx(cross_val_score(estimator, X, y, cv=CV, scoring="roc_auc"))


def test_whole_numbers_stay_whole_for_an_estimator_that_needs_them():
    X, y = make_data("array")
    assert assert_same_scores((X * 2).astype(int), y, {"m": LookUp()}) == set()
    X = (X * 2).astype(int)
    final = evaluate(X, y, {"m": LookUp()}, protocol="holdout", final_model="best").models["m"]
    assert final.predict(X).prediction.tolist() == LookUp().fit(X, y).predict(X).tolist()


def test_lists_of_tokens_reach_a_feature_hasher():
    y = make_data("array")[1]
    X = [[f"w{label + n % 3}", *["filler"] * (n % 4)] for n, label in enumerate(y)]
    hashing = make_pipeline(FeatureHasher(16, input_type="string"), LR)
    assert assert_same_scores(X, y, {"m": hashing}) == set()


def test_an_estimator_that_inherits_nothing():
    X, y = make_data("array")
    theirs = cross_val_score(TaggedDuck(), X, y, cv=CV, scoring="accuracy")
    assert score_folds(X, y, {"m": Duck()})["m", "accuracy"] == pytest.approx(theirs)


def test_a_pipeline_may_pick_the_only_column_for_its_vectorizer():
    y = make_data("array")[1]
    X = pd.DataFrame({"note": [f"a note on w{n % 7} and w{c + n % 2}" for n, c in enumerate(y)]})
    picks = make_pipeline(FunctionTransformer(lambda frame: frame["note"]), CountVectorizer(), LR)
    theirs = cross_val_score(picks, X, y, cv=CV)
    ours = score_folds(X, y, {"m": picks}, dataset={"text": "note"})
    assert ours["m", "accuracy"] == pytest.approx(theirs)


def make_estimators_for_mixed_columns(X, y):
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    boosted = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3)
    return {
        "frozen": FrozenEstimator(make_pipeline(columns, clone(LR)).fit(X[:30], y[:30])),
        "names": clone(boosted).set_params(categorical_features=["colour", "n"]),
        "positions": clone(boosted).set_params(categorical_features=[0, 3]),
    }


def test_estimators_that_know_their_columns_get_them_as_they_are():
    X, y = make_mixed()
    estimators = make_estimators_for_mixed_columns(X, y)
    assert assert_same_scores(X, y, estimators) == set()
    final = evaluate(X, y, estimators, protocol="holdout", final_model="all").models
    shuffled = X.assign(label=y).iloc[:, ::-1]
    for name, estimator in estimators.items():
        found = final[name].predict(shuffled).filter(like="score_")
        np.testing.assert_allclose(found, clone(estimator).fit(X, y).predict_proba(X), err_msg=name)


def test_positions_count_the_columns_that_harness_would_leave_out():
    X, y = make_data("frame")
    X.insert(0, "constant", 1.0)
    boosted = HistGradientBoostingClassifier(max_iter=5, interaction_cst=[[0, 1], [2, 3]])
    assert assert_same_scores(X, y, {"m": boosted.set_params(min_samples_leaf=3)}) == set()


def test_the_final_model_of_an_estimator_that_selects_by_name():
    X, y = make_data("frame")
    picks = make_pipeline(FunctionTransformer(pick_a_and_b), LR)
    model = evaluate(X, y, {"m": picks}, protocol="holdout", final_model="best").models["m"]
    np.testing.assert_allclose(
        model.predict(X).filter(like="score_"), clone(picks).fit(X, y).predict_proba(X)
    )


def run_on_file(folder, X, y, *arguments):
    """Run the command with the folds of `CV`, and return each classifier's fold accuracies."""
    folds = np.empty(len(y), dtype=int)
    for fold, (_, test) in enumerate(CV.split(X)):
        folds[test] = fold
    X.assign(part=folds, label=y).to_csv(folder / "data.csv", index=False)
    data = ["dataset=file", "dataset.path=data.csv", "dataset.target=label", "dataset.fold=part"]
    ran = run(folder, *data, "protocol=given", "metrics=[accuracy]", INLINE, *arguments)
    return ran.table("folds").groupby("classifier").value.agg(list)


def test_the_command_line_gives_estimators_a_files_columns_by_name(tmp_path):
    X, y = make_mixed()
    estimators = make_estimators_for_mixed_columns(X, y)
    joblib.dump(estimators["frozen"].estimator, tmp_path / "fitted.pkl")
    ours = run_on_file(
        tmp_path,
        X,
        y,
        "classifiers=[]",
        "classifiers.frozen.estimator={_target_: sklearn.frozen.FrozenEstimator, "
        "estimator: {_target_: joblib.load, filename: fitted.pkl}}",
        "classifiers.names.estimator={_target_: sklearn.ensemble.HistGradientBoostingClassifier, "
        "max_iter: 5, min_samples_leaf: 3, categorical_features: [colour, n]}",
    )
    for name in ("frozen", "names"):
        assert ours[name] == pytest.approx(cross_val_score(estimators[name], X, y, cv=CV))


def test_precomputed_kernels():
    X, y = make_data("frame")
    svm = SVC(kernel="precomputed")
    estimators = {
        "svm": svm,
        "centred": make_pipeline(KernelCenterer(), svm),
        "searched": GridSearchCV(svm, {"C": [0.1, 10]}, cv=2),
        "one-vs-rest": OneVsRestClassifier(svm),
    }
    assert assert_same_scores(rbf_kernel(X), y, estimators) == set()


def test_precomputed_distances():
    X, y = make_data("array")
    knn = {"m": KNeighborsClassifier(3, metric="precomputed", weights="distance")}
    assert assert_same_scores(pairwise_distances(X), y, knn) == set()
    graph = kneighbors_graph(X, 40, mode="distance", include_self=True)
    assert sparse.issparse(graph)
    assert assert_same_scores(graph, y, knn) == set()


@pytest.mark.parametrize("protocol", ["kfold", {"name": "bootstrap", "repeats": 3}])
def test_a_precomputed_kernel_is_tuned_like_the_kernel_itself(protocol):
    X, y = make_data("array")
    options = {"protocol": protocol, "threshold": "f1", "final_model": "all"}
    tune = {"space": {"C": [0.01, 1, 100]}}
    plain = evaluate(X, y, {"m": {"estimator": SVC(gamma=1), "tune": tune}}, **options)
    kernel = rbf_kernel(X, gamma=1)
    given = evaluate(
        kernel, y, {"m": {"estimator": SVC(kernel="precomputed"), "tune": tune}}, **options
    )
    pd.testing.assert_frame_equal(given.predictions, plain.predictions, atol=1e-3)
    assert given.fits.chosen.equals(plain.fits.chosen)
    pd.testing.assert_frame_equal(
        given.models["m"].predict(kernel[:9]), plain.models["m"].predict(X[:9]), atol=1e-3
    )


def test_tuning_may_be_what_makes_the_kernel_precomputed():
    X, y = make_data("array")
    tuned = {"estimator": "svm", "tune": {"space": {"kernel": ["precomputed"]}}}
    theirs = cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X), y, cv=CV)
    assert score_folds(rbf_kernel(X), y, {"m": tuned})["m", "accuracy"] == pytest.approx(theirs)


def test_a_kernel_in_a_file_is_not_standardised_by_the_preset(tmp_path):
    X, y = make_data("frame")
    kernel = pd.DataFrame(rbf_kernel(X)).add_prefix("k")
    arguments = ["classifiers=[svm]", "classifiers.svm.estimator.kernel=precomputed"]
    theirs = cross_val_score(SVC(kernel="precomputed"), kernel.to_numpy(), y, cv=CV)
    assert run_on_file(tmp_path, kernel, y, *arguments)["svm"] == pytest.approx(theirs)


def test_a_kernel_must_be_square():
    with pytest.raises(HarnessError, match=r"a column for each row.*\(90, 3\)"):
        evaluate(*make_data("array"), {"m": SVC(kernel="precomputed")})


class LateProbabilities(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        model = LogisticRegression().fit(X, y)
        self.classes_, self.model_, self.predict_proba = model.classes_, model, model.predict_proba
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.mark.parametrize(("metric", "scorer"), [("roc_auc",) * 2, ("log_loss", "neg_log_loss")])
@pytest.mark.parametrize(
    "estimator",
    [
        StackingClassifier(TWO, cv=2),
        make_pipeline(StandardScaler(), StackingClassifier(TWO, cv=2)),
        GridSearchCV(SGDClassifier(alpha=0.1, random_state=0), {"loss": ["log_loss"]}, cv=2),
        LateProbabilities(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_probabilities_that_come_with_fitting_can_rank(estimator, metric, scorer):
    X, y = make_data("array")
    ours = score_folds(X, y, {"m": estimator}, [metric], rank_by=metric)["m", metric]
    assert ours == pytest.approx(np.abs(cross_val_score(estimator, X, y, cv=CV, scoring=scorer)))


def test_probabilities_that_come_with_tuning_can_rank():
    tuned = {"estimator": SGDClassifier(), "tune": {"space": {"loss": ["log_loss"]}}}
    scores = score_folds(*make_data("array"), {"m": tuned}, ["log_loss"], rank_by="log_loss")
    assert np.isfinite(scores["m", "log_loss"]).all()


def test_an_estimator_that_never_gains_probabilities_cannot_rank_by_them():
    with pytest.raises(HarnessError, match="which no classifier here gives"):
        evaluate(*make_data("array"), {"m": Duck()}, protocol=CV, rank_by="log_loss")


def test_a_fitted_estimator_gets_a_notice_that_names_the_way_to_keep_it():
    X, y = make_data("array")
    fitted = clone(LR).fit(X, y)
    estimators = {
        "fitted": fitted,
        "inside": make_pipeline(StandardScaler().fit(X), LR),
        "frozen": FrozenEstimator(fitted),
        "fresh": make_pipeline(FunctionTransformer(), LR),
    }
    notices = evaluate(X, y, estimators, protocol="holdout").notices
    assert [n.split()[0] for n in notices if "FrozenEstimator" in n] == ["fitted", "inside"]


def test_a_pipeline_without_a_classifier_is_refused():
    with pytest.raises(HarnessError, match="no predict method"):
        evaluate(*make_data("array"), {"m": make_pipeline(StandardScaler())})


def test_an_estimator_that_cannot_be_cloned_is_refused():
    class Forgetful(ClassifierMixin, BaseEstimator):
        def __init__(self, depth=1):
            self.stored_depth = depth

        fit = predict = LookUp.fit

    with pytest.raises(HarnessError, match="no attribute 'depth'"):
        evaluate(*make_data("array"), {"m": Forgetful()})


# The exceptions. Where `preprocess="none"` removes one, the test shows that too.


def as_given(estimator):
    return {"estimator": estimator, "preprocess": "none"}


def assert_differs_unless_given_as_is(X, y, estimator):
    theirs = -cross_val_score(estimator, X, y, cv=CV, scoring="neg_log_loss")
    classifiers = {"auto": estimator, "none": as_given(estimator)}
    ours = score_folds(X, y, classifiers, ["log_loss"], rank_by="log_loss")
    assert ours["none", "log_loss"] == pytest.approx(theirs)
    assert ours["auto", "log_loss"] != pytest.approx(theirs)


def test_exception_ids_and_constant_columns_of_a_frame_are_left_out():
    X, y = make_data("frame")
    forest = RandomForestClassifier(5, random_state=0)
    assert_differs_unless_given_as_is(X.assign(id=np.arange(90)), y, forest)


def test_exception_categories_are_one_hot_encoded():
    X, y = make_mixed()
    X["colour"] = pd.Categorical((X.a * 3).astype(int))
    assert_differs_unless_given_as_is(
        X[["colour", "n"]], y, HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2)
    )


def test_exception_selecting_by_name_among_mixed_columns_needs_preprocess_none():
    X, y = make_mixed()
    results = evaluate(X, y, {"auto": Duck("a"), "none": as_given(Duck("a"))}, protocol=CV)
    assert {failure.classifier for failure in results.failures} == {"auto"}
    assert "preprocess=none" in results.failures[0].cause


def test_exception_single_precision_becomes_double():
    X, y = make_data("array")
    rounded = make_pipeline(FunctionTransformer(lambda X: X + 1e7 - 1e7), LR)
    assert_differs_unless_given_as_is(X.astype("float32"), y, rounded)


def test_exception_probabilities_rank_the_rows_where_there_are_both_kinds_of_score():
    X, y = make_data("array")
    coarse = SGDClassifier(loss="modified_huber", random_state=0)
    ours = score_folds(X, y, {"m": coarse}, ["roc_auc"], rank_by="roc_auc")["m", "roc_auc"]
    scorer = make_scorer(roc_auc_score, response_method="predict_proba")
    assert ours == pytest.approx(cross_val_score(coarse, X, y, cv=CV, scoring=scorer))
    assert ours != pytest.approx(cross_val_score(coarse, X, y, cv=CV, scoring="roc_auc"))


def test_exception_several_labels_are_fitted_one_by_one_unless_the_tags_declare_them():
    classifiers = {"dummy": DummyClassifier(), "untagged": LateProbabilities(), "tree": TREE}
    results = evaluate(*make_data("multilabel"), classifiers, protocol="holdout")
    infos = [one.info for one in results.benchmarks[0].classifiers.values()]
    assert [info.multiclass for info in infos] == ["ovr", "ovr", "native"]


def test_exception_scores_must_be_finite_whatever_the_metric():
    class Unsure(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(X) * np.nan

    results = evaluate(*make_data("array"), {"m": Unsure(), "lr": LR}, protocol=CV)
    assert "NaN" in results.failures[0].cause


def test_exception_regressors_and_arrays_of_images_are_refused():
    X, y = make_data("array")
    with pytest.raises(HarnessError, match="regressor"):
        evaluate(X, y, {"m": LinearRegression()})
    with pytest.raises(HarnessError, match="as a table"):
        evaluate(X.reshape(90, 3, 1), y, {"m": LR})
