"""Metric arithmetic on stored predictions. The names in `__all__` are public."""

from harness.metrics.curves import Curve
from harness.metrics.formulas import average_precision, curve, from_confusion, from_counts, roc_auc

__all__ = ["Curve", "average_precision", "curve", "from_confusion", "from_counts", "roc_auc"]
