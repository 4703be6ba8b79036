"""The tables of a run: typed values as rows, and the same values back from saved rows.

DataFrames exist only here, at the edge. Nothing else in harness reads a figure from one.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from harness.arrays import Floats
from harness.benchmark import FitRecord
from harness.inference.columns import Columns
from harness.inference.estimates import Estimate
from harness.inference.paired_formulas import PairedTest, Posterior
from harness.inference.rows_needed import Outlook
from harness.inference.verdicts import Comparison, Tally
from harness.results.leaderboard import (
    EstimateKey,
    Leaderboard,
    LearningPoint,
    SubgroupEstimate,
    Subset,
    ThresholdTable,
)
from harness.results.ranking import Ranking

TableRow = dict[str, Any]
Record = TypeVar("Record", SubgroupEstimate, LearningPoint)

_PLACE = {"dataset": str, "protocol": str}
COLUMNS: dict[str, dict[str, type]] = {
    "estimates": _PLACE
    | {"classifier": str, "metric": str, "value": float, "low": float, "high": float}
    | {"method": str, "note": str, "status": str, "splits": int},
    "comparisons": _PLACE
    | {"metric": str, "a": str, "b": str, "difference": float, "low": float, "high": float}
    | {"test": str, "statistic": float, "df": float, "p": float, "p_adjusted": float}
    | {"deciding": bool, "verdict": str, "fragile": bool, "note": str, "detectable": float}
    | {"rows_needed": float},
    "folds": {"classifier": str, "repeat": int, "fold": int, "metric": str, "value": float}
    | _PLACE,
    "classes": {"classifier": str, "class": str, "metric": str}
    | {"value": float, "low": float, "high": float, "rows": int, "note": str}
    | _PLACE,
    "thresholds": {"classifier": str, "threshold": float, "tpr": float, "fpr": float}
    | {"precision": float, "f1": float, "error_rate": float, "cost": float}
    | _PLACE
    | {f"{cell}_per_1000": float for cell in ("tp", "fp", "fn", "tn")},
    "slices": {"classifier": str, "column": str, "subgroup": str, "rows": int, "metric": str}
    | dict.fromkeys(("value", "low", "high", "gap", "gap_low", "gap_high", "p_adjusted"), float),
    "learning_curve": {"classifier": str, "train_rows": int, "metric": str}
    | {"value": float, "low": float, "high": float},
    "fits": {"classifier": str, "repeat": int, "fold": int, "seconds": float}
    | {"train_accuracy": float, "threshold": float, "chosen": str}
    | _PLACE,
    "ranks": {"protocol": str, "metric": str, "classifier": str, "mean_rank": float}
    | {"wins": int, "ties": int, "losses": int, "datasets": int},
}
"""The columns that every table has. Further columns of numbers follow where they apply."""

RECORD_TABLES = ("slices", "learning_curve")
"""The tables that have `dataset` and `protocol` only if there are several leaderboards."""

ALL_DATASETS = "(all)"
"""The `dataset` of comparisons that run over several data sets."""

_EXTRA_ESTIMATES = (
    "train",
    "b632",
    "b632_efron",
    "b632plus",
    "optimism_corrected",
    "conservative_z",
    "nested_cv",
    "bbc_cv",
)
_TEST_COLUMNS = ("difference", "low", "high", "statistic", "p", "note")
_POSTERIOR_COLUMNS = ("p_a_better", "p_within_margin", "p_b_better")
_THRESHOLD_COLUMNS = tuple(field.name for field in fields(ThresholdTable))


def build_table(
    name: str, leaderboards: Sequence[Leaderboard], rankings: Sequence[Ranking]
) -> pd.DataFrame:
    """Build the named table. An undefined number is NaN, and absent text is empty."""
    if name == "comparisons":
        return _tabulate_comparisons(leaderboards, rankings)
    rows = [
        {"dataset": leaderboard.dataset, "protocol": leaderboard.protocol, **row}
        for leaderboard in leaderboards
        for row in _LEADERBOARD_ROWS.get(name, lambda leaderboard: ())(leaderboard)
    ]
    for ranking in rankings:
        rows += [{"protocol": ranking.protocol, **row} for row in _ranking_rows(name, ranking)]
    if name in RECORD_TABLES:
        types = COLUMNS[name] | (_PLACE if len(leaderboards) > 1 else {})
    else:
        present = dict.fromkeys(chain.from_iterable(rows))
        further = [*(key for key in _EXTRA_ESTIMATES if key in present), *present]
        types = COLUMNS[name] | {key: float for key in further if key not in COLUMNS[name]}
    columns = {key: _column([row.get(key) for row in rows], kind) for key, kind in types.items()}
    return pd.DataFrame(columns, copy=False)


def _column(values: Any, kind: type) -> Any:
    if kind is str:
        return pd.array([value or "" for value in values], dtype="str")
    return np.array(values, dtype=float if kind is int and None in values else kind)


def _ranking_rows(name: str, ranking: Ranking) -> Iterator[TableRow]:
    if name == "ranks":
        test = ranking.friedman
        for classifier, mean_rank in ranking.mean_ranks.items():
            yield (
                {"metric": ranking.metric, "classifier": classifier, "mean_rank": mean_rank}
                | ranking.tallies[classifier]._asdict()
                | {"datasets": len(ranking.datasets), "friedman_chi2": test.chi2}
                | {"friedman_p": test.p, "iman_davenport_f": test.f, "iman_davenport_p": test.f_p}
            )
    elif name == "estimates" and ranking.from_table:
        note = "no interval: only the score was given"
        common = {"metric": ranking.metric, "note": note, "status": "complete"}
        for index, dataset in enumerate(ranking.datasets):
            for classifier, scores in ranking.scores.items():
                yield {
                    "dataset": dataset,
                    "classifier": classifier,
                    "value": scores[index],
                } | common


def _estimate_rows(leaderboard: Leaderboard) -> Iterator[TableRow]:
    benchmark = leaderboard.benchmark
    for classifier, result in benchmark.classifiers.items():
        n_splits = len(result.predictions.partition.splits)
        if not benchmark.has_predictions:  # A table of fold scores may have empty cells.
            n_splits -= np.isnan(leaderboard.split_scores[classifier, leaderboard.rank_by]).sum()
        progress = {"status": benchmark.status(classifier), "splits": n_splits}
        for metric in leaderboard.greater_is_better:
            estimate = leaderboard.estimate(classifier, metric)
            row = {"classifier": classifier, "metric": metric, "method": estimate.method}
            yield {**row, **_bounds_row(estimate), **progress, **estimate.extras}


def _class_rows(leaderboard: Leaderboard) -> Iterator[TableRow]:
    for (classifier, metric, subset), estimate in leaderboard.estimates.items():
        if subset is not None and subset.kind == "class":
            row = {"classifier": classifier, "class": subset.value, "metric": metric}
            yield {**row, "rows": estimate.n_rows, **_bounds_row(estimate)}


def _bounds_row(estimate: Estimate) -> TableRow:
    return {key: getattr(estimate, key) for key in ("value", "low", "high", "note")}


def read_estimates(
    estimates: Iterable[TableRow], classes: Iterable[TableRow]
) -> dict[EstimateKey, Estimate]:
    """Rebuild a leaderboard's estimates from its rows of estimates.csv and classes.csv."""
    found = {}
    for row in estimates:
        further = (key for key in row if key not in COLUMNS["estimates"])
        extras = {key: row[key] for key in further if not pd.isna(row[key])}
        found[EstimateKey(row["classifier"], row["metric"])] = Estimate(
            row["value"], row["low"], row["high"], row["method"], row["note"], extras
        )
    for row in classes:
        found[EstimateKey(row["classifier"], row["metric"], Subset("class", row["class"]))] = (
            Estimate(row["value"], row["low"], row["high"], note=row["note"], n_rows=row["rows"])
        )
    return found


