"""Made-up data for the shipped experiments."""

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
