"""Refusing a classifier's rows where some are there several times, as when runs are stacked."""

import re

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.cautions import Caution
from harness.data.cells import as_text, factorize, fullmatch, quote
from harness.data.checks import names_subjects
from harness.data.names import format_setting
from harness.data.prediction_files.columns import plain_name
from harness.data.prediction_files.key_columns import (
    is_index,
    list_id_columns,
    names_models,
    names_rows,
)
from harness.data.prediction_files.rows import ClassifierRows, in_any_column
from harness.data.prediction_files.truth_patterns import (
    are_copies,
    come_in_turn,
    encode_rows,
    find_period,
    has_one_truth,
    is_distinctive,
    mark_repeats,
    recur_in_blocks,
)
from harness.errors import HarnessError

_SEED_NAME = re.compile(r".*seed|randomstate")
_LOOSE_SEED_NAME = re.compile(
    r"(.*seed|randomstate|rng)(id|idx|index|no|num|number|value)?|run(idx|index|num|number)"
)
_RUN_NAME = re.compile(
    r"(run|trial|rep|repetition|epoch|checkpoint|prompt|experiment)(id|no|name)?"
)
_CLASS_NAME = re.compile(r"class|label|category|type|target|pred")
_MIN_IDS, _MIN_PART_ROWS = 10, 10


def find_repeats(classifier: ClassifierRows, *columns: Array) -> Array:
    """Tell for each row whether an earlier one of its test set has the same values."""
    splits = [classifier.keys[key] for key in ("repeat", "fold") if key in classifier.keys]
    return mark_repeats(*splits, *columns)


def check_repeated_rows(classifier: ClassifierRows) -> list[Caution]:
    """Refuse rows that an unused column shows to be copies, and warn where they may be."""
    columns = {
        name: factorize(as_text(classifier.cells(name)))[0]
        for name in classifier.table.unused
        if not _holds_fractions(classifier.table.raw.columns[name])
    }
    columns = {
        name: codes
        for name, codes in columns.items()
        if codes.min() >= 0 and 1 <= codes.max() < len(codes) - 1
    }
    for name, codes in columns.items():
        if _is_repeated_id(classifier, name, codes):
            raise repeated_id_error(classifier, classifier.cells(name).to_numpy(), name)
    cautions = [
        caution
        for name, codes in columns.items()
        for caution in _check_parts(classifier, name, codes)
    ]
    for name in list_id_columns(list(columns)):
        is_grouped = "group" in classifier.keys
        if (
            names_subjects(name)
            and not is_grouped
            and find_repeats(classifier, columns[name]).mean() >= 0.05
        ):
            message = (
                f"Rows of {classifier.table.origin} share a {quote(name)}, but are taken to be "
                "independent, which makes the intervals too narrow. Keep them together with "
                f"{format_setting('--group', name)}"
            )
            cautions.append(Caution("hidden_groups", message))
    return cautions


def _check_parts(classifier: ClassifierRows, name: str, parts: Ints) -> list[Caution]:
    """Refuse or doubt a column whose values may each hold the same rows, as seeds or models do."""
    sizes, groups = np.bincount(parts), classifier.keys.get("group")
    if sizes.min() < max(_MIN_PART_ROWS, sizes.max() / 2) or classifier.has_several_repeats:
        return []
    if groups is not None and len(set(groups[parts == 0])) == len(set(groups)):
        return []  # Any copies of a row lie in its group, so they count as one unit.
    if are_copies(parts, classifier.y_true):
        raise _stacked_error(classifier, name, len(sizes))
    is_seed = _SEED_NAME.fullmatch(plain_name(name))
    if not (is_seed or names_models(name) or _RUN_NAME.fullmatch(plain_name(name))):
        return []
    counts = pd.crosstab(parts, encode_rows(classifier.y_true))
    if (is_seed or len(counts.drop_duplicates()) == 1) and not _has_own_ids(classifier):
        raise _stacked_error(classifier, name, len(sizes))
    if is_seed:
        return []  # `check_unused_seeds` warns of it.
    message = (
        f"The {len(sizes)} values of {quote(name)} in {classifier.table.origin} are scored "
        "together. If they are models or runs on the same rows, the figures mix them and the "
        f"intervals are too narrow. {_suggest_flags(classifier, name)}"
    )
    return [Caution("duplicates", message)]


