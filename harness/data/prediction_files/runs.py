"""Several training runs of a classifier on one test set.

Each run is matched with the others, and checked for lacking rows, like a classifier of its own.
Runs are stacked wherever one decision must hold for them all, such as what their scores mean.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness.arrays import Array
from harness.cautions import Caution
from harness.data.cells import MISSING_MARKERS, as_text, clean, factorize, quote
from harness.data.names import format_setting
from harness.data.prediction_files.alignment import rank_keys
from harness.data.prediction_files.invalid import find_unanswered
from harness.data.prediction_files.rows import ClassifierRows, read_key_column
from harness.data.prediction_files.truth_patterns import encode_rows, find_dominant, has_one_truth
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.text import format_count, format_percent

_SPLIT_KEYS = ("repeat", "fold")
_MOST_ROWS = 0.8
"""A test set that holds this share of all tested rows is unlikely to be one of several drawn."""


def split_by_seed(classifier: ClassifierRows) -> list[ClassifierRows]:
    """Return a classifier's runs. It has one if its table has no seeds, or leaves them empty."""
    if "seed" not in classifier.table.keys:
        return [classifier]
    name = classifier.table.keys["seed"].name
    cells = classifier.cells(name).rename(name)
    if clean(as_text(cells), MISSING_MARKERS).null_count == len(cells):
        return [classifier]
    runs = _split(classifier, read_key_column(cells, classifier.origin), name)
    if classifier.id_column is not None:
        return runs
    return [replace(run, keys={**run.keys, "row": np.arange(len(run))}) for run in runs]


def _split(classifier: ClassifierRows, values: Array, column: str) -> list[ClassifierRows]:
    codes, distinct = rank_keys(values)
    return [
        replace(
            classifier.take(np.flatnonzero(codes == code)),
            run=f"{column} {value}",
            origin=f"{column} {value} of {classifier.origin}",
        )
        for code, value in enumerate(distinct)
    ]


def are_runs_of_one_classifier(namesakes: Sequence[ClassifierRows]) -> bool:
    """Tell whether those of one name, from any files, each have a seed and the same columns."""
    return _find_obstacle(namesakes) is None


def _find_obstacle(namesakes: Sequence[ClassifierRows]) -> str | None:
    """Say what keeps those of one name from being runs of one classifier, if anything does."""
    first, origins = namesakes[0], dict[str, str]()
    for one in namesakes if len(namesakes) > 1 else ():
        origin = one.table.origin
        if one.run is None:
            return f"{origin} has no seed"
        if one.run in origins:
            return f"{origins[one.run]} and {origin} both have {one.run}"
        if _describe_outputs(one) != _describe_outputs(first):
            return f"{first.table.origin} and {origin} differ in their columns of outputs"
        origins[one.run] = origin
    return None


def _describe_outputs(run: ClassifierRows) -> tuple[object, ...]:
    """Return what must be equal for runs to be stacked. Only a score's name affects its meaning."""
    return replace(run.output, y_pred=()), set(run.y_score), run.y_pred is None


def check_unjoined_runs(namesakes: Sequence[ClassifierRows]) -> list[Caution]:
    """Warn where files of one run each share a classifier's name, but cannot be joined."""
    runs_in_file = Counter(one.table for one in namesakes)
    has_seeds = len({one.run for one in namesakes} - {None}) > 1
    if not has_seeds or 1 not in runs_in_file.values():
        return []
    if (obstacle := _find_obstacle(namesakes)) is None:
        return []
    message = (
        f"The runs of {namesakes[0].name} are not joined, since {obstacle}. Each file is scored as "
        "a classifier of its own, so a lucky seed may win. To join them, give each run its own "
        "seed and the same columns."
    )
    return [Caution("duplicates", message)]


