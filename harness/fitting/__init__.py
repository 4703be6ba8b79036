"""Preprocessing, tuning, the worker function, executors, the store and final models."""
