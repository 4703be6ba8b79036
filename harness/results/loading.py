"""Results back from their folder."""

import json
import math
import os
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from harness.cautions import Caution
from harness.errors import HarnessError, one_line
from harness.inference.ranks import Friedman
from harness.inference.verdicts import Gate
from harness.options import Options, parse
from harness.predictions import Failure
from harness.results import parquet, restoring
from harness.results.panel import Entry, Panel, Source
from harness.results.results import Job, Ranking, Results
from harness.results.saving import INDEX, PANEL_FIELDS, RANKING_FIELDS
from harness.results.tables import ACROSS, PANEL_TABLES, read_csv, table


def load(folder: str | os.PathLike[str]) -> Results:
    """Read the folder of a finished run or sweep. It runs no code from the folder."""
    folder = Path(folder)
    if not (folder / INDEX).is_file():
        raise HarnessError(
            f"{folder} holds no finished run: it has no {INDEX}.",
            "Give the folder that a run printed, such as outputs/demo/2026-01-31_12-00-00_ab12.",
        )
    try:
        index = json.loads((folder / INDEX).read_text(encoding="utf-8"))
        check_format(index["format"], folder)
        return _results(index, folder)
    except HarnessError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise HarnessError(
            f"{folder} is damaged: {one_line(error)}",
            "Run the study again; stored fits are reused.",
        ) from error


def check_format(found: int, place: object) -> None:
    if found > parquet.FORMAT:
        raise HarnessError(f"{place} has format {found}, from a later harness.", "Upgrade harness.")


def _results(index: dict[str, Any], folder: Path) -> Results:
    required = ("estimates", "comparisons", "folds", "classes")
    tables = {
        name: read_csv(name, path) if path.exists() or name in required else table(name)
        for name in (*PANEL_TABLES, "ranks")
        for path in [folder / f"{name}.csv"]
    }
    fitted: dict[tuple[str, str], dict[str, Any]] = {}
    if any(panel["partition"] for panel in index["panels"]):
        frames = [
            pd.read_parquet(folder / f"{n}.parquet") for n in ("records", "splits", "predictions")
        ]
        stored = pq.read_schema(folder / "predictions.parquet").metadata[parquet.KEY.encode()]
        for about in json.loads(stored)["panels"]:
            records, splits, rows = (restoring.rows_of(frame, about) for frame in frames)
            partition = restoring.partition_of(about, records, splits)
            given = restoring.predictions_of(about, rows, partition)
            fitted[about["dataset"], about["protocol"]] = {
                "partition": partition,
                "predictions": given,
            }
    return Results(
        kind=index["kind"],
        options=options_of(index["config"]),
        config=index["config"],
        panels=tuple(_panel(panel, tables, fitted) for panel in index["panels"]),
        rankings=tuple(_ranking(ranking, tables) for ranking in index["rankings"]),
        jobs=tuple(Job(**job) for job in index["jobs"]),
        cautions=tuple(Caution(**caution) for caution in index["cautions"]),
        notices=tuple(index["notices"]),
        gate=index["gate"] and Gate(**index["gate"]),
        fit_counts=index["fits"],
        versions=index["versions"],
        seconds=index["seconds"],
        folder=folder,
    )


def options_of(config: dict[str, Any]) -> Options:
    return parse(
        Options,
        {key: value for key, value in config.items() if key not in ("classifiers", "sweep")},
    )


def _part(name: str, tables: dict[str, pd.DataFrame], **where: str) -> pd.DataFrame:
    """Select rows, without the added columns that only other parts fill."""
    frame = tables[name]
    return table(
        name,
        frame[(frame[list(where)] == list(where.values())).all(axis=1)].dropna(axis=1, how="all"),
    )


def _panel(
    index: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    fitted: dict[tuple[str, str], dict[str, Any]],
) -> Panel:
    source = dict(index["dataset"])
    dataset, protocol = source.pop("name"), index["protocol"]
    return Panel(
        dataset=dataset,
        source=Source(**source),
        entries={name: Entry(**entry) for name, entry in index["entries"].items()},
        ranked=tuple(index["ranked"]),
        tables={
            name: _part(name, tables, dataset=dataset, protocol=protocol) for name in PANEL_TABLES
        },
        failures=tuple(Failure(**failure) for failure in index["failures"]),
        **{key: index[key] for key in PANEL_FIELDS},
        **fitted.get((dataset, protocol), {}),
    )


def _ranking(index: dict[str, Any], tables: dict[str, pd.DataFrame]) -> Ranking:
    figures: dict[str, Any] = {
        k: math.nan if v is None else v for k, v in index["friedman"].items()
    }
    figures["mean_ranks"] = tuple(figures["mean_ranks"])
    return Ranking(
        scores=pd.DataFrame(**index["scores"]),
        friedman=Friedman(**figures),
        ranks=_part("ranks", tables, protocol=index["protocol"]),
        comparisons=_part("comparisons", tables, dataset=ACROSS, protocol=index["protocol"]),
        **{key: index[key] for key in RANKING_FIELDS},
    )
