"""Predictions made elsewhere, as the Partition and Predictions that a study would have made.

`reading.read_predictions` takes each table through the other modules in this order:

    schema: which column holds what
    classes: one list of classes for all tables
    rows: each classifier's rows, as arrays
    alignment: the same rows in the same order for all classifiers
    splits: the problem and the partition that those rows imply
    scores: each classifier's Predictions
"""
