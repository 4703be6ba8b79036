"""Predictions -> estimates, comparisons and a verdict. Studies, scoring and sweeps all end here."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from harness.cautions import Caution
from harness.inference.estimates import estimate
from harness.inference.layout import Layout
from harness.inference.pairs import Pair, RecordPair
from harness.inference.scored import Sample, Scored
from harness.inference.selection import bbc_cv
from harness.inference.verdicts import Gate, gate, judge, pairings
from harness.options import Options
from harness.partition import Partition
from harness.predictions import Failure, Predictions
from harness.results import Entry, Panel, Source
from harness.results.tables import table
from harness.study import doubts, rows
from harness.study.choices import Chosen, check_methods, check_names
from harness.study.rows import Row
from harness.study.verdict import verdict


@dataclass(frozen=True, eq=False, kw_only=True)
class Contender:
    """A classifier's predictions, with what only its fits could tell.

    Attributes:
        extras: By metric, further columns of its estimates, such as the score on training rows.
        fits: Its rows of the table of fits.
    """

    entry: Entry
    predictions: Predictions
    extras: dict[str, dict[str, float]] = field(default_factory=dict)
    fits: tuple[Row, ...] = ()
    failures: tuple[Failure, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Contest:
    """Classifiers on one partition. `selected` says that the best was picked from a sweep."""

    dataset: str
    protocol: str
    source: Source
    partition: Partition
    contenders: dict[str, Contender]
    selected: bool = False
    notices: tuple[str, ...] = ()

    def missing(self, name: str) -> int:
        """Count a classifier's failed splits, also those that no classifier has left a trace of."""
        contender = self.contenders[name]
        absent = len(self.partition.splits) - len(contender.predictions.partition.splits)
        return max(absent, sum(failure.repeat >= 0 for failure in contender.failures))


@dataclass(frozen=True, eq=False)
class Findings:
    panel: Panel
    cautions: list[Caution]
    gate: Gate | None


def analyse(contest: Contest, chosen: Chosen, options: Options) -> Findings:
    check_names(options, contest.contenders)
    check_methods(options, contest.partition, chosen.rank_by)
    layout = Layout(contest.partition, options.seed)
    samples = {name: Sample.of(one.predictions, layout) for name, one in contest.contenders.items()}
    found: dict[str, list[Row]] = {"estimates": [], "comparisons": [], "folds": []}
    for metric in chosen.metrics:
        scores = {name: Scored(metric, sample) for name, sample in samples.items()}
        family = {
            (a, b): _pair(scores, a, b, contest)
            for a, b in pairings(list(scores), options.compare.baseline)
        }
        estimates = {
            name: _estimate_row(name, one, contest, options) for name, one in scores.items()
        }
        if metric is chosen.rank_by:
            ranked = _ranked(scores, contest)
            passed = gate(family, metric.name, metric.sign, options)
            if contest.selected and len(ranked) > 1:
                estimates[ranked[0]]["bbc_cv"] = bbc_cv([scores[name] for name in ranked])
        found["estimates"] += estimates.values()
        found["folds"] += [row for name in scores for row in rows.fold_rows(name, scores[name])]
        found["comparisons"] += [
            rows.comparison_row(metric.name, one) for one in judge(family, metric.sign, options)
        ]

    order = list(samples)
    found["estimates"].sort(key=lambda row: order.index(row["classifier"]))
    found["classes"] = [row for n, s in samples.items() for row in rows.class_rows(n, s, options)]
    found["thresholds"] = [row for n, s in samples.items() for row in rows.threshold_rows(n, s)]
    contenders = contest.contenders.items()
    found["fits"] = [row | {"classifier": name} for name, one in contenders for row in one.fits]
    place = {"dataset": contest.dataset, "protocol": contest.protocol}
    panel = Panel(
        dataset=contest.dataset,
        protocol=contest.protocol,
        source=contest.source,
        entries={name: one.entry for name, one in contenders},
        ranked=ranked,
        rank_by=chosen.rank_by.name,
        greater_is_better={metric.name: metric.greater_is_better for metric in chosen.metrics},
        baseline=options.compare.baseline,
        tables={name: table(name, content, **place) for name, content in found.items()},
        partition=contest.partition,
        predictions={name: one.predictions for name, one in contenders},
        failures=tuple(
            replace(f, classifier=name) for name, one in contenders for f in one.failures
        ),
    )
    panel = replace(panel, verdict=verdict(panel, options))
    return Findings(panel, doubts.about(panel, options), passed)


def _estimate_row(name: str, scored: Scored, contest: Contest, options: Options) -> Row:
    row = {"classifier": name, "metric": scored.metric.name}
    row |= asdict(estimate(scored, options.level, options.interval))
    if missing := contest.missing(name):
        note = f"incomplete: {missing} of {missing + len(scored.splits)} fits failed"
        row["note"] = "; ".join(filter(None, [note, row["note"]]))
    return row | contest.contenders[name].extras.get(scored.metric.name, {})


def _pair(scores: Mapping[str, Scored], a: str, b: str, contest: Contest) -> Pair | str:
    for name in (a, b):
        if contest.missing(name):
            return f"{name} has failed fits"
        if math.isnan(scores[name].value):
            return f"{scores[name].metric.name} is undefined for {name}"
    return RecordPair(scores[a], scores[b])


def _ranked(scores: Mapping[str, Scored], contest: Contest) -> tuple[str, ...]:
    merits = {
        name: round(scored.metric.sign * scored.value, 12)
        for name, scored in scores.items()
        if not contest.missing(name) and not math.isnan(scored.value)
    }
    return tuple(sorted(merits, key=lambda name: -merits[name]))
