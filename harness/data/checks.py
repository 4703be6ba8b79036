"""Signs in the data that a study's results will flatter the classifiers."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.cautions import Caution
from harness.data.cells import as_text, cleaned, distinct, matches, quoted, sample
from harness.data.names import setting
from harness.data.reader import is_sparse
from harness.data.roles import is_id_name
from harness.errors import listing
from harness.problem import Problem

_SAMPLE = 2000
_SUBJECT = re.compile(r"(?i)subject|patient|participant|speaker|customer|user|session|^name$")


def imbalance(problem: Problem) -> list[Caution]:
    counts = problem.class_counts
    if problem.multilabel or counts.max() < 4 * counts[counts > 0].min():
        return []
    large, small = int(counts.argmax()), int(np.where(counts, counts, counts.max()).argmin())
    shares = [f"{100 * counts[at] / len(problem):.3g}%" for at in (large, small)]
    message = (
        f"{quoted(problem.classes[large])} has {shares[0]} of the rows and "
        f"{quoted(problem.classes[small])} {shares[1]}, so accuracy says little about the rare "
        "class. Consider rank_by=balanced_accuracy, or give dataset.costs."
    )
    return [Caution("imbalance", message)]


def leak(features: Any, names: tuple[str, ...], problem: Problem) -> list[Caution]:
    """Name the features that all but settle the class, or a label, by themselves."""
    found = set[int]()
    for truth in problem.y_true.T[:20] if problem.multilabel else [problem.y_true]:
        rows = _even_sample(truth)
        if is_sparse(features):
            block = features[rows]
            filled = block.getnnz(axis=0)
            places = np.argsort(-filled, kind="stable")[:500]
            keys = block[:, places].toarray().T
        else:
            places = np.arange(len(names))
            keys = np.array([_keys(cells, rows) for _, cells in features.items()])
        found.update(places[_sort_classes(keys, truth[rows])].tolist())
    if not found:
        return []
    culprits = [names[at] for at in sorted(found)]
    message = (
        f"The target can be read almost without error from {listing(map(quoted, culprits), 5)} "
        "alone. A column that is not known at the time of prediction belongs in dataset.drop."
    )
    return [Caution("leak", message)]


def _even_sample(truth: Ints) -> Ints:
    """Draw rows in random order, as evenly over the classes as their sizes allow."""
    shuffled = np.random.default_rng(0).permutation(len(truth))
    if len(truth) <= _SAMPLE:
        return shuffled
    ranks = pd.Series(shuffled).groupby(truth[shuffled]).cumcount().to_numpy()
    return np.asarray(shuffled[ranks < max(10, _SAMPLE // (truth.max() + 1))])


def _keys(cells: pd.Series, rows: Ints | slice) -> Floats:
    """Return numbers that are equal where the cells are, and in order if those have one."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return np.asarray(cells.array.codes[rows], dtype=float)
    if isinstance(cells.dtype, pd.StringDtype):
        return distinct(as_text(cells.iloc[rows]))[0].astype(float)
    return np.asarray(cells.to_numpy()[rows].astype(float, copy=False))


def _sort_classes(keys: Floats, truth: Ints) -> Array:
    """Tell for each row of `keys` whether sorting by it also sorts the classes into runs.

    This is a runs test. It treats numbers, categories and gaps alike, and an ID does not pass.
    """
    counts = np.bincount(truth)
    by_chance = len(truth) - (counts**2).sum() / len(truth)
    ordered = truth[np.argsort(keys, axis=1, kind="stable")]
    changes = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    needed = int(np.count_nonzero(counts)) - 1
    return np.asarray((changes - needed <= 0.04 * by_chance) & (by_chance >= 8 * max(needed, 1)))


