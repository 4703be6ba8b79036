"""Readers, column roles and the Dataset."""

from harness.data.costs import cost_matrix
from harness.data.dataset import Dataset
from harness.data.labels import find_label
from harness.data.loading import load_dataset, read_table
from harness.data.memory import from_arrays
from harness.data.reader import Reader

__all__ = [
    "Dataset",
    "Reader",
    "cost_matrix",
    "find_label",
    "from_arrays",
    "load_dataset",
    "read_table",
]
