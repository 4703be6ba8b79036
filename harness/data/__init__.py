"""From files and arrays to a Dataset, and from prediction files to Predictions.

    sources/, formats/ -> RawTable -> assembly -> Dataset

`assembly` finds the columns' `roles`, reads the `target` and the `split_columns`, has
`column_types/` type the `features`, and runs the `checks`. `prediction_files/` starts from a
RawTable too.
"""

from harness.data.dataset import Dataset
from harness.data.decision import add_costs, add_prevalence
from harness.data.features import FeatureReader
from harness.data.labels import find_label
from harness.data.names import find_column
from harness.data.own_columns import describe_rows
from harness.data.prediction_files.columns import PredictionColumns
from harness.data.prediction_files.invalid import REFUSE_INVALID, InvalidPolicy
from harness.data.prediction_files.own_columns import OwnColumns
from harness.data.prediction_files.reading import ImportedPredictions, read_predictions
from harness.data.sources.loading import load_dataset, read_table
from harness.data.sources.memory import from_arrays

__all__ = [
    "REFUSE_INVALID",
    "Dataset",
    "FeatureReader",
    "ImportedPredictions",
    "InvalidPolicy",
    "OwnColumns",
    "PredictionColumns",
    "add_costs",
    "add_prevalence",
    "describe_rows",
    "find_column",
    "find_label",
    "from_arrays",
    "load_dataset",
    "read_predictions",
    "read_table",
]
