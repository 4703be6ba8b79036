"""Signs in the data that a study's results will flatter the classifiers.

Each `check_*` function returns its cautions, and `assembly.assemble` calls all but `check_overlap`,
which belongs to the final test.
"""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.cautions import Caution
from harness.data.cells import as_text, clean, factorize, fullmatch, quote, take_evenly
from harness.data.dataset import Dataset
from harness.data.names import format_setting, is_id_name
from harness.data.table import is_sparse
from harness.errors import listing
from harness.problem import Problem

_LEAK_CHECK_ROWS = 2000
_OVERLAP_DRAWS = 200
_SUBJECT = re.compile(r"(?i)subject|patient|participant|speaker|customer|user|session|^name$")


def check_imbalance(problem: Problem) -> list[Caution]:
    """Warn where the largest class has at least four times the rows of the smallest."""
    counts = problem.class_counts
    if problem.multilabel or counts.max() < 4 * counts[counts > 0].min():
        return []
    large, small = int(counts.argmax()), int(np.where(counts, counts, counts.max()).argmin())
    shares = [f"{100 * counts[at] / len(problem):.3g}%" for at in (large, small)]
    remedy = "balanced_accuracy, or give dataset.costs" if problem.costs is None else "cost"
    message = (
        f"{quote(problem.classes[large])} has {shares[0]} of the rows and "
        f"{quote(problem.classes[small])} {shares[1]}, so accuracy says little about the rare "
        f"class. Consider rank_by={remedy}."
    )
    return [Caution("imbalance", message)]


def check_leak(features: Any, names: tuple[str, ...], problem: Problem) -> list[Caution]:
    """Warn of features that each predict the class, or a label, almost without error."""
    found = set[int]()
    for y_true in problem.y_true.T[:20] if problem.multilabel else [problem.y_true]:
        rows = _draw_balanced_rows(y_true)
        if is_sparse(features):
            block = features[rows]
            n_nonzero = block.getnnz(axis=0)
            positions = np.argsort(-n_nonzero, kind="stable")[:500]
            keys = block[:, positions].toarray().T
        else:
            positions = np.arange(len(names))
            keys = np.array(list(_sort_keys(features.iloc[rows])))
        found.update(positions[_separates_classes(keys, y_true[rows])].tolist())
    if not found:
        return []
    culprits = [names[at] for at in sorted(found)]
    message = (
        f"The target can be read almost without error from {listing(map(quote, culprits), 5)} "
        "alone. A column that is not known at the time of prediction belongs in dataset.drop."
    )
    return [Caution("leak", message)]


