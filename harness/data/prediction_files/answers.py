"""Joining a file of answers to predictions that have no truth, as a competition's submission."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.cautions import Caution
from harness.data.cells import as_text, quote, to_series
from harness.data.names import format_setting
from harness.data.prediction_files.columns import (
    ColumnFinder,
    PredictionColumns,
    find_present,
    plain_name,
)
from harness.data.prediction_files.key_columns import is_index, list_id_columns
from harness.data.prediction_files.label_columns import (
    DOUBTFUL_TRUTH_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
)
from harness.data.prediction_files.rows import read_key_column
from harness.data.prediction_files.schema import (
    OutputColumns,
    PredictionTable,
    find_schema,
)
from harness.data.table import RawTable
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions

# In Kaggle's answers, this column says whether a row is Public, Private or Ignored.
_USAGE = "Usage"


@dataclass(frozen=True, eq=False)
class Answers:
    """The table of `--truth-file`.

    Attributes:
        row: Its column of row ids, or None if it has none.
        y_true: Its column of true classes, or one column for each label.
        keys: By purpose, its columns of groups and of folds.
    """

    table: RawTable
    row: str | None
    y_true: tuple[str, ...]
    keys: dict[str, str]

    @classmethod
    def find(
        cls,
        table: RawTable,
        submission: RawTable,
        given: PredictionColumns,
        options: DatasetOptions,
    ) -> Self:
        """Find the columns of ids and of truth, preferring those that `submission` has too."""
        named = PredictionColumns(truth=given.truth, row=given.row, reserved=given.reserved)
        finder = ColumnFinder(table, named, options)
        shared = finder.named({plain_name(name) for name in submission.names})
        row = next(iter(finder.given["row"]), None) or _find_id(finder, shared)
        keys = {
            purpose: found[0]
            for purpose, name in (("group", given.group or "group"), ("fold", given.fold))
            if name and (found := finder.named([plain_name(name)]))
        }
        finder.taken.update([*filter(None, [row]), *keys.values()])
        if row is not None and (twice := table.columns[row].duplicated()).any():
            raise HarnessError(
                f"{table.origin} has row {table.columns[row][twice].iloc[0]} twice.",
                "Give each row one answer, or name another column of ids with --row.",
            )
        if given.truth is None and len(labels := finder.prefixed("truth_")) > 1:
            y_true = tuple(labels.values())
        else:
            y_true = (_find_truth(finder, shared, submission),)
        return cls(_empty_ignored_answers(table, y_true), row, y_true, keys)

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of a multi-label problem."""
        return tuple(name[len("truth_") :] for name in self.y_true) if self.y_true[1:] else ()

    def as_predictions(self) -> PredictionTable:
        """Return the answers as a table without outputs, whose rows every classifier must have."""
        names = self.keys | ({"row": self.row} if self.row else {})
        return PredictionTable(
            raw=self.table,
            y_true=self.y_true,
            labels=self.labels,
            keys={
                purpose: self.table.columns[name].rename(name) for purpose, name in names.items()
            },
            outputs=(OutputColumns(),),
            notices=self.table.notices,
            cautions=self.table.cautions,
        )

    def join(
        self, table: RawTable, given: PredictionColumns, options: DatasetOptions
    ) -> PredictionTable:
        """Add the truth to a table of predictions, and find its other columns."""
        row = self._find_matching_id(table, given, options)
        positions = self._match_by_order(table) if row is None else self._match_by_id(table, row)
        truth = None if self.labels else f"{self.y_true[0]} of {self.table.origin}"
        names = {name: truth or name for name in self.y_true}
        names |= {name: name for name in self.keys.values() if name not in table.names}
        columns = dict(table.columns)
        for name, new_name in names.items():
            text = as_text(self.table.columns[name])
            columns[new_name] = to_series(text.take(positions.clip(0))).where(positions >= 0)
        for name in find_present(given.reserved, self.table):
            if name not in columns:
                cells = self.table.columns[name].iloc[positions.clip(0)].reset_index(drop=True)
                columns[name] = cells.where(positions >= 0)
        joined = replace(table, names=tuple(columns), columns=columns)
        found = find_schema(joined, replace(given, truth=truth, row=row), options, self.y_true[0])
        how = "their order" if row is None else quote(row)
        notice = RoutineNotice(
            f"The truth is {listing(map(quote, self.y_true), 3)} of {self.table.origin} (--truth), "
            f"matched by {how} (--row).",
            f"truth {listing(map(quote, self.y_true), 1)}, matched by {how}",
        )
        doubts = []
        if row is None or (given.row is None and is_index(row) and (np.diff(positions) < 0).any()):
            doubts.append(
                f"{table.origin} and {self.table.origin} share no ids, so their rows are matched "
                f"by {how}. If that may be wrong, add ids to both and name them with --row."
            )
        y_pred = found.outputs[0].y_pred
        if (
            truth
            and y_pred == self.y_true
            and as_text(columns[truth]).equals(as_text(table.columns[y_pred[0]]))
        ):
            doubts.append(
                f"Column {quote(y_pred[0])} of {table.origin} is right in every row. If it is a "
                "copy of the answers, name the predictions with --prediction or --score."
            )
        cautions = (*found.cautions, *(Caution("guessed_truth", doubt) for doubt in doubts))
        return replace(found, notices=(notice, *found.notices), cautions=cautions)

    def _find_matching_id(
        self, table: RawTable, given: PredictionColumns, options: DatasetOptions
    ) -> str | None:
        finder = ColumnFinder(table, PredictionColumns(row=given.row), options)
        if self.row is None:
            return None
        own = [name for name in list_id_columns(table.names) if not is_index(name)]
        found = [*finder.given["row"], *finder.named([plain_name(self.row)])]
        return next(iter(found or ([] if is_index(self.row) else own)), None)

    def _match_by_order(self, table: RawTable) -> Ints:
        if len(table) != len(self.table):
            raise HarnessError(
                f"{table.origin} has {len(table):,} rows and {self.table.origin} "
                f"{len(self.table):,}, and they share no ids.",
                "Give both a column of ids, and name it with --row.",
            )
        return np.arange(len(table))

    def _match_by_id(self, table: RawTable, row: str) -> Ints:
        """Return each row's position among the answers, or -1 where it has none."""
        assert self.row is not None
        ours = read_key_column(self.table.columns[self.row].rename(self.row), self.table.origin)
        theirs = read_key_column(table.columns[row].rename(row), table.origin)
        if ours.dtype != theirs.dtype:
            ours, theirs = ours.astype(str), theirs.astype(str)
        index = pd.Index(ours)
        if not index.is_unique or (positions := index.get_indexer(theirs)).max() < 0:
            raise HarnessError(
                f"the ids in {quote(row)} of {table.origin}, such as {quote(theirs[0])}, do not "
                f"match those of {self.table.origin}, such as {quote(ours[0])}.",
                f"Check the files, or name other ids than {format_setting('--row', row)}.",
            )
        return np.asarray(positions)


