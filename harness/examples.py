"""Made-up data for the shipped experiments, and for the files in example_files/."""

import numpy as np
import pandas as pd
from scipy.special import expit


def make_loans(n_rows: int = 3000, seed: int = 0) -> pd.DataFrame:
    """Draw loan applications, of which about a quarter end in a default.

    The risk does not depend on sex. Young applicants have a short credit history, so their credit
    score says less about them, and a classifier finds fewer of their defaults.
    """
    random = np.random.default_rng(seed)
    age = np.minimum(19 + random.gamma(2.5, 9, n_rows), 85).round()
    income = (1000 * random.lognormal(3.6, 0.4, n_rows)).round(-2)
    amount = (0.2 * income * random.lognormal(0, 0.5, n_rows)).round(-2)
    housing = random.choice(["owns", "rents", "with family"], n_rows, p=[0.45, 0.45, 0.1])
    reliability = random.normal(size=n_rows)
    known_share = np.where(age < 30, 0.35, 0.95)
    seen = known_share * reliability + np.sqrt(1 - known_share**2) * random.normal(size=n_rows)
    risk = expit(-2.7 - 1.9 * reliability + 3 * amount / income + 0.5 * (housing == "rents"))
    return pd.DataFrame(
        {
            "loan_id": [f"L{number:05d}" for number in range(1, n_rows + 1)],
            "age": age,
            "sex": random.choice(["female", "male"], n_rows),
            "income": income,
            "amount": amount,
            "housing": housing,
            "credit_score": (680 + 60 * seen).round(),
            "outcome": np.where(random.random(n_rows) < risk, "default", "repaid"),
        }
    )


def make_customers(n_rows: int = 1500, seed: int = 0, first_id: int = 1) -> pd.DataFrame:
    """Draw a subscription's customers, of whom about a third leave. churn.csv holds them.

    The north has no help desk, so its unhappy customers make no calls, and a classifier misses
    more of those who leave there. One age in twenty is missing.
    """
    random = np.random.default_rng(seed)
    days = random.integers(30, 1460, n_rows)
    plan = random.choice(["basic", "plus", "pro"], n_rows, p=[0.5, 0.3, 0.2])
    region = random.choice(["north", "south", "west"], n_rows, p=[0.3, 0.4, 0.3])
    age = np.minimum(18 + random.gamma(3, 8, n_rows), 85).round()
    price = np.select([plan == "basic", plan == "plus"], [20, 35], 60)
    spend = (price * random.lognormal(0, 0.3, n_rows)).round(2)
    unhappiness = random.normal(size=n_rows)
    calls = random.poisson(np.exp(0.6 + unhappiness)) * (region != "north")
    risk = expit(-0.9 + 2 * unhappiness + 1.1 * (plan == "basic") - days / 800 + (40 - age) / 25)
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:04d}" for number in range(first_id, first_id + n_rows)],
            "signup": np.datetime64("2025-12-31") - days,
            "plan": plan,
            "region": region,
            "age": pd.array(np.where(random.random(n_rows) < 0.05, np.nan, age), dtype="Int64"),
            "spend": spend,
            "calls": calls,
            "churned": np.where(random.random(n_rows) < risk, "yes", "no"),
        }
    )


def make_example_files() -> dict[str, pd.DataFrame]:
    """Draw the tables in example_files/: those to study, to confirm on, and to predict."""
    return {
        "churn.csv": make_customers(),
        "later_customers.csv": make_customers(500, seed=2, first_id=2001),
        "new_customers.csv": make_customers(20, seed=1, first_id=3001).drop(columns="churned"),
    }
