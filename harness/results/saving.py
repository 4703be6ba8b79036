"""The saved form of Results: a folder of tables, with results.json written last."""

import hashlib
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.metrics.counts import confusion_matrix
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions
from harness.results import parquet
from harness.results.config import as_yaml
from harness.results.panel import Panel
from harness.results.results import Ranking, Results
from harness.results.tables import PANEL_TABLES, write_csv

INDEX = "results.json"


def write(results: Results, folder: Path) -> None:
    """Write the files that `load` reads."""
    for name in (*PANEL_TABLES, "ranks"):
        frame = getattr(results, name)
        if len(frame) or name not in ("thresholds", "fits", "ranks"):
            write_csv(frame, folder / f"{name}.csv")
    if any(panel.partition for panel in results.panels):
        panels = results.panels
        _write_parquet(
            parquet.predictions_table(panels, results.config), folder / "predictions.parquet"
        )
        _write_parquet(parquet.splits_table(panels), folder / "splits.parquet")
        _write_parquet(parquet.records_table(panels), folder / "records.parquet")
    (folder / "config.yaml").write_text(as_yaml(results.config), encoding="utf-8")
    index = _index(results) | {"digest": digest(results)}
    (folder / INDEX).write_text(
        json.dumps(_plain(index), indent=1, allow_nan=False), encoding="utf-8"
    )


def digest(results: Results) -> str:
    """Identify what was found. A rerun that differs only in how it ran has the same digest."""
    config = {k: v for k, v in results.config.items() if k not in ("executor", "cache", "tracking")}
    versions = {name: v for name, v in results.versions.items() if name != "git_commit"}
    hashed = hashlib.sha256(
        repr(
            (results.kind, config, versions, results.jobs, results.cautions, results.notices)
        ).encode()
    )
    for panel in results.panels:
        hashed.update(repr((panel.source, panel.entries, panel.failures)).encode())
        for given in panel.predictions.values():
            hashed.update(given.partition.fingerprint.encode())
            for array in (given.y_pred, given.y_score):
                hashed.update(b"" if array is None else np.ascontiguousarray(array, "<f8").data)
    for frame in (results.estimates, results.comparisons, results.folds):
        hashed.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    return hashed.hexdigest()[:32]


def _write_parquet(content: pa.Table, path: Path) -> None:
    # Dictionaries shrink repeated values, and only slow down columns of distinct ones.
    repeating = [name for name in content.column_names if not name.startswith(("score_", "row"))]
    pq.write_table(content, path, use_dictionary=repeating, write_statistics=False)


def _index(results: Results) -> dict[str, Any]:
    """With one panel, its data set, partition and confusion matrices also stand at the top."""
    panels = [_panel_index(panel) for panel in results.panels]
    sole = panels[0] if len(panels) == 1 else {}
    return {
        "format": parquet.FORMAT,
        "kind": results.kind,
        "name": results.options.name,
        "verdict": results.verdict,
        **{key: sole.get(key) for key in ("dataset", "partition", "confusion")},
        "fits": results.fit_counts,
        "cautions": [asdict(caution) for caution in results.cautions],
        "notices": results.notices,
        "failures": [asdict(failure) for failure in results.failures],
        "gate": results.gate and asdict(results.gate),
        "jobs": [asdict(job) for job in results.jobs],
        "versions": results.versions,
        "seconds": results.seconds,
        "config": results.config,
        "panels": panels,
        "rankings": [_ranking_index(ranking) for ranking in results.rankings],
    }


PANEL_FIELDS = ("protocol", "rank_by", "greater_is_better", "baseline", "verdict")
RANKING_FIELDS = ("protocol", "metric", "greater_is_better", "verdict")


def _panel_index(panel: Panel) -> dict[str, Any]:
    partition = panel.partition
    return {
        "dataset": {"name": panel.dataset, **asdict(panel.source)},
        **{key: getattr(panel, key) for key in (*PANEL_FIELDS, "ranked")},
        "partition": partition
        and {
            "fingerprint": partition.fingerprint,
            "protocol": partition.protocol,
            "description": partition.description,
            "splits": len(partition.splits),
        },
        "entries": {name: asdict(entry) for name, entry in panel.entries.items()},
        "failures": [asdict(failure) for failure in panel.failures],
        "confusion": {name: confusion(given) for name, given in panel.predictions.items()},
    }


def confusion(predictions: Predictions) -> Any:
    """Count over all splits, actual classes down. Multi-label: [[tn, fp], [fn, tp]] per label."""
    if predictions.y_pred is None:
        return None
    outcome = MetricInput.of(predictions)
    if outcome.y_true.ndim == 1:
        return confusion_matrix(
            outcome.y_true, outcome.require_y_pred(), outcome.n_classes
        ).tolist()
    pairs = zip(outcome.y_true.T, outcome.require_y_pred().T, strict=True)
    return [confusion_matrix(truth, said, 2).tolist() for truth, said in pairs]


def _ranking_index(ranking: Ranking) -> dict[str, Any]:
    return {
        **{key: getattr(ranking, key) for key in RANKING_FIELDS},
        "friedman": asdict(ranking.friedman),
        "scores": ranking.scores.to_dict("split"),
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN: what is undefined is null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