def duplicates(features: Any, problem: Problem) -> list[Caution]:
    """Warn where many rows have a copy that can land on the other side of a split."""
    hashes = _row_hashes(features)
    for column in problem.y_true.reshape(len(problem), -1).T:
        hashes = _mixed(hashes, column)
    unique = len(pd.unique(hashes))
    if problem.groups is None:
        copies = len(problem) - unique
    else:
        copies = len(pd.unique(_mixed(hashes, problem.units))) - unique
    if copies < max(3, 0.05 * len(problem)) or _few_combinations(features):
        return []
    message = (
        f"{copies:,} rows ({copies / len(problem):.0%}) repeat an earlier row, so a classifier is "
        "partly tested on what it was trained on. Unless copies are as common in real use, remove "
        "them, or keep them together with dataset.group."
    )
    return [Caution("duplicates", message)]


def _mixed(hashes: Array, values: Array) -> Array:
    bits = (values.astype(float) + 0.0).view(np.uint64)
    mixed = (hashes ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))


def _row_hashes(features: Any) -> Array:
    hashes = np.ones(features.shape[0], np.uint64)
    if is_sparse(features):
        entries = _mixed(_mixed(np.ones(1, np.uint64), features.indices), features.data)
        totals = np.append(np.uint64(0), entries.cumsum())
        return np.asarray(np.diff(totals[features.indptr]))
    for _, cells in features.items():
        hashes = _mixed(hashes, _keys(cells, slice(None)))
    return hashes


def _few_combinations(features: Any) -> bool:
    """Tell whether the features allow so few different rows that copies must arise by chance."""
    if is_sparse(features):
        return bool(features.shape[1] < math.log2(10 * features.shape[0]))
    if any(isinstance(dtype, pd.StringDtype) for dtype in features.dtypes):
        return False
    combinations = math.prod(cells.nunique(dropna=False) for _, cells in features.items())
    return bool(combinations < 10 * len(features))


def hidden_groups(
    columns: Mapping[str, pd.Series], roles: Mapping[str, str], problem: Problem
) -> list[Caution]:
    """Look for an ID, or the stem of one, that repeats with one label."""
    if problem.groups is not None:
        return []
    for name, cells in columns.items():
        named = is_id_name(name) or _SUBJECT.search(name)
        if roles[name] != "id" and not (named and roles[name] in ("numeric", "categorical")):
            continue
        if cells.dtype.kind == "f" and (cells % 1 > 0).any():
            continue
        text = cleaned(as_text(cells))
        marks = [m for m in "_-./ " if matches(sample(text, 100), f".+[{m}].+").mean() > 0.9]
        for pattern in [None, *(f"(.+)[{m}]" if m in ". " else f"(.+){m}" for m in marks)]:
            stems = pc.replace_substring_regex(text, f"^{pattern}.*", r"\1") if pattern else text
            codes, values = distinct(stems)
            if _share_labels(codes, problem):
                return [_group_caution(name, pattern, len(values))]
    return []


def _share_labels(codes: Ints, problem: Problem) -> bool:
    truth, codes = problem.y_true[codes >= 0], codes[codes >= 0]
    sizes = np.bincount(codes)
    repeated = sizes > 1
    if repeated.sum() < 5 or sizes[repeated].sum() < len(problem) / 2:
        return False
    if problem.multilabel:
        truth = np.unique(truth, axis=0, return_inverse=True)[1].ravel()
    one = np.zeros(len(sizes), int)
    one[codes] = truth
    pure = (np.bincount(codes, truth != one[codes]) == 0)[repeated].mean()
    shares = np.bincount(truth) / len(truth)
    lengths, often = np.unique(sizes[repeated], return_counts=True)
    by_chance = np.average((shares[:, None] ** lengths).sum(axis=0), weights=often)
    beyond = pure - by_chance > 3 * math.sqrt(by_chance * (1 - by_chance) / repeated.sum())
    return bool(beyond and 1 - pure <= 0.2 * (1 - by_chance))


def _group_caution(name: str, pattern: str | None, groups: int) -> Caution:
    keys = setting("dataset.group", name)
    if pattern:
        keys += " " + setting("dataset.group_pattern", pattern)
    else:
        keys += " (dataset.group_pattern can pick a part of the value)"
    message = (
        f"Rows seem to come in {groups:,} groups by {'the stem of ' if pattern else ''}"
        f"{quoted(name)}, each with one label. Split by row, a classifier scores by recognising "
        f"the group. Keep groups whole with {keys}"
    )
    return Caution("hidden_groups", message)
