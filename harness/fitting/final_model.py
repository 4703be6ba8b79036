"""A classifier refitted on every row, which decides as it did in the study."""

import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.decisions import DecisionPolicy
from harness.fitting.code_sources import CodeSources
from harness.fitting.fitted_model import FittedModel

if TYPE_CHECKING:  # A saved model imports this module, and predicts without these.
    from harness.data.dataset import Dataset
    from harness.fitting.job import Fit


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel:
    """A model that takes raw columns and returns labels and scores.

    Attributes:
        reader: Types raw columns as the training data's were. None if the estimator does that.
        threshold: The threshold that was set or tuned, if any.
        labels: The user's own label for each class.
        sources: The libraries and the user's own modules that it needs.
        input_example: One made-up row that shows the form of its input.
    """

    reader: Any
    preprocessor: Any
    model: FittedModel
    policy: DecisionPolicy
    threshold: float | None
    classes: tuple[str, ...]
    labels: Array
    sources: CodeSources
    input_example: Any = None

    @classmethod
    def of(
        cls,
        fit: "Fit",
        dataset: "Dataset",
        policy: DecisionPolicy,
        sources: CodeSources,
    ) -> Self:
        """Make the final model from a fit on every row that kept its model."""
        from harness.fitting.input_example import make_input_example

        preprocessor, model = pickle.loads(fit.pickled_model or b"")
        takes_raw_columns = preprocessor is None and dataset.raw is not None
        return cls(
            reader=None if takes_raw_columns else dataset.reader,
            preprocessor=preprocessor,
            model=model,
            policy=policy,
            threshold=policy.choose_threshold(fit.cross_validated, dataset.problem.y_true),
            classes=dataset.problem.classes,
            labels=dataset.labels,
            sources=sources,
            input_example=make_input_example(dataset, takes_raw_columns=takes_raw_columns),
        )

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
