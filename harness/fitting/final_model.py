"""A classifier that is fitted for use on new rows, and decides as it did in the study."""

import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats
from harness.data.amounts import require_amounts
from harness.decisions import DecisionPolicy
from harness.fitting.code_sources import CodeSources
from harness.fitting.fitted_model import FittedModel
from harness.predictions import ModelOutput
from harness.problem import CostColumn, fill_costs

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
        cost_reader: Reads each new row's own costs, if those decide.
        fitted_on: The rows that it was fitted on, in words.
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
    cost_reader: Any = None
    fitted_on: str = ""

    @classmethod
    def of(
        cls,
        fit: "Fit",
        dataset: "Dataset",
        policy: DecisionPolicy,
        sources: CodeSources,
    ) -> Self:
        """Make the final model from a fit that kept its model."""
        from harness.fitting.input_example import add_cost_columns, make_input_example

        preprocessor, model = pickle.loads(fit.pickled_model or b"")
        takes_raw_columns = preprocessor is None and dataset.raw is not None
        example = make_input_example(dataset, takes_raw_columns=takes_raw_columns)
        cost_reader = dataset.cost_reader if policy.minimises_cost else None
        return cls(
            reader=None if takes_raw_columns else dataset.reader,
            preprocessor=preprocessor,
            model=model,
            policy=policy,
            threshold=policy.choose_threshold(fit.cross_validated, dataset.problem),
            classes=dataset.problem.classes,
            labels=dataset.labels,
            sources=sources,
            input_example=add_cost_columns(example, cost_reader),
            cost_reader=cost_reader,
        )

    def predict(self, raw: Any) -> pd.DataFrame:
        """Return `prediction` (or `prediction_<label>`) and `score_<class>` for each row."""
        features = raw if self.reader is None else self.reader.transform(raw)
        X = features if self.preprocessor is None else self.preprocessor.transform(features)
        output = self.model.predict(X, np.arange(np.shape(X)[0]))
        y_pred = self.policy.decide(output, self.threshold, self._read_costs(raw, output))
        if self.model.multilabel:
            columns = dict(zip((f"prediction_{c}" for c in self.classes), y_pred.T, strict=True))
        else:
            columns = {"prediction": self.labels[y_pred]}
        if output.y_score is not None:
            columns |= zip((f"score_{c}" for c in self.classes), output.y_score.T, strict=True)
        return pd.DataFrame(columns, index=raw.index if isinstance(raw, pd.DataFrame) else None)

    def _read_costs(self, raw: Any, output: ModelOutput) -> Floats | None:
        """Return each row's cost matrix, where costs that differ by row decide."""
        if self.cost_reader is None or self.policy.costs is None or not output.probabilistic:
            return None
        frame, columns = self.cost_reader.transform(raw), []
        for actual, predicted, name in self.policy.cost_columns:
            values = require_amounts(frame[name].to_numpy(), f'"{name}"', "cost", output.rows)
            columns.append(CostColumn(actual, predicted, name, values))
        return fill_costs(self.policy.costs, columns, output.rows)
