"""Finding the columns that say which row, split and classifier a prediction belongs to."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.data.cells import as_text, clean, factorize, fullmatch, to_series
from harness.data.names import is_id_name
from harness.data.prediction_files.columns import ColumnFinder, plain_name, read_score_column
from harness.data.prediction_files.truth_patterns import are_copies, find_dominant, mark_repeats

Keys = dict[str, pd.Series]
"""The cells of "row", "fold", "repeat", "seed" and "group", where a table has them."""

_USUAL_NAMES = {
    "row": (("row", "rowid"), ("rowids",)),
    "fold": (("fold",),),
    "repeat": (("repeat",),),
    "seed": (),
    "group": (("group",),),
}
_FOLD_NAME = re.compile(r"(k|cv|outer|test)?fold(id|idx|index|no|num|number)?|resample")
_MODEL_NAME = re.compile(
    r"(model|learner|classifier|estimator|algorithm|method|system|wflow|clf|llm)(id|name)?"
    r"|config|arch|architecture|backbone|approach"
)
# How R's packages name a split, as in Fold01, Fold01.Rep2 or Bootstrap07.
_SPLIT_NAME = r"(fold|resample|bootstrap)\d+(\.rep\d+)?"
_ROW_ID_NAME = re.compile(
    r"(example|sample|item|instance|record|doc|document|case|obs|test)?(id|uid|uuid)|rowindex|inst"
)
_INDEX_NAME = re.compile(r"unnamed0|index|idx|indexlevel0|level0|")


def names_rows(name: str) -> bool:
    """Tell whether a column's name says that it identifies a row, as example_id does."""
    return bool(_ROW_ID_NAME.fullmatch(plain_name(name)))


def names_models(name: str) -> bool:
    """Tell whether a column's name says that it tells classifiers apart, as learner_id does."""
    return bool(_MODEL_NAME.fullmatch(plain_name(name)))


def names_splits(name: str) -> bool:
    """Tell whether a column's name says that it numbers the folds or the repeats."""
    return plain_name(name) == "repeat" or bool(_FOLD_NAME.fullmatch(plain_name(name)))


def is_index(name: str) -> bool:
    """Tell whether a column is a saved index, which identifies no row if it was reset."""
    return bool(_INDEX_NAME.fullmatch(plain_name(name)))


def list_id_columns(names: Sequence[str]) -> list[str]:
    """Return the columns that may identify a row, the likeliest first."""
    found = (name for name in names if names_rows(name) or is_index(name) or is_id_name(name))
    return sorted(found, key=lambda name: (is_index(name), not names_rows(name)))


def find_named_keys(finder: ColumnFinder) -> Keys:
    """Take the columns that the user named, or that have the name of a flag."""
    found = {purpose: finder.find(purpose, names) for purpose, names in _USUAL_NAMES.items()}
    return {
        purpose: finder.table.columns[name].rename(name) for purpose, name in found.items() if name
    }


def find_other_keys(finder: ColumnFinder, keys: Keys, truth: str) -> tuple[Keys, pd.Series | None]:
    """Add the keys that other columns give, and return each row's classifier, if any."""
    if "fold" not in keys:
        keys = _find_split_names(finder) | keys
    classifier = _find_classifier_names(finder, keys, truth)
    within = [*([] if classifier is None else [classifier]), *_split_keys(keys)]
    if "row" not in keys:
        for name in (name for name in finder.free if name.lower() == "id"):
            if not _has_repeats(finder.table.columns[name], *within):
                finder.assume("row", name)
                keys = {**keys, "row": finder.table.columns[name].rename(name)}
    if "row" in keys and not _split_keys(keys):
        keys = keys | _find_iterations(finder, keys["row"], classifier)
    return keys, classifier


def _split_keys(keys: Mapping[str, pd.Series]) -> list[pd.Series]:
    return [keys[purpose] for purpose in ("seed", "repeat", "fold") if purpose in keys]


def _has_repeats(*columns: pd.Series) -> bool:
    return bool(mark_repeats(*columns).any())


def _find_split_names(finder: ColumnFinder) -> Keys:
    """Find the folds and repeats by their column's name, or by values such as Fold01.Rep2."""
    keys = {}
    for name in finder.free:
        cells = finder.table.columns[name].rename(name)
        first = clean(as_text(cells.iloc[:1]))
        if fullmatch(first, r"repeat\d+").all():
            keys["repeat"] = cells
            finder.assume("repeat", name)
        elif "fold" not in keys and (
            _FOLD_NAME.fullmatch(plain_name(name))
            or (
                fullmatch(first, _SPLIT_NAME).all()
                and fullmatch(clean(as_text(cells)), _SPLIT_NAME).all()
            )
        ):
            keys["fold"] = cells
            finder.assume("fold", name)
            if fullmatch(first, r".*\.rep\d+").all():
                parts = to_series(clean(as_text(cells))).str.partition(".")
                keys |= {"fold": parts[0].rename(name), "repeat": parts[2].rename(name)}
    return keys


