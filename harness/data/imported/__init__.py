"""Predictions made elsewhere, as the Partition and Predictions that a study would have made."""

from harness.data.imported.columns import Columns
from harness.data.imported.reading import Imported, read_predictions

__all__ = ["Columns", "Imported", "read_predictions"]
