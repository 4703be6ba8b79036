"""Stored predictions -> Results, over any number of data sets and partitions. Nothing is fitted."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from harness.cautions import Caution
from harness.inference.verdicts import Gate
from harness.options import Options
from harness.results import Panel, Results
from harness.results.config import plain
from harness.study import provenance
from harness.study.analysis import Contest, Findings, analyse
from harness.study.choices import Chosen, check_names
from harness.study.ranking import Ranked, rank
from harness.study.verdict import spoken


def combine(
    kind: Literal["score", "compare", "sweep"], contests: Sequence[Contest], options: Options
) -> Results:
    start = time.perf_counter()
    if kind != "sweep":
        check_names(options, dict.fromkeys(name for one in contests for name in one.contenders))
    findings: list[Findings] = []
    notices: list[str] = []
    for contest in contests:
        given = [one.predictions for one in contest.contenders.values()]
        chosen = Chosen.of(options, contest.partition.problem, given)
        own = _for_entries(options, list(contest.contenders))
        findings.append(analyse(contest, chosen, own))
        notices += [*contest.notices, *chosen.notices]
        if own.compare.baseline != options.compare.baseline:
            notices.append(f"where {options.compare.baseline} is no entry, all pairs are compared")
    panels = [found.panel for found in findings]
    ranked = _rankings(panels, options, notices)
    cautions = [
        c for found in findings for c in _placed(found.cautions, found.panel, len(panels) > 1)
    ]
    return Results(
        kind=kind,
        options=options,
        config=plain(options),
        panels=tuple(panels),
        rankings=tuple(one.ranking for one in ranked),
        cautions=tuple(
            dict.fromkeys(
                [*(c for one in ranked for c in one.cautions), *_unpaired(panels), *cautions]
            )
        ),
        notices=tuple(dict.fromkeys(notices)),
        gate=_gate(findings, options),
        versions=provenance.versions(),
        seconds=time.perf_counter() - start,
    )


def _placed(cautions: Sequence[Caution], panel: Panel, among_others: bool) -> list[Caution]:
    place = f"{panel.dataset}, {panel.protocol}: " * among_others
    return [replace(caution, message=place + caution.message) for caution in cautions]


def strictest(gates: Sequence[Gate]) -> Gate | None:
    """A gate passes only if it passes everywhere."""
    return min(gates, key=lambda gate: gate.passed, default=None)


def _gate(findings: list[Findings], options: Options) -> Gate | None:
    candidate, baseline = options.compare.gate, options.compare.baseline
    if candidate is None or baseline is None:
        return None
    gates = []
    for found in findings:
        place = f"on {found.panel.dataset}, " * (len(findings) > 1)
        undecided = Gate(candidate, baseline, found.panel.rank_by, False, "the two were not paired")
        gate = found.gate or undecided
        gates.append(replace(gate, reason=place + gate.reason))
    return strictest(gates)


def _for_entries(options: Options, names: list[str]) -> Options:
    """Drop a baseline or a gate that names none of these entries."""
    compare = options.compare
    baseline = compare.baseline if compare.baseline in names else None
    gate = compare.gate if baseline and compare.gate in names else None
    return replace(options, compare=replace(compare, baseline=baseline, gate=gate))


def _unpaired(panels: list[Panel]) -> list[Caution]:
    """Where the same classifiers ran on each partition, nobody expects them to be paired."""
    entries = defaultdict(set)
    for panel in panels:
        entries[panel.dataset].add(frozenset(panel.entries))
    labelled = {panel.dataset for panel in panels if "@" in panel.protocol}
    apart = [dataset for dataset, sets in entries.items() if len(sets) > 1 or dataset in labelled]
    alone = (
        len(panels) > 1
        and all(len(panel.entries) == 1 for panel in panels)
        and len({name for p in panels for name in p.entries}) > 1
    )
    if not apart and not alone:
        return []
    message = (
        f"The runs on {spoken(apart or list(entries))} differ in rows, splits, positive class or "
        "costs, so they stand side by side and are not tested against each other. "
        "Give them the same data, protocol and seed."
    )
    return [Caution("unpaired", message)]


def _rankings(panels: list[Panel], options: Options, notices: list[str]) -> list[Ranked]:
    """Rank over the data sets of each protocol, where each is an independent piece of evidence."""
    by_protocol = defaultdict(list)
    for panel in panels:
        by_protocol[panel.protocol].append(panel)
    rankings = []
    for protocol, group in by_protocol.items():
        if len(group) < 2:
            continue
        everyone = Counter(name for panel in group for name in panel.entries)
        names = [name for name in everyone if all(name in panel.ranked for panel in group)]
        data = [panel.source.fingerprint for panel in group if panel.source.fingerprint]
        metric = group[0].rank_by
        if len(set(data)) < len(data) or any(panel.source.variant for panel in group):
            notices.append(
                f"no ranks under {protocol}: the same data stands on several leaderboards"
            )
        elif any(panel.rank_by != metric for panel in group):
            notices.append(
                f"no ranks under {protocol}: the data sets rank by different metrics (rank_by)"
            )
        elif len(names) > 1:
            if left_out := [name for name in everyone if name not in names]:
                notices.append(
                    f"not ranked, for want of a score on every data set: {spoken(left_out)}"
                )
            scores = {
                p.dataset: {name: p.estimate(name, metric).value for name in names} for p in group
            }
            sign = 1 if group[0].greater_is_better[metric] else -1
            frame = pd.DataFrame.from_dict(scores, orient="index")
            rankings.append(rank(frame, protocol, metric, sign, _for_entries(options, names)))
    return rankings
