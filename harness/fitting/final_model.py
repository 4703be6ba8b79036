"""A classifier that is fitted for use on new rows, and decides as it did in the study."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats
from harness.data.amounts import require_amounts
from harness.decisions import DecisionPolicy
from harness.errors import HarnessError, listing
from harness.fitting.code_sources import CodeSources
from harness.fitting.fitted_model import FittedModel
from harness.fitting.input_form import InputForm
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
        id_column: The column that identified the rows of its study, if one did.
        input_form: The form of the caller's own X, if the estimator takes that.
        category_reader: Reads the categorical features of that X, to find unseen categories.
        untrained_categories: By column, the categories that only rows of a final test had.
        best_params: The arguments that tuning chose for it, if it was tuned.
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
    id_column: str | None = None
    input_form: InputForm | None = None
    category_reader: Any = None
    untrained_categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    best_params: Mapping[str, Any] | None = None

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
        categorical = [one.name for one in dataset.reader.parsers if one.role == "categorical"]
        is_trained = np.ones(len(dataset.problem), bool)
        if fit.test is not None:
            is_trained[fit.test.rows] = False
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
            id_column=dataset.id_column,
            best_params=fit.best_params or None,
            input_form=InputForm.of(dataset.raw, dataset.raw_names, example)
            if takes_raw_columns
            else None,
            category_reader=(
                dataset.reader.select(categorical) if takes_raw_columns and categorical else None
            ),
            untrained_categories={
                name: _list_absent_categories(dataset.features[name], is_trained)
                for name in categorical
            },
        )

    def predict(self, raw: Any) -> pd.DataFrame:
        """Return `prediction` (or `prediction_<label>`) and `score_<class>` for each row."""
        if self.reader is not None:
            features = self.reader.transform(raw)
        else:
            features = raw if self.input_form is None else self.input_form.select(raw)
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

    def find_unseen_categories(self, columns: Mapping[str, pd.Series]) -> dict[str, pd.Series]:
        """Return, by column, the categories that no training row had, indexed by row position."""
        reader, found = self.reader or self.category_reader, {}
        for parser in reader.parsers if reader else ():
            if parser.role != "categorical" or parser.name not in columns:
                continue
            seen = set(parser.categories).difference(self.untrained_categories.get(parser.name, ()))
            cells = pd.Series(parser.parse(columns[parser.name])).dropna()
            if len(unseen := cells[~cells.isin(seen)]):
                found[parser.name] = unseen.astype(str)
        return found

    def _read_costs(self, raw: Any, output: ModelOutput) -> Floats | None:
        """Return each row's cost matrix, where costs that differ by row decide."""
        if self.cost_reader is None or self.policy.costs is None or not output.probabilistic:
            return None
        try:
            frame, columns = self.cost_reader.transform(raw), []
        except HarnessError as error:
            names = listing(self.cost_reader.feature_names)
            cause = f"the model decides by each row's costs in {names}, but {error.cause}"
            raise HarnessError(cause, error.fix) from error
        for actual, predicted, name in self.policy.cost_columns:
            values = require_amounts(frame[name].to_numpy(), f'"{name}"', "cost", output.rows)
            columns.append(CostColumn(actual, predicted, name, values))
        return fill_costs(self.policy.costs, columns, output.rows)


def _list_absent_categories(column: pd.Series, is_trained: Array) -> tuple[str, ...]:
    counts = column[is_trained].value_counts(sort=False)
    return tuple(counts.index[counts == 0])