def _tabulate_comparisons(
    leaderboards: Sequence[Leaderboard], rankings: Sequence[Ranking]
) -> pd.DataFrame:
    """Build comparisons.csv column by column, since it can have a million rows."""
    places = [(one.dataset, one.protocol) for one in leaderboards]
    places += [(ALL_DATASETS, one.protocol) for one in rankings]
    parts = [one.comparisons[None] for one in leaderboards]
    parts += [Columns.of(Comparison, one.comparisons.values()) for one in rankings]
    found = Columns.join([Columns.of(Comparison, []), *parts])
    by_row = np.array(places, object).reshape(-1, 2).repeat(list(map(len, parts)), axis=0)
    values = dict(zip(_PLACE, by_row.T, strict=True))
    values |= {key: getattr(found.test, key) for key in _TEST_COLUMNS}
    values |= {
        "test": found.test.name,
        "df": np.where(np.isfinite(found.test.df), found.test.df, np.nan),
        "deciding": found.verdict.astype(bool),
        "rows_needed": found.outlook.rows,
    }
    columns = {
        key: _column(values[key] if key in values else getattr(found, key), kind)
        for key, kind in COLUMNS["comparisons"].items()
    }
    for keys, triples in ((_POSTERIOR_COLUMNS, found.posterior), (Tally._fields, found.tally)):
        if triples.astype(bool).any():
            figures = np.array([triple or [math.nan] * 3 for triple in triples], float)
            columns |= zip(keys, figures.T, strict=True)
    return pd.DataFrame(columns, copy=False)


def read_comparison(row: TableRow) -> Comparison:
    """Rebuild a comparison from its row of comparisons.csv, which lacks the standard error."""
    df = math.inf if math.isnan(row["df"]) else row["df"]
    posterior = [row.get(key, math.nan) for key in _POSTERIOR_COLUMNS]
    tally = [row.get(key, math.nan) for key in Tally._fields]
    return Comparison(
        test=PairedTest(name=row["test"], df=df, **{key: row[key] for key in _TEST_COLUMNS}),
        verdict=row["verdict"] or None,
        outlook=Outlook(rows=row.get("rows_needed", math.nan)),  # Older folders lack the column.
        posterior=None if math.isnan(posterior[0]) else Posterior(*posterior),
        tally=None if math.isnan(tally[0]) else Tally(*map(int, tally)),
        **{key: row[key] for key in ("metric", "a", "b", "p_adjusted", "fragile", "detectable")},
    )