def _draw_balanced_rows(y_true: Ints) -> Ints:
    """Draw rows in random order, as evenly over the classes as their sizes allow."""
    shuffled = np.random.default_rng(0).permutation(len(y_true))
    if len(y_true) <= _LEAK_CHECK_ROWS:
        return shuffled
    ranks = pd.Series(shuffled).groupby(y_true[shuffled]).cumcount().to_numpy()
    return np.asarray(shuffled[ranks < max(10, _LEAK_CHECK_ROWS // (y_true.max() + 1))])


def _sort_keys(features: pd.DataFrame) -> Iterator[Floats]:
    """Yield each feature as numbers. Equal cells get equal numbers, and any order is kept."""
    # The numeric features are taken as one array, since a table may have many thousands.
    is_numeric = np.array([dtype.kind == "f" for dtype in features.dtypes])
    numbers = iter(features.iloc[:, is_numeric].to_numpy(float).T)
    for at, numeric in enumerate(is_numeric):
        yield next(numbers) if numeric else _encode_cells(features.iloc[:, at])


def _encode_cells(cells: pd.Series) -> Floats:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return np.asarray(cells.array.codes, dtype=float)
    if isinstance(cells.dtype, pd.StringDtype):
        return factorize(as_text(cells))[0].astype(float)
    return np.asarray(cells.to_numpy().astype(float))


def _separates_classes(keys: Floats, y_true: Ints) -> Array:
    """Tell for each feature (a row of `keys`) whether sorting by it also sorts the classes.

    This is a runs test: it counts how often the class changes between neighbours. It treats
    numbers, categories and missing values alike, and unlike a fitted tree is not fooled by an ID.
    """
    counts = np.bincount(y_true)
    by_chance = len(y_true) - (counts**2).sum() / len(y_true)
    ordered = y_true[np.argsort(keys, axis=1, kind="stable")]
    n_changes = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    fewest = int(np.count_nonzero(counts)) - 1
    return np.asarray((n_changes - fewest <= 0.04 * by_chance) & (by_chance >= 8 * max(fewest, 1)))


def check_duplicates(features: Any, problem: Problem) -> list[Caution]:
    """Warn where many rows have a copy that can land on the other side of a split."""
    hashes = _hash_labelled_rows(features, problem)
    n_unique = len(pd.unique(hashes))
    if problem.groups is None:
        n_copies = len(problem) - n_unique
    else:
        n_copies = len(pd.unique(_mix_hash(hashes, problem.units))) - n_unique
    if n_copies < max(3, 0.05 * len(problem)) or _has_few_combinations(features):
        return []
    message = (
        f"{n_copies:,} rows ({n_copies / len(problem):.0%}) repeat an earlier row, so a "
        "classifier is partly tested on what it was trained on. Unless copies are as common in "
        "real use, remove them, or keep them together with dataset.group."
    )
    return [Caution("duplicates", message)]


def check_overlap(dataset: Dataset) -> list[Caution]:
    """Warn where the rows of a final test's own file also stand among those of the study."""
    if (is_final := dataset.is_final) is None:
        return []
    units, hashes = dataset.problem.units, _hash_labelled_rows(dataset.features, dataset.problem)
    n_found, fault = int(np.isin(hashes[is_final], hashes[~is_final]).sum()), "repeat a row"
    is_same_file = np.array_equal(hashes[is_final], hashes[~is_final])
    if not (is_same_file or (n_found and n_found > _count_chance_copies(hashes, is_final))):
        n_found, fault = int(np.isin(units[is_final], units[~is_final]).sum()), "are in a group"
    if not n_found:
        return []
    message = (
        f"{n_found:,} of the {is_final.sum():,} rows in final_test.path {fault} of the study, so "
        "the final test flatters the model. Remove them from one of the files."
    )
    return [Caution("test_overlap", message)]


def _count_chance_copies(hashes: Array, is_final: Array) -> int:
    """Return the most final rows with a copy in the study when rows are dealt out at random.

    Where features take few values, different rows are often equal. Those fall within one file as
    readily as across the two, while rows that were copied between the files lie only across them.
    If neither file repeats a row of its own, no copy is put down to chance.
    """
    if all(len(pd.unique(own)) == len(own) for own in (hashes[is_final], hashes[~is_final])):
        return 0
    sizes = np.unique(hashes, return_counts=True)[1]
    sizes, random = sizes[sizes > 1], np.random.default_rng(0)
    draws = (random.binomial(sizes, is_final.mean()) for _ in range(_OVERLAP_DRAWS))
    return max(int(n_final[n_final < sizes].sum()) for n_final in draws)


def _hash_labelled_rows(features: Any, problem: Problem) -> Array:
    hashes = _hash_rows(features)
    for column in problem.y_true.reshape(len(problem), -1).T:
        hashes = _mix_hash(hashes, column)
    return hashes


def _mix_hash(hashes: Array, values: Array) -> Array:
    """Mix one more value into each row's 64-bit hash. Adding 0.0 makes -0.0 equal to 0.0."""
    bits = (values.astype(float) + 0.0).view(np.uint64)
    mixed = (hashes ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))


def _hash_rows(features: Any) -> Array:
    hashes = np.ones(features.shape[0], np.uint64)
    if is_sparse(features):
        cell_hashes = _mix_hash(_mix_hash(np.ones(1, np.uint64), features.indices), features.data)
        totals = np.append(np.uint64(0), cell_hashes.cumsum())
        return np.asarray(np.diff(totals[features.indptr]))
    for keys in _sort_keys(features):
        hashes = _mix_hash(hashes, keys)
    return hashes


def _has_few_combinations(features: Any) -> bool:
    """Tell whether the features allow so few different rows that copies must arise by chance."""
    if is_sparse(features):
        return bool(features.shape[1] < math.log2(10 * features.shape[0]))
    if any(isinstance(dtype, pd.StringDtype) for dtype in features.dtypes):
        return False
    combinations = math.prod(cells.nunique(dropna=False) for _, cells in features.items())
    return bool(combinations < 10 * len(features))


def names_subjects(name: str) -> bool:
    """Tell whether a column's name, such as patient_id, suggests a subject with several rows."""
    return bool(_SUBJECT.search(name))


def check_hidden_groups(
    columns: Mapping[str, pd.Series], roles: Mapping[str, str], problem: Problem
) -> list[Caution]:
    """Warn of an ID, or the start of one, that recurs in rows which all have the same label."""
    if problem.groups is not None:
        return []
    for name, cells in columns.items():
        named = is_id_name(name) or names_subjects(name)
        if roles[name] != "id" and not (named and roles[name] in ("numeric", "categorical")):
            continue
        if cells.dtype.kind == "f" and (cells % 1 > 0).any():
            continue
        text = clean(as_text(cells))
        marks = [
            mark
            for mark in "_-./ "
            if fullmatch(take_evenly(text, 100), f".+[{mark}].+").mean() > 0.9
        ]
        for pattern in [
            None,
            *(f"(.+)[{mark}]" if mark in ". " else f"(.+){mark}" for mark in marks),
        ]:
            stems = pc.replace_substring_regex(text, f"^{pattern}.*", r"\1") if pattern else text
            codes, values = factorize(stems)
            if _groups_share_labels(codes, problem):
                return [_group_caution(name, pattern, len(values))]
    return []


def _groups_share_labels(codes: Ints, problem: Problem) -> bool:
    """Tell whether rows with the same code have the same label far more often than by chance."""
    y_true, codes = problem.y_true[codes >= 0], codes[codes >= 0]
    sizes = np.bincount(codes)
    repeated = sizes > 1
    if repeated.sum() < 5 or sizes[repeated].sum() < len(problem) / 2:
        return False
    if problem.multilabel:
        y_true = np.unique(y_true, axis=0, return_inverse=True)[1].ravel()
    label_of_group = np.zeros(len(sizes), int)
    label_of_group[codes] = y_true
    pure_share = (np.bincount(codes, y_true != label_of_group[codes]) == 0)[repeated].mean()
    shares = np.bincount(y_true) / len(y_true)
    lengths, n_groups = np.unique(sizes[repeated], return_counts=True)
    by_chance = np.average((shares[:, None] ** lengths).sum(axis=0), weights=n_groups)
    significant = pure_share - by_chance > 3 * math.sqrt(
        by_chance * (1 - by_chance) / repeated.sum()
    )
    return bool(significant and 1 - pure_share <= 0.2 * (1 - by_chance))


def _group_caution(name: str, pattern: str | None, n_groups: int) -> Caution:
    keys = format_setting("dataset.group", name)
    if pattern:
        keys += " " + format_setting("dataset.group_pattern", pattern)
    else:
        keys += " (dataset.group_pattern can pick a part of the value)"
    message = (
        f"Rows seem to come in {n_groups:,} groups by {'the stem of ' if pattern else ''}"
        f"{quote(name)}, each with one label. Split by row, a classifier scores by recognising "
        f"the group. Keep groups whole with {keys}"
    )
    return Caution("hidden_groups", message)
