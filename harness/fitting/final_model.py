"""A classifier refitted on every row, which decides as it did in the study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.decisions import DecisionPolicy
from harness.fitting.code_sources import CodeSources
from harness.fitting.fitted_model import FittedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel:
    """A model that takes raw columns and returns labels and scores.

    Attributes:
        reader: Types raw columns as the training data's were. None if the estimator does that.
        threshold: The threshold that was set or tuned, if any.
        labels: The user's own label for each class.
        sources: The libraries and the user's own modules that it needs.
    """

    reader: Any
    preprocessor: Any
    model: FittedModel
    policy: DecisionPolicy
    threshold: float | None
    classes: tuple[str, ...]
    labels: Array
    sources: CodeSources

    def predict(self, raw: Any) -> pd.DataFrame:
        """Return `prediction` (or `prediction_<label>`) and `score_<class>` for each row."""
        features = raw if self.reader is None else self.reader.transform(raw)
        X = features if self.preprocessor is None else self.preprocessor.transform(features)
        output = self.model.predict(X, np.arange(np.shape(X)[0]))
        y_pred = self.policy.decide(output, self.threshold)
        if self.model.multilabel:
            columns = dict(zip((f"prediction_{c}" for c in self.classes), y_pred.T, strict=True))
        else:
            columns = {"prediction": self.labels[y_pred]}
        if output.y_score is not None:
            columns |= zip((f"score_{c}" for c in self.classes), output.y_score.T, strict=True)
        return pd.DataFrame(columns, index=raw.index if isinstance(raw, pd.DataFrame) else None)