def _find_truth(finder: ColumnFinder, shared: list[str], submission: RawTable) -> str:
    """Find the truth by a name that leaves no doubt, or as the only column that can be it."""
    certain = [names for names in TRUTH_NAMES if names[0] not in DOUBTFUL_TRUTH_NAMES]
    if truth := finder.find("truth", certain):
        return truth
    free = [name for name in finder.free if not is_index(name) and name != _USAGE]
    n_rows = len(finder.sample(finder.table.names[0]))
    candidates = [
        name for name in shared if name in free and len(finder.labels(name)) <= n_rows / 2
    ]
    # Where a submission has a column of predictions, those that it shares may be features.
    if not candidates or any(plain_name(name) in PREDICTION_NAMES for name in submission.names):
        candidates += [
            name for name in finder.named(DOUBTFUL_TRUTH_NAMES) if name not in candidates
        ]
    if len(candidates := candidates or free) != 1:
        raise HarnessError(
            f"{finder.table.origin} does not say which column is the truth.",
            f"Name it with --truth. The columns are: {listing(finder.table.names)}",
        )
    return candidates[0]


def _empty_ignored_answers(table: RawTable, y_true: tuple[str, ...]) -> RawTable:
    if _USAGE not in table.names:
        return table
    is_scored = to_series(as_text(table.columns[_USAGE])) != "Ignored"
    emptied = {name: to_series(as_text(table.columns[name])).where(is_scored) for name in y_true}
    return replace(table, columns={**table.columns, **emptied})


def _find_id(finder: ColumnFinder, shared: list[str]) -> str | None:
    """Return the likeliest column of ids: one that is named as such, or whose values all differ."""
    columns, named = finder.table.columns, list_id_columns(finder.free)
    distinct = [name for name in shared if columns[name].is_unique]
    candidates = [
        *(name for name in named if name in shared and not is_index(name)),
        *(name for name in distinct if name not in named),
        *(name for name in named if columns[name].is_unique),
    ]
    return next((name for name in candidates if name in distinct), next(iter(candidates), None))
