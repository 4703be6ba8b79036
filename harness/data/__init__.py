"""Readers, column roles and the Dataset."""

from harness.data.costs import cost_matrix
from harness.data.dataset import Dataset
from harness.data.imported import Columns, Imported, read_predictions
from harness.data.labels import find_label
from harness.data.loading import load_dataset, read_table
from harness.data.memory import from_arrays
from harness.data.reader import Reader

__all__ = [
    "Columns",
    "Dataset",
    "Imported",
    "Reader",
    "cost_matrix",
    "find_label",
    "from_arrays",
    "load_dataset",
    "read_predictions",
    "read_table",
]
