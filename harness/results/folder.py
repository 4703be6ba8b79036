"""Results as a folder of files, and back. results.json is written last, and marks a whole run."""

import hashlib
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.benchmark import Benchmark
from harness.cautions import Caution
from harness.errors import HarnessError, one_line
from harness.inference.columns import Columns
from harness.inference.gate import Gate, GateCondition
from harness.inference.ranks import Friedman
from harness.inference.verdicts import Comparison, Tally
from harness.metrics.counts import count_confusions
from harness.options import Options, parse
from harness.results import benchmark_files, descriptions, migration, tables
from harness.results.benchmark_files import FORMAT, PARQUET_FILES, require_known_format
from harness.results.config import as_yaml
from harness.results.csv_files import read_csv, write_csv, write_large_csv
from harness.results.descriptions import Json
from harness.results.errors import describe_own_columns, read_own_columns
from harness.results.leaderboard import (
    Leaderboard,
    LearningPoint,
    SubgroupEstimate,
    locate_deciding,
)
from harness.results.ranking import Ranking
from harness.results.results import Job, Results
from harness.results.subgroup_files import SUBGROUPS, read_slicings, write_slicings
from harness.results.tables import ALL_DATASETS, COLUMNS, TableRow

INDEX = "results.json"
ERRORS = "errors.csv"
FINAL_TEST = "final_test"
"""The subfolder that holds a final test, as a run of its own."""

CSV_FILES = tuple(f"{name}.csv" for name in (*COLUMNS, FINAL_TEST))
RUN_FILES = (INDEX, "config.yaml", *CSV_FILES, *PARQUET_FILES)
"""The files that `write_results` may write, but for those in `ROW_VALUE_FILES`."""

ROW_VALUE_FILES = (ERRORS, SUBGROUPS)
"""The files that hold values of the user's columns by row."""

_WRITTEN_EVEN_IF_EMPTY = ("estimates", "comparisons", "folds", "classes")
_LEADERBOARD_FIELDS = ("rank_by", "greater_is_better", "baseline", "verdict")
_OUTLOOK_FIELDS = ("is_remote", "needs_seeds", "remedy")
_RANKING_FIELDS = ("protocol", "metric", "greater_is_better", "verdict")

_SavedRows = dict[str, dict[tuple[str, str], list[TableRow]]]
"""The rows of the CSV files, by table and then by data set and protocol."""


def write_results(results: Results, folder: Path) -> None:
    """Write the files that `load` reads."""
    for name in COLUMNS:
        if len(table := results.table(name)) or name in _WRITTEN_EVEN_IF_EMPTY:
            write_csv(table, folder / f"{name}.csv")
    described = []
    if any(benchmark.has_predictions for benchmark in results.benchmarks):
        described = benchmark_files.write_benchmarks(results.benchmarks, results.config, folder)
        write_large_csv(results.errors, folder / ERRORS)
        write_slicings(results.benchmarks, folder)
    if results.confirmation:
        write_csv(results.final_test, folder / f"{FINAL_TEST}.csv")
        (folder / FINAL_TEST).mkdir()
        write_results(results.confirmation, folder / FINAL_TEST)
    (folder / "config.yaml").write_text(as_yaml(results.config), encoding="utf-8")
    index = _index(results) | {"digest": _digest(results, described)}
    text = json.dumps(_nan_as_null(index), indent=1, allow_nan=False)
    (folder / INDEX).write_text(text, encoding="utf-8")


def _digest(results: Results, benchmarks: list[Json]) -> str:
    """Identify what was found. A rerun that differs only in how it ran has the same digest."""
    config = {k: v for k, v in results.config.items() if k not in ("executor", "cache", "tracking")}
    versions = {name: v for name, v in results.versions.items() if name != "git_commit"}
    run = (results.kind, config, versions, results.jobs, results.cautions, results.notices)
    digest = hashlib.sha256(json.dumps([run, benchmarks], default=vars).encode())
    asked_for = (results.slices, results.learning_curve, results.final_test)
    for table in (results.estimates, results.comparisons, results.folds, *asked_for):
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()[:32]


def _index(results: Results) -> Json:
    """Return the content of results.json.

    If there is only one leaderboard, its data set, partition and confusion matrices are repeated
    at the top level.
    """
    leaderboards = [_leaderboard_index(leaderboard) for leaderboard in results.leaderboards]
    only = leaderboards[0] if len(leaderboards) == 1 else {}
    return {
        "format": FORMAT,
        "kind": results.kind,
        "name": results.options.name,
        "verdict": results.verdict,
        **{key: only.get(key) for key in ("dataset", "partition", "confusion")},
        "fits": results.fit_counts,
        "cautions": [asdict(caution) for caution in results.cautions],
        "notices": results.notices,
        "failures": [asdict(failure) for failure in results.failures],
        "gate": results.gate and asdict(results.gate),
        "models": {name: {"fitted_on": rows} for name, rows in results.fitted_on.items()},
        "jobs": [asdict(job) for job in results.jobs],
        "versions": results.versions,
        "seconds": results.seconds,
        "config": results.config,
        "panels": leaderboards,
        "rankings": [_ranking_index(ranking) for ranking in results.rankings],
    }


