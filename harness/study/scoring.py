"""Predictions made elsewhere, or a run's own, scored like a study."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.data import PredictionColumns, read_predictions
from harness.errors import HarnessError, one_line
from harness.options import Options, parse
from harness.partition import Partition
from harness.predictions import Failure, Predictions
from harness.results import Entry, Results, parquet, restoring
from harness.results.loading import check_format, options_of
from harness.study import provenance
from harness.study.analysis import Contender, Contest
from harness.study.combining import combine
from harness.study.comparing import inherited, with_idle_keys
from harness.study.merging import Part, merged
from harness.study.reframing import reframed

Sources = Mapping[str, Path | pd.DataFrame]


def score_sources(
    sources: Sources, columns: PredictionColumns, given: Mapping[str, Any]
) -> Results:
    """Score named files or frames. A run's own predictions need no columns to be named."""
    unnamed = columns == PredictionColumns()
    own = {name: about for name, one in sources.items() if unnamed and (about := _metadata(one))}
    earlier = [options_of(about["config"]) for about in own.values()]
    options = inherited(earlier[0], given) if earlier else parse(Options, given)
    parts = [
        Part(reframed(contest, options), {}, name, distinct=len(about["panels"]) > 1)
        for name, about in own.items()
        for contest in _own_contests(name, sources[name], about)
    ]
    if len(own) == len(sources):
        return with_idle_keys(combine("score", _paired(parts, len(sources)), options), given)

    others = {name: source for name, source in sources.items() if name not in own}
    imported = read_predictions(others, columns, options.dataset, options.limits)
    name = options.dataset.name or (next(iter(others)) if len(others) == 1 else "predictions")
    contest = _contest(name, imported.partition.protocol, imported.partition, imported.predictions)
    results = combine(
        "score",
        _paired([*parts, Part(reframed(contest, options), {}, name)], len(sources)),
        options,
    )
    return replace(
        results,
        notices=(*imported.notices, *with_idle_keys(results, given).notices),
        cautions=(*imported.cautions, *results.cautions),
    )


def _paired(parts: list[Part], sources: int) -> list[Contest]:
    contests = merged(parts)
    if sources > 1 and len(contests) > 1:
        raise HarnessError(
            "these predictions differ in rows, folds, truth, positive class or costs.",
            "Add --truth truth to find the first row that differs, or use harness compare.",
        )
    return contests


def _metadata(source: Path | pd.DataFrame) -> dict[str, Any] | None:
    if isinstance(source, pd.DataFrame):
        text = source.attrs.get(parquet.KEY)
    else:
        try:
            text = (pq.read_schema(source).metadata or {}).get(parquet.KEY.encode())
        except (OSError, pa.ArrowException):
            return None  # It is no Parquet file; the readers will say what it is.
    return json.loads(text) if text else None


def _own_contests(name: str, source: Path | pd.DataFrame, stored: dict[str, Any]) -> list[Contest]:
    check_format(stored["format"], name)
    contests = []
    try:
        frame = source if isinstance(source, pd.DataFrame) else pd.read_parquet(source)
        for about in stored["panels"]:
            rows = restoring.rows_of(frame, about)
            partition = restoring.partition_of(about, rows, rows)
            given = restoring.predictions_of(about, rows, partition)
            failures = [Failure(**failure) for failure in about["failures"]]
            failed = {failure.classifier for failure in failures}
            kept = {key: one for key, one in given.items() if one.partition.splits or key in failed}
            contests.append(
                _contest(about["dataset"], about["protocol"], partition, kept, failures)
            )
    except (OSError, ValueError, LookupError, AttributeError) as error:
        raise HarnessError(
            f"{name} no longer matches the run that wrote it: {one_line(error)}",
            "Name its columns, starting with --truth, to score it as any other file.",
        ) from error
    return contests


def _contest(
    dataset: str,
    protocol: str,
    partition: Partition,
    given: Mapping[str, Predictions],
    failures: Sequence[Failure] = (),
) -> Contest:
    return Contest(
        dataset=dataset,
        protocol=protocol,
        source=provenance.source(partition.problem),
        partition=partition,
        contenders={
            name: Contender(
                entry=Entry(classifier=name),
                predictions=one,
                failures=tuple(f for f in failures if f.classifier == name),
            )
            for name, one in given.items()
        },
    )
