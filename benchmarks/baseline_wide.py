"""The script for a wide CSV file, with only pandas and scikit-learn."""

import json
import sys

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.baseline import score_once


def main():
    frame = pd.read_csv(sys.argv[1])
    X, y = frame.drop(columns="label").to_numpy(), frame["label"].to_numpy()
    cv = StratifiedKFold(n_splits=5, shuffle=True, random_state=0)
    means = {}
    for name, model in {
        "logistic": LogisticRegression(max_iter=1000),
        "knn": KNeighborsClassifier(),
    }.items():
        pipeline = make_pipeline(StandardScaler(), model)
        result = cross_validate(pipeline, X, y, cv=cv, scoring=score_once)
        scores = {k.removeprefix("test_"): v for k, v in result.items() if k.startswith("test_")}
        means[name] = {key: values.mean() for key, values in scores.items()}
    print(json.dumps(means))


if __name__ == "__main__":
    main()