def split_repeats_of_one_test_set(
    classifiers: Sequence[ClassifierRows],
) -> tuple[list[ClassifierRows], list[str], list[Caution]]:
    """Take repeats or folds that all test the same rows for runs, and say so.

    Scored as resampling, the luck of a few seeds would pass for a difference between classifiers.
    """
    runs, notices, cautions = [], [], []
    for classifier in classifiers:
        purpose = _find_only_split_key(classifier) if classifier.run is None else None
        share = 0.0 if purpose is None else _measure_overlap(classifier, classifier.keys[purpose])
        if purpose is None or share < _MOST_ROWS:
            runs.append(classifier)
            continue
        column, origin = classifier.table.keys[purpose].name, classifier.table.origin
        flag = format_setting("--seed", column)
        if share == 1:
            runs += _split(classifier, classifier.keys[purpose], column)
            notices.append(
                f"Each {quote(column)} of {origin} tests the same rows, so they are taken as "
                f"training runs on one test set, as with {flag}"
            )
        else:
            runs.append(classifier)
            message = (
                f"The values of {quote(column)} in {origin} test nearly the same rows, but are "
                "scored as test sets that were drawn apart. If they are training runs on one test "
                f"set, wins are too sure: name the column with {flag} instead."
            )
            cautions.append(Caution("duplicates", message))
    return runs, notices, cautions


def _list_varying_keys(classifier: ClassifierRows) -> list[str]:
    keys = classifier.keys
    return [key for key in _SPLIT_KEYS if key in keys and (keys[key] != keys[key][0]).any()]


def _find_only_split_key(classifier: ClassifierRows) -> str | None:
    """Return "repeat" or "fold", if that key alone tells several test sets apart."""
    varying = _list_varying_keys(classifier)
    if len(varying) == 2:
        repeats, folds = (encode_rows(classifier.keys[key]) for key in varying)
        return "repeat" if has_one_truth(repeats, folds) else None
    return next(iter(varying), None)


def _measure_overlap(classifier: ClassifierRows, test_sets: Array) -> float:
    """Return the share of all rows that the largest test set has, or 0 if none is tested twice."""
    rows = encode_rows(classifier.keys["row"])
    n_rows = int(rows.max()) + 1
    if n_rows == len(rows) or not has_one_truth(rows, classifier.y_true):
        return 0.0
    test_set_of_each = np.unique(encode_rows(test_sets) * n_rows + rows) // n_rows
    return float(np.bincount(test_set_of_each).max() / n_rows)


def require_one_test_set(runs: Sequence[ClassifierRows]) -> list[ClassifierRows]:
    """Refuse folds and repeats beside seeds, and drop such columns where they say nothing."""
    with_seeds = next((run for run in runs if run.run is not None), None)
    if with_seeds is None:
        return list(runs)
    for run in runs:
        if not (varying := _list_varying_keys(run)):
            continue
        columns = " and ".join(dict.fromkeys(quote(run.table.keys[key].name) for key in varying))
        if run.run is None:
            raise HarnessError(
                f"{with_seeds.table.origin} has training runs on one test set, but {run.origin} "
                f"has several test sets, by {columns}.",
                "Classifiers can be compared only on the same splits. Score them apart.",
            )
        raise HarnessError(
            f"--seed is for training runs on one test set, but {run.origin} has several test "
            f"sets, by {columns}.",
            "If each seed ran a whole cross-validation, name its column with --repeat instead. "
            "If each of those models was tested on the same rows, give each a seed of its own.",
        )
    return [
        replace(run, keys={key: v for key, v in run.keys.items() if key not in _SPLIT_KEYS})
        for run in runs
    ]


def refuse_other_test_rows(runs: Sequence[ClassifierRows]) -> None:
    """Refuse aligned runs that have few rows in common, as when the seed also drew the split."""
    for own in _group_by_name(runs).values():
        is_tested = np.array([run.positions >= 0 for run in own])
        share = is_tested.sum(axis=1).max() / is_tested.any(axis=0).sum()
        if share < _MOST_ROWS:
            raise HarnessError(
                f"the runs of {own[0].name} test different rows: none has more than "
                f"{format_percent(share)} of the ids in {quote(own[0].id_column)}.",
                "--seed is for one test set. If the seed also drew the split, name its column with "
                "--repeat instead; if each fold has a seed, leave out --seed. Otherwise give a row "
                "the same id in every run (--row).",
            )


