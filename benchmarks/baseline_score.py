"""Reads files of predictions and calls sklearn.metrics once for each default metric."""

import json
import sys
from pathlib import Path

from sklearn import metrics as m


def ten_metrics(y, label, p):
    return {
        "accuracy": m.accuracy_score(y, label),
        "balanced_accuracy": m.balanced_accuracy_score(y, label),
        "precision": m.precision_score(y, label),
        "recall": m.recall_score(y, label),
        "f1": m.f1_score(y, label),
        "mcc": m.matthews_corrcoef(y, label),
        "roc_auc": m.roc_auc_score(y, p),
        "average_precision": m.average_precision_score(y, p),
        "log_loss": m.log_loss(y, p),
        "brier": m.brier_score_loss(y, p),
    }


def of_file(path):
    import pandas as pd

    y, label, p = pd.read_csv(path).to_dict("series").values()
    found = ten_metrics(y, label, p)
    specificity = m.recall_score(y, label, pos_label=0)
    found |= {"error_rate": 1 - found["accuracy"], "specificity": specificity}
    return found | {"fpr": 1 - specificity, "kappa": m.cohen_kappa_score(y, label)}


if __name__ == "__main__":
    print(json.dumps({Path(path).stem: of_file(path) for path in sys.argv[1:]}))