def _fold_rows(leaderboard: Leaderboard) -> Iterator[TableRow]:
    for (classifier, metric), scores in leaderboard.split_scores.items():
        splits = leaderboard.benchmark.classifiers[classifier].predictions.partition.splits
        for split, value in zip(splits, scores.tolist(), strict=True):
            place = {"repeat": split.repeat, "fold": split.fold}
            yield {"classifier": classifier, "metric": metric, "value": value, **place}


def read_split_scores(rows: Iterable[TableRow]) -> dict[tuple[str, str], Floats]:
    """Rebuild a leaderboard's scores by split from its rows of folds.csv."""
    scores = defaultdict(list)
    for row in rows:
        scores[row["classifier"], row["metric"]].append(row["value"])
    return {key: np.array(values, float) for key, values in scores.items()}


def _threshold_rows(leaderboard: Leaderboard) -> Iterator[TableRow]:
    for classifier, table in leaderboard.threshold_tables.items():
        for values in zip(*(getattr(table, key) for key in _THRESHOLD_COLUMNS), strict=True):
            yield {"classifier": classifier, **dict(zip(_THRESHOLD_COLUMNS, values, strict=True))}


def read_threshold_tables(rows: Iterable[TableRow]) -> dict[str, ThresholdTable]:
    """Rebuild a leaderboard's tables by threshold from its rows of thresholds.csv.

    The counts are NaN for an older folder, which lacks them.
    """
    return {
        classifier: ThresholdTable(
            **{key: np.array([row.get(key) for row in own], float) for key in _THRESHOLD_COLUMNS}
        )
        for classifier, own in _by_classifier(rows).items()
    }


def _fit_rows(leaderboard: Leaderboard) -> Iterator[TableRow]:
    for classifier, result in leaderboard.benchmark.classifiers.items():
        for fit in result.fits:
            row = {"classifier": classifier, **vars(fit)}
            row["chosen"] = (
                json.dumps(best_params) if (best_params := row.pop("best_params")) else ""
            )
            yield row


def read_fit_records(rows: Iterable[TableRow]) -> dict[str, tuple[FitRecord, ...]]:
    """Rebuild each classifier's fit records from a leaderboard's rows of fits.csv."""

    def record(row: TableRow) -> FitRecord:
        optional = {k: row[k] for k in ("train_accuracy", "threshold") if not math.isnan(row[k])}
        return FitRecord(
            repeat=row["repeat"],
            fold=row["fold"],
            seconds=row["seconds"],
            best_params=json.loads(row["chosen"] or "{}"),
            **optional,
        )

    return {name: tuple(map(record, own)) for name, own in _by_classifier(rows).items()}


def list_further_fields(name: str, records: Sequence[Record]) -> dict[str, list[Any]]:
    """Return the fields of subgroups or learning points that the named table has no column for."""
    further = (key for record in records[:1] for key in vars(record) if key not in COLUMNS[name])
    return {key: [getattr(record, key) for record in records] for key in further}


def read_records(
    kind: type[Record], rows: Sequence[TableRow], further: Mapping[str, list[Any]]
) -> tuple[Record, ...]:
    """Rebuild subgroups or learning points from their table and from `list_further_fields`."""
    whole = [{key: x for key, x in row.items() if key not in _PLACE} for row in rows]
    for key, values in further.items():
        for row, value in zip(whole, values, strict=True):
            row[key] = math.nan if value is None else value
    return tuple(kind(**row) for row in whole)


def _by_classifier(rows: Iterable[TableRow]) -> dict[str, list[TableRow]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["classifier"]].append(row)
    return grouped


def rows_by_place(name: str, frame: pd.DataFrame) -> dict[tuple[str, str], list[TableRow]]:
    """Return a saved table's rows by their data set and protocol. The ranks have no data set."""
    numbers = [key for key in frame if (COLUMNS[name] | _PLACE).get(key, float) is float]
    rows = defaultdict(list)
    for row in frame.astype(dict.fromkeys(numbers, float)).to_dict("records"):
        rows[row.get("dataset", ALL_DATASETS), row["protocol"]].append(row)
    return rows


_LEADERBOARD_ROWS: Mapping[str, Callable[[Leaderboard], Iterable[TableRow]]] = {
    "estimates": _estimate_rows,
    "folds": _fold_rows,
    "classes": _class_rows,
    "thresholds": _threshold_rows,
    "fits": _fit_rows,
    "slices": lambda leaderboard: map(vars, leaderboard.subgroups),
    "learning_curve": lambda leaderboard: map(vars, leaderboard.learning_curve),
}
