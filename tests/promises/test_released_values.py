"""The values that a release's keys allowed, its metric names and its caution codes all still work.

No public listing holds these, so they are written out here, and each one is used.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification, make_multilabel_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import fbeta_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import harness
from tests.command import run

X, Y = make_classification(48, 4, n_redundant=0, flip_y=0.1, random_state=0)
TWO_CLASSIFIERS = {"bayes": GaussianNB(), "tree": DecisionTreeClassifier(max_depth=2)}
COSTS = {"fn": 5, "fp": 1, "tp": 0, "tn": 0}


def evaluate(X=X, y=Y, classifiers=TWO_CLASSIFIERS, **options):
    small = {"protocol": {"name": "kfold", "folds": 3}, "metrics": ["accuracy"]}
    small |= {"train_scores": False, "executor": "inline"}
    return harness.evaluate(X, y, classifiers, **small | options)


def predictions(right, **columns):
    """Return outside predictions of alternating labels, which are right where `right` is 1."""
    truth = np.arange(len(right)) % 2
    return pd.DataFrame(
        {"truth": truth, "prediction": np.where(right, truth, 1 - truth), **columns}
    )


def deciding_row(results):
    (row,) = results.comparisons.query("deciding").itertuples()
    return row


# Allowed values


@pytest.mark.parametrize(
    ("protocol", "splits"),
    [
        ("repeated_kfold", 25),
        ("kfold", 10),
        ("holdout", 1),
        ("subsampling", 25),
        ("five_by_two", 10),
        ("bootstrap", 50),
        ("loo", 48),
        ("forward", 5),
        ("given", 4),
    ],
)
def test_protocols_and_their_default_number_of_splits(protocol, splits):
    folds = np.arange(48) % 4 if protocol == "given" else None
    results = evaluate(classifiers={"bayes": GaussianNB()}, protocol=protocol, folds=folds)
    assert len(results.splits.groupby(["repeat", "fold"])) == splits


@pytest.mark.parametrize(
    ("test", "protocol", "metric", "listed_as"),
    [
        ("auto", "kfold", "accuracy", "record"),
        ("paired_t", "kfold", "accuracy", "paired_t"),
        ("corrected_t", "kfold", "accuracy", "corrected_t"),
        ("record", "kfold", "accuracy", "record"),
        ("bayes", "kfold", "accuracy", "bayes"),
        ("mcnemar", "holdout", "accuracy", "mcnemar"),
        ("delong", "holdout", "roc_auc", "delong"),
        ("bootstrap", "holdout", "f1", "bootstrap"),
        ("five_by_two_t", "five_by_two", "accuracy", "five_by_two_t"),
        ("five_by_two_f", "five_by_two", "accuracy", "five_by_two_f"),
    ],
)
def test_paired_tests(test, protocol, metric, listed_as):
    results = evaluate(protocol=protocol, metrics=[metric], rank_by=metric, compare={"test": test})
    assert deciding_row(results).test == listed_as


@pytest.mark.parametrize(
    ("interval", "method"),
    [
        ("auto", "record"),
        ("wilson", "wilson"),
        ("t", "t"),
        ("corrected_t", "corrected_t"),
        ("bootstrap", "bootstrap"),
    ],
)
def test_intervals(interval, method):
    assert set(evaluate(interval=interval).estimates.method) == {method}


@pytest.mark.parametrize(
    ("alternative", "p"), [("two-sided", 2 / 64), ("better", 1 / 64), ("worse", 1.0)]
)
def test_alternatives(alternative, p):
    given = {"a": predictions([1] * 20), "b": predictions([0] * 6 + [1] * 14)}
    results = harness.score(given, metrics=["accuracy"], compare={"alternative": alternative})
    assert deciding_row(results).p == pytest.approx(p)


@pytest.mark.parametrize(("adjust", "factor"), [("holm", 3), ("none", 1)])
def test_adjustments(adjust, factor):
    given = {f"{n} wrong": predictions([0] * n + [1] * (20 - n)) for n in (0, 4, 10)}
    results = harness.score(given, metrics=["accuracy"], compare={"adjust": adjust})
    smallest = results.comparisons.query("deciding").nsmallest(1, "p").iloc[0]
    assert smallest.p_adjusted == pytest.approx(factor * 2 / 2**10)


@pytest.mark.parametrize(
    ("a", "b", "margin", "verdict"),
    [
        (0, 12, None, "a_better"),
        (12, 0, None, "b_better"),
        (0, 2, None, "inconclusive"),
        (0, 2, 0.3, "equivalent"),
        (2, 2, None, "identical"),
    ],
)
def test_verdicts(a, b, margin, verdict):
    given = {name: predictions([0] * n + [1] * (40 - n)) for name, n in (("a", a), ("b", b))}
    results = harness.score(given, metrics=["accuracy"], compare={"margin": margin})
    assert deciding_row(results).verdict == verdict


@pytest.mark.parametrize("threshold", ["auto", "model", "accuracy", "cost", "f1", "youden", 0.3])
def test_thresholds(threshold):
    results = evaluate(classifiers={"bayes": GaussianNB()}, threshold=threshold, costs=COSTS)
    assert results.fits.threshold.notna().tolist() == [threshold not in ("auto", "model")] * 3


@pytest.mark.parametrize(("final_model", "count"), [("none", 0), ("best", 1), ("all", 2)])
def test_final_models(final_model, count):
    assert len(evaluate(final_model=final_model).models) == count


@pytest.mark.parametrize("executor", ["local", "dask", "inline"])
def test_executors(executor):
    """Scoring checks the name but fits nothing, so no worker has to start."""
    results = harness.score(predictions([1, 1, 1, 0]), metrics=["accuracy"], executor=executor)
    assert results.estimates.value.tolist() == [0.75]


def table_with_missing_values():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(c=np.where(X[:, 2] > 0, "up", "down"))
    frame.loc[::7, ["a", "c"]] = None
    return frame


@pytest.mark.parametrize(
    "keys",
    [
        *({"multiclass": value} for value in ("native", "ovr", "ovo")),
        *({"preprocess": value} for value in ("auto", "none")),
        *(
            {"preprocess": {key: value}}
            for key, values in {
                "impute": ["auto", "median", "mean", "most_frequent", "none"],
                "scale": ["none", "standard", "minmax", "robust"],
                "encode": ["onehot", "ordinal"],
                "category_gaps": ["category", "most_frequent"],
            }.items()
            for value in values
        ),
        {"tune": {"space": {"ccp_alpha": {"low": 0.001, "high": 0.1, "log": True}}, "trials": 2}},
    ],
    ids=str,
)
def test_classifier_keys(keys):
    features = table_with_missing_values() if isinstance(keys.get("preprocess"), dict) else X
    classifier = {"estimator": DecisionTreeClassifier(max_depth=2), **keys}
    results = evaluate(features, classifiers={"tree": classifier}, protocol="holdout")
    assert results.fit_counts["computed"] == 1
    assert results.complete


def test_classifier_keys_keep_their_defaults():
    space = {"C": [0.01, 1, 100]}
    short = {"estimator": LogisticRegression(), "tune": {"space": space}}
    spelled_out = {
        "estimator": LogisticRegression(),
        "multiclass": "native",
        "preprocess": {
            "impute": "auto",
            "scale": "none",
            "encode": "onehot",
            "category_gaps": "category",
            "max_categories": 100,
            "max_words": 5000,
        },
        "tune": {"space": space, "trials": None, "folds": 3, "metric": None},
    }
    frame = table_with_missing_values()
    # These have more categories and words than the limits, so another limit changes the scores.
    frame = pd.concat([frame] * 4, ignore_index=True).assign(
        code=[f"code{row % 150}" for row in range(192)],
        text=[" ".join(f"w{row}x{word}" for word in range(50)) for row in range(192)],
    )
    results = evaluate(
        frame,
        np.tile(Y, 4),
        {"short": short, "spelled_out": spelled_out},
        protocol="holdout",
        dataset={"categorical": ["code"], "text": ["text"]},
    )
    scores = results.predictions.groupby("classifier").score_1.agg(list)
    assert scores["short"] == scores["spelled_out"]


def write_arff(frame, path):
    header = "@relation r\n@attribute truth {0,1}\n@attribute prediction {0,1}\n@data\n"
    path.write_text(header + frame.to_csv(index=False, header=False))


def delimited_by(separator):
    return lambda frame, path: frame.to_csv(path, sep=separator, index=False)


@pytest.mark.parametrize(
    ("key", "value", "write"),
    [
        ("format", "delimited", delimited_by(",")),
        ("format", "excel", lambda frame, path: frame.to_excel(path, index=False)),
        ("format", "parquet", lambda frame, path: frame.to_parquet(path)),
        ("format", "jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("format", "arff", write_arff),
        ("separator", "comma", delimited_by(",")),
        ("separator", "semicolon", delimited_by(";")),
        ("separator", "tab", delimited_by("\t")),
        ("separator", "pipe", delimited_by("|")),
        ("separator", "space", delimited_by(" ")),
    ],
)
def test_formats_and_separators(tmp_path, key, value, write):
    path = tmp_path / ("given.xlsx" if value == "excel" else "given.data")
    write(predictions([1, 1, 1, 0]), path)
    results = harness.score(path, metrics=["accuracy"], dataset={key: value})
    assert results.estimates.value.tolist() == [0.75]


@pytest.mark.parametrize(
    "source",
    [
        ["dataset=file", "dataset.path=data.svm", "dataset.format=libsvm"],
        ["dataset=synthetic", "dataset.rows=48"],
        [
            "dataset=loader",
            "dataset.loader._target_=sklearn.datasets.make_moons",
            "+dataset.loader.n_samples=48",
        ],
    ],
    ids=["libsvm", "synthetic", "loader"],
)
def test_sources_that_only_the_command_reads(tmp_path, source):
    dump_svmlight_file(X, Y, str(tmp_path / "data.svm"))
    small = ["classifiers=[svm]", "protocol=holdout", "metrics=[accuracy]", "executor=inline"]
    assert run(tmp_path, *source, *small).index["dataset"]["rows"] == 48


@pytest.mark.parametrize(
    ("keys", "rising"),
    [
        ({"decimal": "."}, ["1.234", "1,234", "1,235"]),
        ({"decimal": ","}, ["1,234", "1.234", "1.235"]),
        ({"date_order": "dmy"}, ["03/01/2024", "02/02/2024", "01/03/2024"]),
        ({"date_order": "mdy"}, ["01/03/2024", "02/02/2024", "03/01/2024"]),
        ({"date_order": "ymd"}, ["23-01-03", "24-01-02", "25-01-01"]),
    ],
)
def test_decimal_marks_and_date_orders(keys, rising):
    """Forward splits never test the earliest rows, and so show how the time column was read."""
    frame = pd.DataFrame({"x": X[:, 0], "when": np.repeat(rising, 16)})
    protocol = {"name": "forward", "folds": 2}
    results = evaluate(frame, protocol=protocol, dataset={"time": "when", **keys})
    assert sorted(results.splits.query("role == 'test'").row) == list(range(16, 48))


# Metrics

RATES = ["precision", "recall", "specificity", "fpr", "f1", "jaccard"]
AVERAGED = [
    f"{name}_{average}"
    for name in [*RATES, "roc_auc", "average_precision"]
    for average in ("macro", "micro", "weighted")
]
COMMON_METRICS = [
    *RATES,
    *AVERAGED,
    "accuracy",
    "error_rate",
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier",
]
SINGLE_LABEL_METRICS = [*COMMON_METRICS, "balanced_accuracy", "mcc", "kappa", "cost"]
SCIKIT_LEARN_METRICS = ["roc_auc_ovo", "roc_auc_ovo_weighted", "top_k_accuracy"]
MULTILABEL_METRICS = [
    *COMMON_METRICS,
    *("precision_samples", "recall_samples", "f1_samples", "jaccard_samples", "hamming_loss"),
    *("label_ranking_average_precision", "label_ranking_loss", "coverage_error"),
]


def assert_all_reported(names, results):
    assert sorted(results.estimates.dropna(subset="value").metric) == sorted(names)


def test_metrics_of_two_classes():
    names, classifiers = SINGLE_LABEL_METRICS, {"bayes": GaussianNB()}
    assert_all_reported(names, evaluate(classifiers=classifiers, metrics=names, costs=COSTS))


def test_metrics_of_three_classes():
    names, classifiers = SINGLE_LABEL_METRICS + SCIKIT_LEARN_METRICS, {"bayes": GaussianNB()}
    y, costs = np.argsort(np.argsort(X[:, 0])) // 16, [{"actual": 0, "predicted": 1, "cost": 4}]
    assert_all_reported(
        names, evaluate(X, y, classifiers, metrics=names, costs=costs, interval="t")
    )


def test_metrics_of_several_labels():
    features, labels = make_multilabel_classification(48, 4, n_classes=3, random_state=0)
    results = evaluate(features, labels, {"bayes": GaussianNB()}, metrics=MULTILABEL_METRICS)
    assert_all_reported(MULTILABEL_METRICS, results)


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("sensitivity", "recall"),
        ("tpr", "recall"),
        ("subset_accuracy", "accuracy"),
        ("matthews_corrcoef", "mcc"),
        ("neg_log_loss", "log_loss"),
        ("neg_brier_score", "brier"),
        ("roc_auc_ovr", "roc_auc_macro"),
        ("roc_auc_ovr_weighted", "roc_auc_weighted"),
    ],
)
def test_metric_aliases(alias, name):
    results = evaluate(classifiers={"bayes": GaussianNB()}, metrics=[alias], rank_by=alias)
    assert results.estimates.metric.tolist() == [name]


@pytest.mark.parametrize(
    ("needs", "function", "arguments", "built_in"),
    [
        ("decisions", fbeta_score, {"beta": 1}, "f1"),
        ("scores", "sklearn.metrics.roc_auc_score", {}, "roc_auc"),
        ("probabilities", "sklearn.metrics.brier_score_loss", {}, "brier"),
    ],
)
def test_keys_of_a_custom_metric(needs, function, arguments, built_in):
    own = {"function": function, "arguments": arguments, "name": "own", "needs": needs}
    own |= {"greater_is_better": True, "low": 0, "high": 1}
    results = evaluate(
        classifiers={"bayes": GaussianNB()}, metrics=[own, built_in], protocol="holdout"
    )
    values = results.estimates.set_index("metric").value
    assert values["own"] == pytest.approx(values[built_in])


# Caution codes


def fragile_win():
    """In each fold a is right on two or four more rows, but the two disagree on every row."""
    fold, place = np.divmod(np.arange(100), 20)
    right = place < 11 + (fold == 0)
    given = {"a": predictions(right, fold=fold), "b": predictions(~right, fold=fold)}
    return harness.score(given, metrics=["accuracy"], compare={"test": "corrected_t"})


CAUTIONS = {
    "leak": lambda: evaluate(np.tile(X, (3, 1)) + np.tile(Y, 3)[:, None] * 100, np.tile(Y, 3)),
    "hidden_groups": lambda: evaluate(
        pd.DataFrame({"x": X[:, 0], "patient_id": [f"p{row // 4}_{row}" for row in range(48)]}),
        np.arange(48) // 4 % 2,
    ),
    "duplicates": lambda: evaluate(np.tile(X, (2, 1)), np.tile(Y, 2)),
    "imbalance": lambda: evaluate(y=np.arange(48) < 6),
    "small_class": lambda: evaluate(y=np.arange(48) < 6),
    "merged_labels": lambda: evaluate(y=["Yes", "yes", "no"] * 16),
    "missing_target": lambda: evaluate(y=["yes", "no", "no", None] * 12),
    "failed_fits": lambda: evaluate(classifiers={"knn": KNeighborsClassifier(1000)}),
    "estimator_warning": lambda: evaluate(classifiers={"hasty": LogisticRegression(max_iter=1)}),
    "costs_ignored": lambda: evaluate(classifiers={"ridge": RidgeClassifier()}, costs=COSTS),
    "no_better_than_majority": lambda: harness.score(predictions([1, 0, 0] * 10)),
    "reversed_scores": lambda: harness.score(predictions([1] * 30, score=[0.8, 0.2] * 15)),
    "rough_interval": lambda: evaluate(
        classifiers={"tree": DecisionTreeClassifier()}, metrics=["log_loss"], rank_by="log_loss"
    ),
    "fragile": fragile_win,
    "paired_t": lambda: evaluate(compare={"test": "paired_t"}),
    "no_verdict": lambda: evaluate(X[:12], Y[:12], protocol="loo"),
    "unpaired": lambda: harness.compare(evaluate(seed=0), evaluate(seed=1)),
}


@pytest.mark.parametrize("code", CAUTIONS)
def test_caution_codes(code):
    """test_surface.py has the three codes that take a sweep."""
    assert code in [caution.code for caution in CAUTIONS[code]().cautions]


def test_the_verdict_on_a_classifier_whose_fits_failed():
    classifiers = {"majority": DummyClassifier(), "knn": KNeighborsClassifier(1000)}
    assert deciding_row(evaluate(classifiers=classifiers)).verdict == "unavailable"
