"""Readers, column roles and the Dataset."""

from harness.data.dataset import Dataset
from harness.data.loading import from_arrays, load_dataset

__all__ = ["Dataset", "from_arrays", "load_dataset"]
