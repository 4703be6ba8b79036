"""Prints what statsmodels, fairlearn and dcurves find on the rows of `make_rows`.

They are no dependencies of harness, so run it in an environment that has them:

python tests/metrics/other_tools/figures.py > tests/metrics/other_tools/figures.json
"""

import json
from importlib.metadata import version

import numpy as np
import pandas as pd
from scipy.special import expit, logit

PREVALENCE = 0.08
RISKS = (0.05, 0.2, 0.5)
RATIOS = [(40, 50, 10, 100), (3, 12, 1, 400), (7, 7, 20, 30)]
"""The hits and trials of a numerator, and those of a denominator."""


def make_rows():
    """Probabilities that are too extreme and too high. NumPy never changes this generator."""
    random = np.random.RandomState(0)
    log_odds = random.normal(-1, 1.3, 400)
    p = expit(0.4 + 1.5 * log_odds).round(3).clip(0.001, 0.999)
    truth = (random.uniform(size=400) < expit(log_odds)).astype(int)
    return pd.DataFrame(
        {
            "truth": truth,
            "p": p,
            "prediction": (p >= 0.5).astype(int),
            "weight": random.lognormal(0, 0.7, 400),
            "copies": random.randint(1, 5, 400),
        }
    )


def regress(rows, weights):
    """Return the calibration slope and intercept, each with its sandwich standard error."""
    import statsmodels.api as sm

    x, ones = logit(rows.p.to_numpy()), np.ones(len(rows))
    designs = {"slope": (np.column_stack([ones, x]), None), "intercept": (ones, x)}
    for name, (X, offset) in designs.items():
        model = sm.GLM(rows.truth, X, sm.families.Binomial(), offset=offset, var_weights=weights)
        fit = model.fit(cov_type="HC0", tol=1e-13)
        yield f"calibration_{name}", (fit.params.iloc[-1], fit.bse.iloc[-1])


def find_rates(rows, weights):
    from fairlearn import metrics

    functions = {
        "recall": metrics.true_positive_rate,
        "specificity": metrics.true_negative_rate,
        "fpr": metrics.false_positive_rate,
        "fnr": metrics.false_negative_rate,
        "selection_rate": metrics.selection_rate,
    }
    return {k: f(rows.truth, rows.prediction, sample_weight=weights) for k, f in functions.items()}


def find_net_benefits(rows, prevalence=None):
    from dcurves import dca

    table = dca(rows, "truth", ["p"], thresholds=list(RISKS), prevalence=prevalence)
    table = table[table.model == "p"]
    return {f"net_benefit_{row.threshold}": row.net_benefit for row in table.itertuples()}


def find_ratio_interval(hits, trials, other_hits, other_trials):
    from statsmodels.stats._inference_tools import _mover_confint
    from statsmodels.stats.proportion import proportion_confint

    above = proportion_confint(hits, trials, method="wilson")
    below = proportion_confint(other_hits, other_trials, method="wilson")
    return _mover_confint(hits / trials, other_hits / other_trials, above, below, "ratio")


def main():
    rows = make_rows()
    figures = {
        "versions": {name: version(name) for name in ("statsmodels", "fairlearn", "dcurves")}
    }
    figures["values"], figures["standard_errors"] = [], []
    for column in (None, "weight", "copies"):
        for prevalence in (None, PREVALENCE):
            weights = rows[column] * 1.0 if column else pd.Series(1.0, rows.index)
            if prevalence:
                shares = np.where(rows.truth, prevalence, 1 - prevalence)
                weights = weights * shares / weights.groupby(rows.truth).transform("sum")
            fits = dict(regress(rows, weights))
            values = {name: fit[0] for name, fit in fits.items()} | find_rates(rows, weights)
            if column != "weight":  # dcurves takes no weights, so its rows are copied.
                copied = rows.loc[rows.index.repeat(rows.copies if column else 1)]
                values |= find_net_benefits(copied.reset_index(drop=True), prevalence)
            figures["values"].append([column, prevalence, values])
            if not prevalence:
                figures["standard_errors"].append([column, {k: fit[1] for k, fit in fits.items()}])
    figures["ratio_intervals"] = [find_ratio_interval(*counts) for counts in RATIOS]
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
