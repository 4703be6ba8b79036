"""Dataset -> Partition."""

from harness.protocols.drawing import check_fits, draw, inner_splits, notices

__all__ = ["check_fits", "draw", "inner_splits", "notices"]