def _find_iterations(finder: ColumnFinder, rows: pd.Series, classifier: pd.Series | None) -> Keys:
    """Take a column named iteration for the splits, unless each iteration has the same rows."""
    for name in finder.named(["iteration"]):
        if finder.numbers(name) is None:
            continue
        numbers = read_score_column(name, finder.table.columns[name], finder.conventions)
        if numbers is None or np.isnan(numbers).any():
            continue
        cells = pd.Series(numbers, name=name)
        splits = cells.rank(method="dense") - 1
        tested = pd.DataFrame({"row": rows, "split": splits})
        tested = tested.drop_duplicates() if classifier is not None else tested
        n_splits, n_repeats = tested.split.nunique(), len(tested) / tested.row.nunique()
        if n_repeats == n_splits:
            continue
        finder.assume("fold", name)
        # In 5-fold x 2, iterations 1 to 5 test every row once, and so do 6 to 10.
        n_folds = n_splits / n_repeats
        if n_repeats > 1 and not _has_repeats(tested.row, tested.split // n_folds):
            return {"fold": cells, "repeat": splits // n_folds}
        return {"fold": cells}
    return {}


def _find_classifier_names(finder: ColumnFinder, keys: Keys, truth: str) -> pd.Series | None:
    """Return each row's classifier, where a long table holds several."""
    columns, is_grid = finder.table.columns, False
    if not (names := list(finder.given["classifier"])):
        names = finder.named(["classifier"])[:1] or _find_model_columns(finder, keys, truth)
        if not names:
            names, is_grid = _find_tuning_grid(finder, keys), True
        for name in names:
            finder.assume("classifier", name)
    if not names:
        return None
    if len(names) == 1 and not is_grid:
        return columns[names[0]].rename(names[0])
    parts = [f"{name}=" + to_series(as_text(columns[name])).fillna("") for name in names]
    return parts[0].str.cat(parts[1:], sep=", ").rename(names[0]) if parts[1:] else parts[0]


def _find_model_columns(finder: ColumnFinder, keys: Keys, truth: str) -> list[str]:
    """Return the columns with a name such as model whose values each cover the same rows.

    A feature of that name, such as a car's model, does not.
    """
    columns, names, n_parts = finder.table.columns, list[str](), 1
    candidates = [name for name in finder.free if names_models(name)]
    candidates.sort(key=lambda name: -len(finder.labels(name)))
    parts = None
    for name in candidates:
        finer = pd.DataFrame({n: as_text(columns[n]).to_pandas() for n in (*names, name)})
        if len(distinct := finer.drop_duplicates()) > n_parts:
            names, n_parts = [*names, name], len(distinct)
            parts = finer.groupby(names, dropna=False).ngroup()
    if parts is None:
        return []
    other_ids = list_id_columns([name for name in finder.free if name not in candidates])
    ids = [*([keys["row"]] if "row" in keys else []), *(columns[name] for name in other_ids)]
    repeating = [cells for cells in ids if mark_repeats(cells, *_split_keys(keys)).mean() > 0.3]
    if any(not _has_repeats(cells, parts, *_split_keys(keys)) for cells in repeating):
        return names
    y_true = factorize(as_text(columns[truth]))[0]
    has_row_twice = "row" in keys and _has_repeats(keys["row"], *_split_keys(keys))
    if has_row_twice or are_copies(parts.to_numpy(), y_true):
        return names
    return names if _have_own_runs(parts, keys, y_true) else []


def _have_own_runs(models: pd.Series, keys: Keys, y_true: Ints) -> bool:
    """Tell whether each model has whole runs on one test set, under seeds that need not match."""
    if not (splits := _split_keys(keys)):
        return False
    if "seed" in keys:
        of_seed = {find_dominant(own.to_numpy()) for _, own in models.groupby(_number(*splits))}
        if len(of_seed) > 1 and None not in of_seed:
            return True
    runs = _number(models, *splits)
    if "seed" not in keys and runs.max() == models.max():
        return False  # The column may only name each split's fitted model.
    if "row" in keys:
        return bool((runs.max() + 1) * keys["row"].nunique() == len(runs))
    return are_copies(runs, y_true)


def _number(*columns: pd.Series) -> Ints:
    """Number the distinct combinations of these columns' values."""
    codes = pd.DataFrame({at: factorize(as_text(cells))[0] for at, cells in enumerate(columns)})
    return np.asarray(codes.groupby(list(codes)).ngroup())


def _find_tuning_grid(finder: ColumnFinder, keys: Keys) -> list[str]:
    """Return the tuned arguments of caret's table, which differ among a row's predictions."""
    if "fold" not in keys or not (found := finder.named(["rowindex"])):
        return []
    columns = finder.table.columns
    place = [columns[found[0]], *_split_keys(keys)]
    n_places = (~mark_repeats(*place)).sum()
    return [
        name
        for name in finder.free
        if not is_index(name) and len(finder.labels(name)) <= len(finder.table) / n_places
        if (~mark_repeats(*place, columns[name])).sum() > n_places
    ]
