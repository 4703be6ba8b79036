"""Choosing the ids by which classifiers are paired, where no flag or usual name gives them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.arrays import Array, Ints
from harness.data.cells import as_text, factorize, quote
from harness.data.names import format_setting
from harness.data.prediction_files.key_columns import is_index, list_id_columns, names_rows
from harness.data.prediction_files.repeated_rows import find_repeats
from harness.data.prediction_files.rows import ClassifierRows, read_key_column
from harness.data.prediction_files.truth_patterns import encode_rows, has_one_truth, is_distinctive
from harness.errors import HarnessError


def choose_row_ids(classifiers: Sequence[ClassifierRows]) -> list[ClassifierRows]:
    """Give every classifier ids, or none. An unused column serves if the truth bears it out."""
    candidates = [
        {one.id_column: one.keys["row"]} if one.id_column else _list_candidates(one)
        for one in classifiers
    ]
    shared = [name for name in candidates[0] if all(name in own for own in candidates)]
    choices = [[name] * len(classifiers) for name in shared]
    if all(candidates):
        choices.append([next(iter(own)) for own in candidates])
    is_settled = all(one.id_column for one in classifiers)
    for names in choices:
        ids = [own[name] for own, name in zip(candidates, names, strict=True)]
        if is_settled or _ids_agree(classifiers, ids, names):
            return [
                replace(one, id_column=name, keys={**one.keys, "row": values})
                for one, name, values in zip(classifiers, names, ids, strict=True)
            ]
    for one in classifiers:
        if one.id_column:
            lacking = next(other for other in classifiers if not other.id_column)
            raise HarnessError(
                f"{one.table.origin} has row ids, and {lacking.table.origin} has none that match.",
                "Give every file the same column of ids, and name it with --row.",
            )
        if one.has_several_repeats:
            raise HarnessError(
                f"{one.table.origin} has repeats, but no row ids by which to find a row in each.",
                "Add a column of row ids, and name it with --row. If they are training runs on "
                "one test set, name their column with --seed instead of --repeat.",
            )
    return list(classifiers)


def _list_candidates(classifier: ClassifierRows) -> dict[str, Array]:
    """Return the unused columns that are named like ids, and tell a test set's rows apart."""
    found = {}
    for name in list_id_columns(classifier.table.unused):
        try:
            ids = read_key_column(classifier.cells(name).rename(name), classifier.origin)
        except HarnessError:
            continue  # Some rows have no value.
        codes = encode_rows(ids)
        if codes.max() + 1 < len(codes):
            if find_repeats(classifier, codes).any() or not has_one_truth(codes, classifier.y_true):
                continue
            if _restarts_by_chance(classifier, ids, codes):
                continue
        elif classifier.has_several_repeats:
            continue  # A row's id would recur in each repeat, so this only counts the lines.
        found[name] = ids
    return found


def _restarts_by_chance(classifier: ClassifierRows, ids: Array, codes: Ints) -> bool:
    """Tell whether ids just restart in each fold, and match the truth because it is sorted."""
    if "fold" not in classifier.keys or "repeat" in classifier.keys or ids.dtype.kind != "i":
        return False
    counted = pd.Series(ids).groupby(classifier.keys["fold"]).cumcount() + ids.min()
    first = np.unique(codes, return_index=True)[1]
    return np.array_equal(counted, ids) and not is_distinctive(classifier.y_true[first])


def _ids_agree(classifiers: Sequence[ClassifierRows], ids: list[Array], names: list[str]) -> bool:
    """Tell whether the classifiers have most ids in common, each with one truth."""
    if len({values.dtype for values in ids}) > 1:
        ids = [values.astype(str) for values in ids]
    codes = encode_rows(np.concatenate(ids))
    if not has_one_truth(codes, np.concatenate([one.y_true for one in classifiers])):
        return False
    parts = np.split(codes, np.cumsum([len(values) for values in ids])[:-1])
    shared_share = min(np.isin(part, parts[0]).mean() for part in parts)
    # An index may have been reset or filtered, so all of it must agree.
    return bool(shared_share == 1 if any(map(is_index, names)) else shared_share > 0.5)


def check_pairing(classifiers: Sequence[ClassifierRows]) -> None:
    """Refuse aligned classifiers if an unused column shows that other rows belong together."""
    first = classifiers[0]
    for other in classifiers[1:]:
        shared = [name for name in first.table.unused if name in other.table.unused]
        shared = [name for name in shared if not is_index(name) and name != first.id_column]
        if not shared or other.has_same_source(first):
            continue
        is_first_time = ~pd.Index(first.keys["row"]).duplicated()
        both = np.flatnonzero((first.positions >= 0) & (other.positions >= 0) & is_first_time)
        one, two = first.take(both), other.take(both)
        for name in shared:
            _check_column(one, two, name)


def _check_column(first: ClassifierRows, other: ClassifierRows, name: str) -> None:
    """Pair the rows by the values that a column has only once, and see if the truth agrees."""
    ours, theirs = as_text(first.cells(name)), as_text(other.cells(name))
    if ours.equals(theirs):
        return
    codes, values = factorize(pa.concat_arrays([ours, theirs]))
    # Each value's position in the two tables, or -1 unless that table has it exactly once.
    places = np.full((2, len(values) + 1), -1)
    for own_places, own in zip(places, np.split(codes + 1, 2), strict=True):
        own_places[own] = np.arange(len(own))
        own_places[np.bincount(own, minlength=len(own_places)) > 1] = -1
    one, two = places[:, 1:][:, (places[:, 1:] >= 0).all(axis=0)]
    if len(one) > len(first) / 2:
        disagrees = (one != two).any() and np.array_equal(first.y_true[one], other.y_true[two])
    else:
        disagrees = names_rows(name) and not first.id_column and not is_distinctive(first.y_true)
    if disagrees:
        at = int((codes[: len(first)] != codes[len(first) :]).argmax())
        how = "their order" if first.id_column is None else quote(first.id_column)
        raise HarnessError(
            f"the rows of {first.origin} and {other.origin} are paired by {how}, but that pairs "
            f"{quote(ours[at])} with {quote(theirs[at])} in {quote(name)}.",
            f"If that column identifies the rows, add {format_setting('--row', name)}. "
            "If not, name one that does, or remove it.",
        )