def refuse_empty_runs(runs: Sequence[ClassifierRows]) -> None:
    """Refuse a run without any answer, as when it diverged, or fills a gap in a wide table."""
    for run in runs:
        if run.run is not None and find_unanswered(run).all():
            raise HarnessError(
                f"{run.origin} has an empty prediction or score in every row.",
                "If that run failed, count it with --invalid wrong. If it was never made, remove "
                "it: in a long table (--classifier), classifiers may differ in their runs.",
            )


def check_mixed_runs(runs: Sequence[ClassifierRows]) -> list[Caution]:
    """Warn of an unused column that divides a classifier's runs, as the names of methods would."""
    cautions = []
    for own in _group_by_name(runs).values():
        shared = [name for name in own[0].table.unused if all(name in r.table.unused for r in own)]
        for name in shared if len(own) > 2 else ():
            values = [_find_usual_value(run, name) for run in own]
            if None not in values and 1 < len(set(values)) < len(own):
                message = (
                    f"The runs in {own[0].table.origin} differ in {quote(name)}, but are averaged "
                    "as those of one classifier. If that column tells classifiers apart, add "
                    f"{format_setting('--classifier', name)}"
                )
                cautions.append(Caution("duplicates", message))
    return cautions


def _find_usual_value(run: ClassifierRows, column: str) -> str | None:
    """Return the value that a column has in nearly all of a run's rows, if there is one."""
    codes, values = factorize(as_text(run.cells(column)))
    code = find_dominant(codes)
    return None if code is None or code < 0 else str(values[code])


def _group_by_name(runs: Sequence[ClassifierRows]) -> dict[str, list[ClassifierRows]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.name].append(run)
    return grouped


def count_runs(runs: Sequence[ClassifierRows]) -> dict[str, int]:
    """Return each classifier's number of runs."""
    return {name: len(own) for name, own in _group_by_name(runs).items()}


def stack_runs(runs: Sequence[ClassifierRows]) -> list[ClassifierRows]:
    """Join each classifier's aligned runs, one below the other."""
    return [own[0] if len(own) == 1 else _stack(own) for own in _group_by_name(runs).values()]


def _stack(runs: Sequence[ClassifierRows]) -> ClassifierRows:
    first = runs[0]
    y_pred = [run.y_pred for run in runs if run.y_pred is not None]
    keys = {key: np.concatenate([run.keys[key] for run in runs]) for key in first.keys}
    return replace(
        first,
        run=None,
        origin=first.origin.removeprefix(f"{first.run} of "),
        positions=np.concatenate([run.positions for run in runs]),
        keys=keys | {"run": np.repeat(np.array([run.run for run in runs], object), len(first))},
        y_true=np.concatenate([run.y_true for run in runs]),
        y_pred=np.concatenate(y_pred) if y_pred else None,
        y_score={key: np.concatenate([run.y_score[key] for run in runs]) for key in first.y_score},
    )


def unstack_runs(
    stacked: Sequence[ClassifierRows], runs: Sequence[ClassifierRows]
) -> list[ClassifierRows]:
    """Give each of the runs its part of the stacked scores, which may have been reinterpreted."""
    unstacked = []
    for whole, own in zip(stacked, _group_by_name(runs).values(), strict=True):
        parts = {label: np.split(scores, len(own)) for label, scores in whole.y_score.items()}
        unstacked += [
            replace(run, y_score={label: scores[index] for label, scores in parts.items()})
            for index, run in enumerate(own)
        ]
    return unstacked


def describe_runs(runs: Sequence[ClassifierRows]) -> list[str]:
    """Say which runs each classifier has, as notices."""
    if all(run.run is None for run in runs):
        return []
    grouped = _group_by_name(runs)
    if len(grouped) == len(runs):
        return [
            "Each classifier has one run, so no variance between seeds is counted. The runs of "
            "one classifier must share a file, or a name in a column (--classifier)."
        ]
    notices: list[str] = []
    for name, own in grouped.items():
        if len(own) > 1:
            seeds = listing((str(run.run) for run in own), 6)
            sentence = f"{name} has {format_count(len(own), 'run')}: {seeds}."
            if len(origins := dict.fromkeys(run.table.origin for run in own)) > 1:
                notices.append(f"{sentence} They are joined from {listing(origins, 4)}.")
            else:
                notices.append(RoutineNotice(sentence))
    return notices
