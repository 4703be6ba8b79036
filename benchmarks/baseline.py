"""The script that a skilled user would write: cross_validate, with MLflow's log_batch.

It keeps its MLflow store and its cache of fitted preprocessing in the working folder, and prints
each model's mean scores as JSON.
"""

import argparse
import json
import time
from pathlib import Path

from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks import data
from benchmarks.baseline_score import ten_metrics


def workload(name):
    models = {"logistic": LogisticRegression(max_iter=1000), "nb": GaussianNB()}
    if name == "S":
        models["tree"] = DecisionTreeClassifier(random_state=0)
        models["knn"] = KNeighborsClassifier()
        models["forest"] = RandomForestClassifier(50, random_state=0)
        return *data.small(), StandardScaler(), models, 3
    X, y = data.medium()
    numeric = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categorical = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    columns = ColumnTransformer(
        [("num", numeric, list(X.columns[:10])), ("cat", categorical, list(X.columns[10:]))]
    )
    models["tree"] = DecisionTreeClassifier(max_depth=8, random_state=0)
    models["hgb"] = HistGradientBoostingClassifier(max_iter=30, random_state=0)
    return X, y, columns, models, 1


def score_once(estimator, X, y):
    proba = estimator.predict_proba(X)
    return ten_metrics(y, estimator.classes_[proba.argmax(1)], proba[:, 1])


def log(mlflow, name, params, scores):
    now, metrics = int(time.time() * 1000), []
    for key, values in scores.items():
        rows = [(key, value, fold) for fold, value in enumerate(values)]
        rows += [(f"{key}_mean", values.mean(), 0), (f"{key}_std", values.std(), 0)]
        metrics += [mlflow.entities.Metric(k, float(value), now, step) for k, value, step in rows]
    params = [mlflow.entities.Param(key, str(value)) for key, value in params.items()]
    with mlflow.start_run(run_name=name) as run:
        mlflow.MlflowClient().log_batch(run.info.run_id, metrics=metrics, params=params)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=["S", "M"])
    parser.add_argument("--n-jobs", type=int, default=1)
    parser.add_argument("--added", action="store_true", help="one more cheap model")
    args = parser.parse_args()

    X, y, preprocessing, models, repeats = workload(args.workload)
    if args.added:
        models["added"] = LogisticRegression(C=0.1, max_iter=1000)
    splits = list(
        RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0).split(X, y)
    )

    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    mlflow.set_experiment(args.workload)
    # Caching the fitted preprocessing pays on M; S spends about 1% of its time there.
    memory, means = "memory" if args.workload == "M" else None, {}
    for name, model in models.items():
        pipeline = make_pipeline(preprocessing, model, memory=memory)
        result = cross_validate(pipeline, X, y, cv=splits, scoring=score_once, n_jobs=args.n_jobs)
        scores = {k.removeprefix("test_"): v for k, v in result.items() if k.startswith("test_")}
        means[name] = {key: values.mean() for key, values in scores.items()}
        log(mlflow, name, model.get_params(), scores)
    print(json.dumps(means))


if __name__ == "__main__":
    main()