def _leaderboard_index(leaderboard: Leaderboard) -> Json:
    benchmark = leaderboard.benchmark
    partition, results = benchmark.partition, benchmark.classifiers
    index = {
        "dataset": descriptions.describe_dataset(benchmark.dataset),
        **{key: getattr(leaderboard, key) for key in ("protocol", *_LEADERBOARD_FIELDS, "ranked")},
        "ideals": leaderboard.ideals,
        "gated": leaderboard.gated,
        "outlooks": {
            key: getattr(leaderboard.deciding.outlook, key).tolist() for key in _OUTLOOK_FIELDS
        },
        "slices": tables.list_further_fields("slices", leaderboard.subgroups),
        "learning_curve": tables.list_further_fields("learning_curve", leaderboard.learning_curve),
        "partition": None,
        "entries": {n: descriptions.describe_classifier(one.info) for n, one in results.items()},
        "failures": [asdict(failure) for failure in benchmark.failures],
        "confusion": {},
    }
    if not benchmark.has_predictions:
        return index | {"test_to_train": partition.test_to_train}
    return index | {
        "partition": {
            "fingerprint": partition.fingerprint,
            "protocol": partition.protocol,
            "description": partition.description,
            "splits": len(partition.splits),
        },
        "confusion": {name: count_confusions(one.predictions) for name, one in results.items()},
        "own_columns": describe_own_columns(benchmark),
        "valid_shares": {
            name: one.valid_share for name, one in results.items() if one.valid_share is not None
        },
    }


def _ranking_index(ranking: Ranking) -> Json:
    by_dataset = list(zip(*ranking.scores.values(), strict=True))
    return {
        **{key: getattr(ranking, key) for key in _RANKING_FIELDS},
        "friedman": asdict(ranking.friedman),
        "scores": {"index": ranking.datasets, "columns": list(ranking.scores), "data": by_dataset},
    }


