"""Partitions and predictions back from their tables."""

import re
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.partition import Partition, Split
from harness.predictions import DecisionRule, Predictions
from harness.problem import Problem


def rows_of(frame: pd.DataFrame, about: dict[str, Any]) -> pd.DataFrame:
    """Return the rows of the panel that `about` describes."""
    if "dataset" not in frame:
        return frame
    return frame[(frame.dataset == about["dataset"]) & (frame.protocol == about["protocol"])]


def partition_of(about: dict[str, Any], records: pd.DataFrame, splits: pd.DataFrame) -> Partition:
    """Rebuild a partition. Where `splits` has no `role`, all its rows are test rows."""
    records = records.drop_duplicates("row").sort_values("row")
    problem = Problem(
        y_true=_codes(records, "truth", about),
        classes=tuple(about["classes"]),
        row_numbers=records.row.to_numpy(dtype=int),
        positive=about["positive"],
        groups=records.group.to_numpy(dtype=object) if about["grouped"] else None,
        costs=None if about["costs"] is None else np.array(about["costs"], dtype=float),
    )
    positions = np.searchsorted(problem.row_numbers, splits.row.to_numpy())
    tested = (splits.role == "test").to_numpy() if "role" in splits else np.ones(len(splits), bool)
    members = splits.groupby(["repeat", "fold"]).indices
    drawn = tuple(
        Split(
            repeat=repeat,
            fold=fold,
            test=np.unique(positions[rows[tested[rows]]]),
            train=positions[rows[~tested[rows]]],
            train_size=train_size,
        )
        for repeat, fold, train_size in about["splits"]
        if (rows := members.get((repeat, fold))) is not None
    )
    return Partition(
        problem=problem,
        protocol=about["recipe"],
        description=about["description"],
        scheme=about["scheme"],
        splits=drawn,
    )


def predictions_of(
    about: dict[str, Any], frame: pd.DataFrame, partition: Partition
) -> dict[str, Predictions]:
    """Rebuild each classifier's predictions. Rows that miss the partition are a ValueError."""
    members = frame.groupby("classifier").indices if len(frame) else {}
    if strangers := set(members) - set(about["classifiers"]):
        raise ValueError(f"it did not hold the classifier {min(strangers)}")
    restored = {}
    for name, given in about["classifiers"].items():
        if name not in members:
            restored[name] = Predictions(partition=partition.with_splits(()), y_pred=None)
            continue
        rows = frame.iloc[members[name]].sort_values(["repeat", "fold", "row"])
        done = rows.groupby(["repeat", "fold"]).indices
        own = partition
        if len(done) < len(partition.splits):
            own = partition.with_splits(s for s in partition.splits if (s.repeat, s.fold) in done)
        if not np.array_equal(rows.row, partition.problem.row_numbers[own.test_rows]):
            raise ValueError(f"the rows of {name} are not those of the splits")
        scores = [f"score_{label}" for label in about["classes"]]
        restored[name] = Predictions(
            partition=own,
            y_pred=_codes(rows, "prediction", about) if given["decisions"] else None,
            y_score=np.ascontiguousarray(rows[scores], dtype=float) if given["scores"] else None,
            probabilistic=given["probabilistic"],
            rule=_rule(given["rule"]),
            threshold=given["threshold"],
        )
    return restored


def _rule(sentence: str) -> DecisionRule:
    """Read a decision rule from the sentence that a folder holds."""
    if found := re.fullmatch(r"a \w+ of (.+) or more", sentence):
        return DecisionRule("fixed_threshold", threshold=float(found[1]))
    if found := re.fullmatch(r"a threshold tuned for (\w+) on training rows", sentence):
        return DecisionRule("tuned_threshold", criterion=found[1])
    kinds: Any = ("predict", "given", "highest_score", "none", "least_cost")
    return next(rule for rule in map(DecisionRule, kinds) if rule.describe(True) == sentence)


def _codes(frame: pd.DataFrame, column: str, about: dict[str, Any]) -> Ints:
    if about["multilabel"]:
        return np.asarray(frame[[f"{column}_{label}" for label in about["classes"]]], dtype=int)
    which, labels = pd.factorize(frame[column], use_na_sentinel=False)
    return np.asarray(np.take([about["classes"].index(label) for label in labels], which))
