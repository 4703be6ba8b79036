"""The config's schema, as frozen dataclasses. The command line and Python share it."""

from harness.options.classifier import Classifier, Preprocess, Tune
from harness.options.dataset import DatasetOptions, Limits
from harness.options.parsing import parse
from harness.options.study import (
    CacheOptions,
    CompareOptions,
    ExecutorOptions,
    Options,
    ProtocolOptions,
    Threshold,
    TrackingOptions,
)

__all__ = [
    "CacheOptions",
    "Classifier",
    "CompareOptions",
    "DatasetOptions",
    "ExecutorOptions",
    "Limits",
    "Options",
    "Preprocess",
    "ProtocolOptions",
    "Threshold",
    "TrackingOptions",
    "Tune",
    "parse",
]