def _nan_as_null(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _nan_as_null(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_nan_as_null(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def load(folder: str | os.PathLike[str]) -> Results:
    """Read the folder of a finished run or sweep. It runs no code from the folder."""
    folder = Path(folder)
    if not (folder / INDEX).is_file():
        raise HarnessError(
            f"{folder} holds no finished run: it has no {INDEX}.",
            "Give the folder that a run printed, such as outputs/demo/2026-01-31_12-00-00_ab12.",
        )
    with reading_index(folder) as index:
        return _read_results(index, folder)


@contextmanager
def reading_index(folder: Path) -> Iterator[Json]:
    """Yield the content of a run's results.json. If the block fails on it, the run is damaged."""
    try:
        index = json.loads((folder / INDEX).read_text(encoding="utf-8"))
        require_known_format(index["format"], folder)
        yield index
    except HarnessError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise HarnessError(
            f"{folder} is damaged: {one_line(error)}",
            "Run the study again; stored fits are reused.",
        ) from error


def read_options(config: Json) -> Options:
    """Return the options of a saved config."""
    return parse(Options, {k: v for k, v in config.items() if k not in ("classifiers", "sweep")})


def _read_results(index: Json, folder: Path) -> Results:
    rows: _SavedRows = {name: _read_rows(name, folder, index) for name in COLUMNS}
    options = read_options(index["config"])
    has_final_test = options.final_test.is_set and (folder / f"{FINAL_TEST}.csv").exists()
    return Results(
        kind=index["kind"],
        options=options,
        config=index["config"],
        leaderboards=_read_leaderboards(index, rows, folder, options),
        rankings=tuple(_read_ranking(one, index, rows, options) for one in index["rankings"]),
        jobs=tuple(Job(**job) for job in index["jobs"]),
        cautions=tuple(Caution(**caution) for caution in index["cautions"]),
        notices=tuple(index["notices"]),
        gate=index["gate"] and read_gate(index["gate"]),
        fit_counts=index["fits"],
        versions=index["versions"],
        seconds=index["seconds"],
        fitted_on={name: one["fitted_on"] for name, one in index.get("models", {}).items()},
        confirmation=load(folder / FINAL_TEST) if has_final_test else None,
        folder=folder,
    )


def read_gate(stored: Json) -> Gate:
    """Rebuild a gate from its entry in results.json."""
    conditions = tuple(GateCondition(**one) for one in stored.get("conditions", ()))
    return replace(Gate(**stored), conditions=conditions)


def _read_rows(name: str, folder: Path, index: Json) -> dict[tuple[str, str], list[TableRow]]:
    path = folder / f"{name}.csv"
    if not path.exists() and name not in _WRITTEN_EVEN_IF_EMPTY:
        return tables.rows_by_place(name, pd.DataFrame())
    text_columns = [column for column, kind in COLUMNS[name].items() if kind is str]
    frame = read_csv(path, [*text_columns, "dataset", "protocol"])
    if "protocol" not in frame:
        (only,) = index["panels"]
        frame = frame.assign(dataset=only["dataset"]["name"], protocol=only["protocol"])
    return tables.rows_by_place(name, frame)


def _read_leaderboards(
    index: Json, rows: _SavedRows, folder: Path, options: Options
) -> tuple[Leaderboard, ...]:
    """Rebuild the leaderboards from the saved figures, without computing any of them again."""
    stored = {(one["dataset"]["name"], one["protocol"]): one for one in index["panels"]}
    estimates = {
        place: tables.read_estimates(rows["estimates"][place], rows["classes"][place])
        for place in stored
    }

    split_scores = {place: tables.read_split_scores(rows["folds"][place]) for place in stored}

    def complete(about: Json) -> Json:
        place = about["dataset"], about["protocol"]
        return migration.upgrade_from_folder(
            about, index, stored[place], estimates[place], split_scores[place]
        )

    if any(one["partition"] for one in stored.values()):
        benchmarks = benchmark_files.read_benchmarks(folder, complete)
        benchmarks = _add_row_details(benchmarks, list(stored.values()), folder)
    else:
        benchmarks = [
            _read_fold_table(stored[place], index, rows["folds"][place]) for place in stored
        ]
    leaderboards = []
    for (place, about), benchmark in zip(stored.items(), benchmarks, strict=True):
        fits = tables.read_fit_records(rows["fits"][place])
        results = {
            n: replace(one, fits=fits.get(n, ())) for n, one in benchmark.classifiers.items()
        }
        leaderboard = Leaderboard(
            benchmark=replace(benchmark, classifiers=results),
            ranked=tuple(about["ranked"]),
            estimates=estimates[place],
            comparisons={None: _read_comparisons(rows["comparisons"][place], about)},
            split_scores=split_scores[place],
            threshold_tables=tables.read_threshold_tables(rows["thresholds"][place]),
            ideals=about.get("ideals", {}),
            subgroups=tables.read_records(
                SubgroupEstimate, rows["slices"][place], about.get("slices", {})
            ),
            learning_curve=tables.read_records(
                LearningPoint, rows["learning_curve"][place], about.get("learning_curve", {})
            ),
            gated=about.get("gated", options.compare.gate),
            alpha=options.alpha,
            **{key: about[key] for key in _LEADERBOARD_FIELDS},
        )
        leaderboards.append(leaderboard)
    return tuple(leaderboards)


def _read_comparisons(rows: list[TableRow], about: Json) -> Columns[Comparison]:
    """Read comparisons.csv, and add from results.json what would settle each deciding test."""
    found = Columns.of(Comparison, map(tables.read_comparison, rows))
    for key, values in about.get("outlooks", {}).items():
        getattr(found.outlook, key)[locate_deciding(found, about["rank_by"])] = values
    return found


def _add_row_details(
    benchmarks: list[Benchmark], about: list[Json], folder: Path
) -> list[Benchmark]:
    """Add what `ROW_VALUE_FILES` hold. A folder that MLflow kept may lack them."""
    values = read_own_columns(
        folder / ERRORS, benchmarks, [one.get("own_columns") for one in about]
    )
    found = zip(benchmarks, values, read_slicings(benchmarks, folder), strict=True)
    return [
        replace(benchmark, details=replace(benchmark.details, values=own, slicings=slicings))
        for benchmark, own, slicings in found
    ]


def _read_fold_table(about: Json, index: Json, folds: list[TableRow]) -> Benchmark:
    splits = list(dict.fromkeys((row["repeat"], row["fold"]) for row in folds))
    n_folds = len({fold for _, fold in splits})
    return Benchmark.from_fold_scores(
        {name: scores for (name, _), scores in tables.read_split_scores(folds).items()},
        splits,
        metric=about["rank_by"],
        dataset=about["dataset"]["name"],
        protocol=about["protocol"],
        test_to_train=migration.fold_table_ratio(about, index["config"], n_folds),
    )


def _read_ranking(about: Json, index: Json, rows: _SavedRows, options: Options) -> Ranking:
    place, table = (ALL_DATASETS, about["protocol"]), about["scores"]
    figures: Json = {key: math.nan if x is None else x for key, x in about["friedman"].items()}
    figures["mean_ranks"] = tuple(figures["mean_ranks"])
    comparisons = map(tables.read_comparison, rows["comparisons"][place])
    ranks = {row["classifier"]: row for row in rows["ranks"][place]}
    return Ranking(
        datasets=tuple(table["index"]),
        scores=dict(zip(table["columns"], zip(*table["data"], strict=True), strict=True)),
        mean_ranks={name: row["mean_rank"] for name, row in ranks.items()},
        tallies={name: Tally(*map(row.__getitem__, Tally._fields)) for name, row in ranks.items()},
        friedman=Friedman(**figures),
        comparisons={(comparison.a, comparison.b): comparison for comparison in comparisons},
        baseline=options.compare.baseline if options.compare.baseline in ranks else None,
        from_table=not index["panels"],
        **{key: about[key] for key in _RANKING_FIELDS},
    )
