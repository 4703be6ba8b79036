"""The parts that the terminal, the summary and the report have in common."""

from collections.abc import Iterator

from harness.options import Options
from harness.reporting import across, decisions, pairs
from harness.reporting.blocks import Block, Table, Text
from harness.reporting.leaderboard import leaderboard
from harness.reporting.working import working
from harness.results import Panel, Results
from harness.text import format_count, format_percent, join_words


def subject(results: Results) -> str:
    """Say what was studied, and how."""
    panels = results.panels
    if len(panels) == 1:
        return described(panels[0])
    if not panels:
        shapes = [ranking.scores.shape for ranking in results.rankings]
        return "; ".join(f"{k} classifiers on {n} data sets" for n, k in shapes) or "no results"
    datasets = dict.fromkeys(panel.dataset for panel in panels)
    protocols = dict.fromkeys(panel.protocol for panel in panels)
    data = _data(panels[0]) if len(datasets) == 1 else f"{len(datasets)} data sets"
    splits = {_splits(panel) for panel in panels}
    return f"{data}; {splits.pop() if len(splits) == 1 else join_words(protocols, most=4)}"


def described(panel: Panel) -> str:
    return f"{_data(panel)}; {_splits(panel)}"


def header(results: Results) -> str:
    """Add to the subject what this run cost."""
    counts, seconds = results.fit_counts, results.seconds
    parts = [subject(results)]
    if results.jobs:
        parts.append(format_count(len(results.jobs), "job"))
    if any(counts.values()):
        others = (f"{counts[key]:,} {key}" for key in ("reused", "failed") if counts[key])
        parts.append(", ".join([f"{format_count(counts['computed'], 'fit')} computed", *others]))
    if seconds:
        parts.append(f"{seconds:.{int(seconds < 10)}f} s")
    return "; ".join(parts)


def facts(panel: Panel) -> str:
    """Give the size of the data, and its positive class or how many classes it has."""
    source = panel.source
    if panel.partition is None:
        return "scores by split"
    found = [format_count(source.rows, "row")]
    if source.features:
        found.append(format_count(source.features, "feature"))
    if source.positive is not None:
        share = format_percent(source.classes[source.positive] / source.rows)
        found.append(f'positive class "{source.positive}" ({share})')
    elif panel.partition.problem.multilabel:
        found.append(format_count(len(source.classes), "label"))
    else:
        found.append(format_count(len(source.classes), "class", "classes"))
    return ", ".join(found)


def _data(panel: Panel) -> str:
    return f"{panel.dataset}: {facts(panel)}"


def _splits(panel: Panel) -> str:
    return panel.partition.description if panel.partition else panel.protocol


def standings(results: Results) -> Iterator[Table]:
    """Give the tables that say who won."""
    if len(results.panels) == 1:
        yield leaderboard(results.panels[0], results.options)
    elif results.panels:
        yield across.side_by_side(results)
    for ranking in results.rankings:
        yield across.mean_ranks(ranking, results.options)


def particulars(results: Results) -> Iterator[Block]:
    """Give what stands behind the standings."""
    options, panels = results.options, results.panels
    for ranking in results.rankings:
        yield across.wilcoxon_pairs(ranking, options)
    if len(panels) == 1:
        yield from _of_panel(panels[0], options)
        return
    if rules := decisions.rules(panels):
        yield Text(f"{rules}.", label="Decisions")
    for panel, label in zip(panels, across.labels(panels), strict=True):
        if options.compare.working and (steps := list(working(panel, options))):
            yield Text(label, "strong")
            yield from steps


def _of_panel(panel: Panel, options: Options) -> Iterator[Block]:
    yield from decisions.notes(panel, options)
    yield from decisions.by_threshold(panel, options)
    yield from pairs.posteriors(panel, options)
    if options.compare.working:
        yield from working(panel, options)


def verdicts(results: Results) -> list[Text]:
    found = [(ranking.protocol, ranking.verdict) for ranking in results.rankings]
    panels = zip(across.labels(results.panels), results.panels, strict=True)
    found = found or [(label, panel.verdict) for label, panel in panels]
    if len(found) <= 1:
        return [Text(results.verdict, "strong")]
    return [Text(verdict, "strong", label) for label, verdict in found]


def gate(results: Results) -> Iterator[Text]:
    if found := results.gate:
        text = f"{found.candidate} against {found.baseline} on {found.metric}: {found.reason}."
        yield (
            Text(text, "good", "Gate passed") if found.passed else Text(text, "bad", "Gate failed")
        )


def cautions(results: Results) -> list[Text]:
    return [Text(one.message, "doubt", f"caution [{one.code}]") for one in results.cautions]


def notices(results: Results) -> list[Text]:
    return [Text(f"{notice.rstrip('.')}.", label="note") for notice in results.notices]
