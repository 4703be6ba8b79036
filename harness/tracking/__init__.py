"""Results -> plain records -> MLflow. Importing this package does not import MLflow."""

from harness.tracking.names import model_folder
from harness.tracking.records import Logged
from harness.tracking.syncing import sync
from harness.tracking.tracker import Tracker
from harness.tracking.ui import serve_ui

__all__ = ["Logged", "Tracker", "model_folder", "serve_ui", "sync"]
