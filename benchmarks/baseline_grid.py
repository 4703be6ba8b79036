"""The script that a sweep replaces: a grid search of scikit-learn's, logged to MLflow.

It prints the arguments that the search picked, as JSON.
"""

import argparse
import json
from pathlib import Path

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RepeatedStratifiedKFold

from benchmarks import data

GRID = {
    "learning_rate": [0.03, 0.1, 0.3],
    "max_leaf_nodes": [4, 8, 16, 32],
    "l2_regularization": [0, 10],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--halving", action="store_true", help="use HalvingGridSearchCV")
    parser.add_argument("--seed", type=int, default=0, help="which data set to draw")
    args = parser.parse_args()

    import mlflow

    X, y = data.for_grid(args.seed)
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
    model = HistGradientBoostingClassifier(random_state=0)
    kind, more = (HalvingGridSearchCV, {"random_state": 0}) if args.halving else (GridSearchCV, {})
    search = kind(model, GRID, cv=cv, n_jobs=2, refit=False, **more).fit(X, y)

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    mlflow.set_experiment("grid")
    results = search.cv_results_
    for index, params in enumerate(results["params"]):
        with mlflow.start_run(run_name=str(index)):
            mlflow.log_params(params)
            mlflow.log_metrics(
                {key: results[f"{key}_test_score"][index] for key in ("mean", "std")}
            )
    print(json.dumps({"best": search.best_params_, "score": search.best_score_}))


if __name__ == "__main__":
    main()
