"""The payload of one run for each line of a leaderboard."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator

from harness.credentials import without_credentials
from harness.results import Panel, Ranking, Results
from harness.results.tables import COLUMNS
from harness.tracking.names import make_key
from harness.tracking.payload import RunPayload

Series = dict[str, list[tuple[int, float]]]

# Each point costs a row in the store. folds.csv has them all.
_MOST_SPLITS_FOR_ALL_METRICS = 50
_MOST_SPLITS = 1000
_STANDS = {
    "inconclusive": "can't tell from",
    "better": "better than",
    "worse": "worse than",
    "equivalent": "equivalent to",
    "identical": "identical to",
    "unavailable": "not tested against",
}


def of(results: Results) -> Iterator[RunPayload]:
    """Yield the best first. Where there are ranks over data sets, those are the leaderboard."""
    for ranking in results.rankings:
        yield from _ranked(ranking)
    for panel in results.panels:
        series = _series(panel, every_metric=results.kind != "sweep")
        for name in panel.order:
            several = len(results.panels) > 1
            title = f"{name} on {panel.dataset}, {panel.protocol}" if several else name
            yield _classifier(panel, name, title, series[name], listed=not results.rankings)


def estimates(panel: Panel, name: str, only: str | None = None) -> dict[str, float]:
    """Return a classifier's estimates, with their bounds and further columns, by key."""
    table = panel.tables["estimates"]
    columns = ["low", "high", *(column for column in table if column not in COLUMNS["estimates"])]
    figures = {}
    for row in table[table.classifier == name].to_dict("records"):
        if only in (None, row["metric"]):
            figures[make_key(row["metric"])] = row["value"]
            figures |= {make_key(row["metric"], column): row[column] for column in columns}
    return figures


def fingerprints(panel: Panel) -> dict[str, str]:
    return {
        "dataset": panel.dataset,
        "protocol": panel.protocol,
        "fingerprint.data": panel.source.fingerprint or "",
        "fingerprint.partition": panel.partition.fingerprint if panel.partition else "",
    }


def inputs(panel: Panel) -> list[dict[str, str]]:
    """Describe the data set. Outside predictions are known by their rows and truth alone."""
    source = panel.source
    digest = source.fingerprint or (panel.partition and panel.partition.fingerprint)
    if not digest:
        return []
    profile = {"num_rows": source.rows, "num_features": source.features, "classes": source.classes}
    return [
        {
            "name": panel.dataset[:240],
            "digest": digest[:32],
            "source_type": "local",
            "source": json.dumps({"uri": without_credentials(source.origin or panel.dataset)}),
            "profile": json.dumps(profile | {"positive": source.positive}),
        }
    ]


def _classifier(panel: Panel, name: str, title: str, series: Series, *, listed: bool) -> RunPayload:
    entry = panel.entries[name]
    failures = [failure for failure in panel.failures if failure.classifier == name]
    # A score over the splits that happened to work must not sort among complete ones.
    incomplete = bool(failures) or _lacks_splits(panel, name)
    prefix = "incomplete/" if incomplete else ""
    tags = {"classifier": name, "estimator": entry.estimator, **fingerprints(panel)}
    tags["verdict"] = "not ranked: fits failed" if incomplete else _standing(panel, name)
    if failures:
        tags["failure"] = failures[0].cause
    table = panel.tables["estimates"]
    for row in table[table.classifier == name].itertuples():
        tags[make_key("note", row.metric)] = row.note
        if row.metric == panel.rank_by:
            tags["interval"] = row.method
    metrics = {prefix + figure: value for figure, value in estimates(panel, name).items()}
    if panel.reference and (standing := panel.standing(name, panel.reference)):
        tags["versus"] = panel.reference
        metrics["versus.difference"] = standing.difference
        for figure in ("low", "high", "p", "p_adjusted"):
            metrics[f"versus.{figure}"] = getattr(standing, figure)
    return RunPayload(
        name=title,
        params={make_key(*param.split(".")): value for param, value in entry.params.items()}
        | {make_key("swept", *param.split(".")): value for param, value in entry.settings.items()},
        tags=tags,
        metrics=metrics | ({"fits.failed": len(failures)} if failures else {}),
        series={prefix + figure: points for figure, points in series.items()},
        inputs=inputs(panel),
        failed=incomplete,
        listed=listed,
    )


def _lacks_splits(panel: Panel, name: str) -> bool:
    """Unranked in spite of a score, as with a gap in a table of fold scores."""
    return name not in panel.ranked and not math.isnan(panel.estimate(name, panel.rank_by).value)


def _standing(panel: Panel, name: str) -> str:
    if name not in panel.ranked:
        return f"not ranked: {panel.rank_by} is undefined"
    if name == panel.reference:
        values = [panel.estimate(one, panel.rank_by).value for one in panel.ranked]
        return "baseline" if panel.baseline else _lead(values)
    if not panel.reference or not (standing := panel.standing(name, panel.reference)):
        return ""
    return f"{_STANDS[standing.stand]} {panel.reference}"


def _lead(values: list[float]) -> str:
    """Describe the first of the sorted values."""
    if len(values) < 2:
        return ""
    return "shares the lead" if math.isclose(*values[:2], abs_tol=1e-12) else "leads"


def _series(panel: Panel, *, every_metric: bool) -> dict[str, Series]:
    """A step is a split's place in the partition, so that it is the same for all classifiers."""
    folds = panel.tables["folds"]
    places = list(zip(folds["repeat"].tolist(), folds["fold"].tolist(), strict=True))
    splits = panel.partition and [(split.repeat, split.fold) for split in panel.partition.splits]
    steps = {place: step for step, place in enumerate(splits or sorted(set(places)))}
    found: dict[str, Series] = defaultdict(lambda: defaultdict(list))
    if not 1 < len(steps) <= _MOST_SPLITS:
        return found
    every_metric &= len(steps) <= _MOST_SPLITS_FOR_ALL_METRICS
    keys = {m: make_key("folds", m, between="/") for m in folds.metric.unique()}
    columns = (folds[column].tolist() for column in ("classifier", "metric", "value"))
    for place, name, metric, value in zip(places, *columns, strict=True):
        if every_metric or metric == panel.rank_by:
            found[name][keys[metric]].append((steps[place], value))
    return found


def _ranked(ranking: Ranking) -> Iterator[RunPayload]:
    leader = ranking.ranks.classifier.iloc[0]
    verdicts = {leader: _lead(ranking.ranks.mean_rank.tolist())}
    for pair in ranking.comparisons[ranking.comparisons.deciding].itertuples():
        if leader in (pair.a, pair.b):
            side, name = ("b", pair.b) if pair.a == leader else ("a", pair.a)
            decided = "better" if pair.verdict == f"{side}_better" else "worse"
            verdicts[name] = f"{_STANDS.get(pair.verdict, _STANDS[decided])} {leader}"
    for row in ranking.ranks.itertuples():
        scores = ranking.scores[row.classifier].items()
        tags = {"classifier": row.classifier, "protocol": ranking.protocol}
        yield RunPayload(
            name=row.classifier,
            tags=tags | {"verdict": verdicts.get(row.classifier, "")},
            metrics={name: getattr(row, name) for name in ("mean_rank", "wins", "ties", "losses")}
            | {
                make_key(ranking.metric, str(dataset), between="/"): value
                for dataset, value in scores
            },
        )
