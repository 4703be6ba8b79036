"""A small table with every type of column, and scikit-learn's own model of it."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

N_ROWS = 120


def make_customers():
    """Return the columns as lists of Python values, with None for a missing one."""
    random = np.random.default_rng(0)
    plan = random.choice(["basic", "café", "pro"], N_ROWS).tolist()
    spend = random.gamma(2, 30, N_ROWS).round(2).tolist()
    hours = random.integers(700 * 24, size=N_ROWS).tolist()
    signup = [datetime(2023, 1, 1) + timedelta(hours=n) for n in hours]
    signup[3] = datetime(2400, 2, 29, 12)  # pandas 2 cannot hold this in nanoseconds.
    risk = 2 * (np.array(plan) == "basic") - np.array(spend) / 60 + random.logistic(size=N_ROWS)
    words = ["slow", "dear", "broken", "fine", "quick", "kind", "late", "good"]
    note = [" ".join(random.choice(words[:6] if x > 0 else words[1:], 5)) for x in risk]
    columns = {"plan": plan, "spend": spend, "signup": signup, "note": note}
    for at, cells in enumerate(columns.values()):
        cells[10 + at :: 13] = [None] * len(cells[10 + at :: 13])
    return columns | {"churned": ["yes" if x > 0 else "no" for x in risk]}


CUSTOMERS = make_customers()
Y = np.array(CUSTOMERS["churned"])


def to_frame():
    """Return the customers as the user of this version of pandas would have them."""
    return pd.DataFrame(CUSTOMERS | {"signup": np.array(CUSTOMERS["signup"], "datetime64[us]")})


def write_csv(path):
    """Write the customers. Some accents are stored apart, and some times have an offset."""

    def spell(cell, row):
        if isinstance(cell, datetime) and row % 2:
            return f"{cell + timedelta(hours=2)}+02:00"
        text = "" if cell is None else str(cell)
        return text.replace("é", "e\u0301") if row % 2 else text

    rows = enumerate(zip(*CUSTOMERS.values(), strict=True))
    lines = [",".join(CUSTOMERS), *(",".join(spell(x, at) for x in row) for at, row in rows)]
    path.write_text("\n".join(lines), encoding="utf-8")


def encode(train):
    """Preprocess all rows as the manual describes, from the training rows and without pandas."""

    def split_date(date):
        if date is None:
            return [np.nan] * 4
        days = (date - datetime(1970, 1, 1)) / timedelta(days=1)
        return [days, date.month, date.weekday(), date.hour]

    dates = np.array([split_date(date) for date in CUSTOMERS["signup"]])
    parts = [
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            np.column_stack([np.array(CUSTOMERS["spend"], float), dates]),
        ),
        (OneHotEncoder(), np.array([[plan or "missing"] for plan in CUSTOMERS["plan"]])),
        (
            TfidfVectorizer(sublinear_tf=True),
            np.array([note or "" for note in CUSTOMERS["note"]]),
        ),
    ]
    blocks = [step.fit(cells[train]).transform(cells) for step, cells in parts]
    return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")


def predict_yes(estimator, train, test):
    """Return the probability of "yes" for the test rows."""
    X = encode(train)
    return estimator.fit(X[train], Y[train]).predict_proba(X[test])[:, 1]