def check_unused_seeds(classifier: ClassifierRows) -> list[Caution]:
    """Warn of an unused column of seeds that has several within a test set.

    Ids or groups may keep such rows from counting twice, but the seeds' variance is still missed.
    """
    cautions = []
    for name in classifier.table.unused:
        if _LOOSE_SEED_NAME.fullmatch(plain_name(name)):
            seeds = factorize(as_text(classifier.cells(name)))[0]
            n_test_sets = np.count_nonzero(~find_repeats(classifier, np.zeros_like(seeds)))
            n_parts = np.count_nonzero(~find_repeats(classifier, seeds))
            if n_test_sets < n_parts <= len(classifier) / _MIN_PART_ROWS and _are_even(seeds):
                message = (
                    f"The values of {quote(name)} in {classifier.table.origin} are scored "
                    "together, so the variance between seeds is not counted and wins may be too "
                    f"sure. {_suggest_flags(classifier, name)}"
                )
                cautions.append(Caution("duplicates", message))
    return cautions


def _are_even(parts: Ints) -> bool:
    """Tell whether parts have the like sizes of runs, unlike a feature such as a team's seed.

    Some runs may have been cut short, so it is enough that the largest two agree.
    """
    sizes = np.sort(np.unique(parts, return_counts=True)[1])
    return bool(sizes[0] >= sizes[-1] / 2 or sizes[-2] >= 0.9 * sizes[-1])


def splits_by_seeds(classifier: ClassifierRows) -> bool:
    """Tell whether the column of folds, repeats or groups is named like one of seeds."""
    keys = classifier.table.keys
    names = (keys[purpose].name for purpose in ("fold", "repeat", "group") if purpose in keys)
    return any(_LOOSE_SEED_NAME.fullmatch(plain_name(name)) for name in names)


def _has_folds(classifier: ClassifierRows) -> bool:
    folds = classifier.keys.get("fold")
    return folds is not None and bool((folds != folds[0]).any())


def _suggest_flags(classifier: ClassifierRows, name: str) -> str:
    """Say how to score a column whose values each hold the same rows."""
    apart = f"Score each apart with {format_setting('--classifier', name)}"
    if names_models(name):
        return apart
    if classifier.run is not None:
        return f"{apart}, or keep the rows of one value"
    if _has_folds(classifier) and name != classifier.table.keys["fold"].name:
        return f"{apart}, or as repeats of the folds with {format_setting('--repeat', name)}"
    return f"{apart}, or as training runs of one classifier with {format_setting('--seed', name)}"


def _has_own_ids(classifier: ClassifierRows) -> bool:
    """Tell whether an id or a text, other than an index, differs from row to row."""
    return classifier.id_column is not None or any(
        classifier.cells(name).is_unique
        for name in classifier.table.unused
        if not is_index(name) and (list_id_columns([name]) or _holds_text(classifier.cells(name)))
    )


def _holds_text(cells: pd.Series) -> bool:
    return not fullmatch(as_text(cells.iloc[:200]), r"[-+\d.,e]+").any()


def check_repeated_truth(classifier: ClassifierRows) -> list[Caution]:
    """Refuse or doubt rows whose true labels are one sequence, repeated from start to end."""
    y_true = classifier.y_true
    if classifier.id_column is None and "fold" in classifier.keys:
        folds = encode_rows(classifier.keys["fold"])
        if folds.max() and are_copies(folds, y_true):
            raise _stacked_error(classifier, classifier.table.keys["fold"].name, folds.max() + 1)
    period = find_period(encode_rows(y_true))
    if period == len(y_true) or not pd.Index(classifier.keys["row"]).is_unique:
        return []
    if not (is_distinctive(y_true[:period]) or _have_same_hard_rows(classifier, period)):
        return []
    message = (
        f"The truth of {classifier.origin} is the same {period:,} labels {len(y_true) // period} "
        "times over. If these are the same rows, the intervals are too narrow and wins too sure. "
        "Give the copies of a row one id (--row), and name what differs with --classifier, --seed "
        "or --repeat."
    )
    return [Caution("duplicates", message)]


