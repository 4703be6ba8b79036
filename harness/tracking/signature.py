"""The MLflow signature of a final model. It informs, and the model itself checks its input."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, DataType, Schema, TensorSpec

from harness.fitting.final_model import FinalModel

_LABEL_TYPES = {"b": DataType.boolean, "i": DataType.long, "u": DataType.long, "f": DataType.double}


def make_signature(model: FinalModel) -> ModelSignature:
    """Describe the columns of the model's input example, and those of its predictions."""
    return ModelSignature(_describe_input(model.input_example), _describe_output(model))


def _describe_input(example: Any) -> Schema:
    if isinstance(example, list) and not isinstance(example[0], Mapping):
        return Schema([ColSpec(AnyType())])
    if isinstance(example, list | pd.DataFrame):
        # A model reads numbers and dates from text too, and a pipeline may not need every column.
        names = dict.fromkeys(example[0] if isinstance(example, list) else example.columns.tolist())
        return Schema([ColSpec(AnyType(), name, required=False) for name in names])
    return Schema([TensorSpec(example.dtype, (-1, *example.shape[1:]))])


def _describe_output(model: FinalModel) -> Schema:
    if model.model.multilabel:
        columns = [ColSpec(DataType.long, f"prediction_{name}") for name in model.classes]
    else:
        label_type = _LABEL_TYPES.get(model.labels.dtype.kind, DataType.string)
        columns = [ColSpec(label_type, "prediction")]
    estimator = model.model.estimator
    is_probabilistic = hasattr(estimator, "predict_proba")
    if is_probabilistic or hasattr(estimator, "decision_function"):
        # A decision function gives no scores where its columns are pairs of classes.
        columns += [
            ColSpec(DataType.double, f"score_{name}", required=is_probabilistic)
            for name in model.classes
        ]
    return Schema(list(columns))
