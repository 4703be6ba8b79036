"""Every metric as scikit-learn computes it, or as follows from scikit-learn's counts and curves."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

BY_SCORES = {
    "label_ranking_average_precision": sk.label_ranking_average_precision_score,
    "label_ranking_loss": sk.label_ranking_loss,
    "coverage_error": sk.coverage_error,
}
BY_DECISIONS = {
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "mcc": sk.matthews_corrcoef,
    "kappa": sk.cohen_kappa_score,
    "hamming_loss": sk.hamming_loss,
}


def reweigh(y_true, sample_weight, prevalence):
    """Return weights by which the positives are this share of all rows."""
    weights = np.ones(len(y_true)) if sample_weight is None else np.array(sample_weight, float)
    if prevalence is not None:
        weights[y_true == 1] *= prevalence / weights[y_true == 1].sum()
        weights[y_true == 0] *= (1 - prevalence) / weights[y_true == 0].sum()
    return weights


def oracle(name, problem, inputs):
    y_true, y_pred, y_score, has = inputs.y_true, inputs.y_pred, inputs.y_score, inputs.indicators
    w = reweigh(y_true, inputs.sample_weight, problem.prevalence)
    everyone, present = np.arange(inputs.n_classes), np.flatnonzero(has.any(axis=0))
    base, _, average = name.rpartition("_")
    if base == "fbeta":
        kind, labels = ("macro", present) if problem.positive is None else ("binary", None)
        return sk.fbeta_score(
            y_true, y_pred, beta=float(average), average=kind, labels=labels, sample_weight=w
        )
    if average[0].isdigit():
        return of_family(base, float(average), y_true, y_score[:, 1], w)
    if average not in ("macro", "micro", "weighted", "samples"):
        base, average = name, "macro" if problem.positive is None else "binary"
    labels = {"binary": None, "micro": everyone, "samples": None}.get(average, present)
    if base in ("precision", "ppv", "recall", "f1", "jaccard"):
        return getattr(sk, f"{base.replace('ppv', 'precision')}_score")(
            y_true, y_pred, average=average, labels=labels, zero_division=0, sample_weight=w
        )
    if base in ("specificity", "fpr", "fnr", "npv"):
        (tn, fp), (fn, tp) = sk.multilabel_confusion_matrix(
            y_true, y_pred, labels=[1] if labels is None else labels, sample_weight=w
        ).transpose(1, 2, 0)
        tn = np.where(tn < 1e-13 * w.sum(), 0, tn)  # scikit-learn finds it by subtraction.
        pairs = {"specificity": (tn, fp), "fpr": (fp, tn), "fnr": (fn, tp), "npv": (tn, fn)}
        hits, misses = pairs[base]
        shares = {"micro": hits + misses, "weighted": tp + fn}.get(average)
        return np.average(np.nan_to_num(hits / (hits + misses)), weights=shares)
    if base in ("roc_auc", "average_precision"):
        score = getattr(sk, f"{base}_score")
        if average == "binary":
            return score(y_true, y_score[:, 1], sample_weight=w)
        usable = [k for k in present if base != "roc_auc" or not has[:, k].all()]
        usable = everyone if average == "micro" else usable
        return score(has[:, usable] * 1, y_score[:, usable], average=average, sample_weight=w)
    if base in ("log_loss", "brier"):
        loss = sk.log_loss if base == "log_loss" else sk.brier_score_loss
        if problem.multilabel:
            w = w.repeat(inputs.n_classes)
            return loss(y_true.ravel(), y_score.ravel(), labels=[0, 1], sample_weight=w)
        return loss(y_true, y_score, labels=everyone, sample_weight=w)
    if base in ("lr_positive", "lr_negative"):
        return sk.class_likelihood_ratios(y_true, y_pred, sample_weight=w)[base == "lr_negative"]
    if base == "selection_rate":
        return sk.confusion_matrix(y_true, y_pred, labels=[0, 1], sample_weight=w)[
            :, 1
        ].sum() / sum(w)
    if base == "calibration_slope":
        model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
        return model.fit(logit(y_score[:, 1:]), y_true, sample_weight=w).coef_[0, 0]
    if base == "calibration_intercept":
        return brentq(lambda shift: w @ (y_true - expit(logit(y_score[:, 1]) + shift)), -30, 30)
    if base == "cost":
        cells = sk.confusion_matrix(y_true, y_pred, labels=everyone, sample_weight=w)
        return (cells * problem.costs).sum() / w.sum()
    if name in BY_SCORES:
        return BY_SCORES[name](y_true, y_score, sample_weight=w)
    return BY_DECISIONS[name](y_true, y_pred, sample_weight=w)


def of_family(family, number, y_true, scores, w):
    if family == "partial_auc":
        return sk.roc_auc_score(y_true, scores, max_fpr=number, sample_weight=w)
    if family == "net_benefit":
        cells = sk.confusion_matrix(y_true, scores >= number, labels=[0, 1], sample_weight=w)
        return (cells[1, 1] - cells[0, 1] * number / (1 - number)) / w.sum()
    if family == "precision_at_recall":
        precision, recall, _ = sk.precision_recall_curve(y_true, scores, sample_weight=w)
        return precision[recall >= number - 1e-9].max()
    fpr, tpr, _ = sk.roc_curve(y_true, scores, sample_weight=w, drop_intermediate=False)
    if family == "recall_at_fpr":
        return tpr[fpr <= number + 1e-9].max()
    if family == "specificity_at_recall":
        return 1 - fpr[tpr >= number - 1e-9].min()
    assert family == "precision_at_top"
    share = np.average(y_true, weights=w)
    tp, fp = np.nan_to_num(share * tpr), np.nan_to_num((1 - share) * fpr)
    return np.interp(number, tp + fp, tp) / number
