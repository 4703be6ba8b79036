"""Predictions made elsewhere, as the Partition and Predictions that a study would have made.

`reading.read_predictions` takes each table through the other modules in this order:

    tables: each source as a table whose columns have a purpose
        weka, answers: the table in the usual form, with its truth
        schema: which column holds what, as `columns` and the modules `*_columns` find
    classes: one list of classes for all tables
    pairing: named classifiers that all have the same rows
        rows: each classifier's rows, as arrays
        runs: each of its training runs apart, if it has several on one test set
        repeated_rows: no row is counted twice, judged by ids and by `truth_patterns`
        row_ids: the ids by which classifiers are paired
        alignment: the same rows in the same order for all classifiers
    score_meaning: whether the guesses at the truth and the scores hold, by their `agreement`
    invalid: what becomes of invalid answers and lacking rows
    splits: the problem and the partition that those rows imply
    scores: each classifier's Predictions
"""
