"""Fitting: preprocessing, tuning, the schedule of fits, executors, the cache and final models."""
