"""Results -> plain records -> MLflow. Importing this package does not import MLflow."""

from harness.tracking.names import model_folder
from harness.tracking.tracker import Logged, Tracker, serve_ui, sync

__all__ = ["Logged", "Tracker", "model_folder", "serve_ui", "sync"]
