"""Logging to MLflow. Results become a payload of plain values, which another process logs.

Importing this package does not import MLflow.
"""

from harness.tracking.names import check_names, model_folder
from harness.tracking.payload import Logged
from harness.tracking.pending import sync
from harness.tracking.registration import explain_unregistered
from harness.tracking.tracker import Tracker

__all__ = ["Logged", "Tracker", "check_names", "explain_unregistered", "model_folder", "sync"]
