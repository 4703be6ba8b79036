"""A classifier refitted on every row, which decides as it did in the study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.fitting.decisions import Rule
from harness.fitting.model import Model
from harness.fitting.sources import Sources


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel:
    """Raw columns in, labels and scores out.

    Attributes:
        reader: Types raw columns as the training data's were; None if the estimator does that.
        labels: The user's own label for each class.
        sources: The libraries and the user's own modules that it needs.
    """

    reader: Any
    transformer: Any
    model: Model
    rule: Rule
    cut: float | None
    classes: tuple[str, ...]
    labels: Array
    sources: Sources

    def predict(self, raw: Any) -> pd.DataFrame:
        """Return `prediction` (or `prediction_<label>`) and `score_<class>` for each row."""
        features = raw if self.reader is None else self.reader.transform(raw)
        matrix = features if self.transformer is None else self.transformer.transform(features)
        output = self.model.output(matrix, np.arange(np.shape(matrix)[0]))
        decisions = self.rule.decide(output, self.cut)
        if self.model.multilabel:
            columns = dict(zip((f"prediction_{c}" for c in self.classes), decisions.T, strict=True))
        else:
            columns = {"prediction": self.labels[decisions]}
        if output.y_score is not None:
            columns |= zip((f"score_{c}" for c in self.classes), output.y_score.T, strict=True)
        return pd.DataFrame(columns, index=raw.index if isinstance(raw, pd.DataFrame) else None)