def _have_same_hard_rows(classifier: ClassifierRows, period: int) -> bool:
    """Tell copies from other rows by the outputs, where a truth that is sorted by class cannot."""
    if period < _MIN_PART_ROWS:
        return False
    outputs = [np.asarray(pd.Series(own).rank(pct=True)) for own in classifier.y_score.values()][:1]
    if classifier.y_pred is not None:
        outputs.append(in_any_column(classifier.y_pred != classifier.y_true).astype(float))
    y_true = classifier.y_true[:period]
    return any(recur_in_blocks(values.reshape(-1, period), y_true) for values in outputs)


def _holds_fractions(cells: pd.Series) -> bool:
    return bool(fullmatch(as_text(cells.iloc[:200]), r"-?\d*[.,]\d*[1-9]\d*(e-?\d+)?").any())


def _is_repeated_id(classifier: ClassifierRows, name: str, codes: Ints) -> bool:
    """Tell whether a column with these codes identifies rows, and has some twice in a test set."""
    groups, counts = classifier.keys.get("group"), np.bincount(codes)
    if groups is not None and has_one_truth(codes, encode_rows(groups)):
        return False  # All copies lie in one group, so they count as one unit.
    if not names_rows(name) or classifier.id_column is not None:
        # The name alone proves nothing, so require many ids, each on a few rows with one truth.
        fewest = max(_MIN_IDS, 2 * (encode_rows(classifier.y_true).max() + 1), np.median(counts))
        if not fewest <= len(counts) <= 0.6 * len(codes) or _CLASS_NAME.search(plain_name(name)):
            return False
        if not has_one_truth(codes, classifier.y_true) or not _may_be_id(classifier, name, codes):
            return False
    return bool(find_repeats(classifier, codes).any())


def _may_be_id(classifier: ClassifierRows, name: str, codes: Ints) -> bool:
    """Tell whether a column whose values each have one truth can be a row id.

    An index must not merely have been reset. A column of text counts only if most of its values
    occur equally often, as they do when the same rows are stacked.
    """
    if is_index(name):
        return is_distinctive(classifier.y_true[np.unique(codes, return_index=True)[1]])
    if list_id_columns([name]):
        return True
    if come_in_turn(classifier.y_true):
        return False  # In such made-up data, any feature may cycle with the classes.
    counts = np.bincount(codes)
    return _holds_text(classifier.cells(name)) and bool(np.mean(counts == np.median(counts)) >= 0.8)


def repeated_id_error(classifier: ClassifierRows, ids: Array, name: str) -> HarnessError:
    """Build the error for an id that a test set has twice, with the column that tells why."""
    codes = encode_rows(np.asarray(ids))
    repeats = find_repeats(classifier, codes)
    most = np.bincount(codes).max()
    others = {
        other: found[0]
        for other in classifier.table.unused
        if len((found := factorize(as_text(classifier.cells(other))))[1]) <= 2 * most
    }
    apart = [other for other in others if not find_repeats(classifier, codes, others[other]).any()]
    if apart and (classifier.run is not None or _has_folds(classifier)):
        fix = f"Column {quote(apart[0])} tells them apart. {_suggest_flags(classifier, apart[0])}."
    elif apart:
        fix = (
            f"Column {quote(apart[0])} tells them apart. If it names training runs on one test "
            f"set, add {format_setting('--seed', apart[0])}; if classifiers, "
            f"{format_setting('--classifier', apart[0])}; if splits, --fold or --repeat."
        )
    else:
        fix = (
            "Name what tells them apart with --classifier, --seed, --fold or --repeat, or remove "
            "copies."
        )
    if name != classifier.id_column:
        fix += f" If an id is a subject with several rows, add {format_setting('--group', name)}"
    return HarnessError(
        f"{classifier.origin} has row {ids[repeats.argmax()]} twice in one test set: "
        f"{repeats.sum():,} of its {len(repeats):,} rows repeat an id in {quote(name)}.",
        fix,
    )


def _stacked_error(classifier: ClassifierRows, name: str, n_parts: int) -> HarnessError:
    return HarnessError(
        f"{classifier.origin} seems to hold the same rows under each of the {n_parts} values of "
        f"{quote(name)}.",
        f"{_suggest_flags(classifier, name)}. If they are other rows, name a column of ids that "
        "tells them apart with --row.",
    )
