"""The sections of the report, in their order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from harness.options import Options
from harness.reporting import across, decisions, outline, pairs
from harness.reporting.blocks import Text
from harness.reporting.figures import curves, ranks, sweep
from harness.reporting.figures.distributions import distributions
from harness.reporting.figures.spread import spread
from harness.reporting.leaderboard import leaderboard
from harness.reporting.page import classes, tables
from harness.reporting.page.methods import methods
from harness.reporting.page.mistakes import mistakes
from harness.reporting.page.parts import Gallery, Part, Picture, Section
from harness.reporting.palette import Palette
from harness.reporting.working import working
from harness.results import Panel, Results

PANELS_DRAWN = 6
OPEN_AT_MOST = 8


def opening(results: Results) -> list[Part]:
    """Give what stands above all sections: the verdict, and the reasons to doubt it."""
    parts: list[Part] = []
    if len(results.panels) == 1:
        parts += tables.headline(results.panels[0], results.options)
    elif len(results.rankings) == 1:
        parts.append(tables.ranks_headline(results.rankings[0], results.options))
    return [
        *parts,
        *outline.gate(results),
        *_first_few(outline.verdicts(results), "verdicts"),
        *_first_few(outline.cautions(results), "cautions"),
    ]


def _first_few(texts: list[Text], kind: str) -> list[Part]:
    more = texts[OPEN_AT_MOST:]
    return [*texts[:OPEN_AT_MOST], *_section(f"More {kind} ({len(more):,})", more, folded=True)]


def sections(results: Results, palette: Palette) -> Iterator[Section]:
    if len(results.panels) == 1:
        yield from _of_panel(results.panels[0], palette, results.options)
    else:
        yield from _of_several(results, palette)
    appendix = [
        *_section("Every argument", tables.arguments(results), folded=True),
        *_section("Jobs", tables.jobs(results), folded=True),
        *_section("Detected or assumed", outline.notices(results), folded=True),
    ]
    yield Section("Methods", [Text(methods(results)), *appendix])


def _section(title: str, *parts: Iterable[Part], folded: bool = False) -> Iterator[Section]:
    if content := [part for some in parts for part in some]:
        yield Section(title, content, folded)


def _of_panel(panel: Panel, palette: Palette, options: Options) -> Iterator[Section]:
    every = [tables.every_metric(panel)] if len(panel.greater_is_better) > 1 else []
    yield from _section(
        "Leaderboard",
        [leaderboard(panel, options)],
        decisions.notes(panel, options),
        _section("Every metric, with its interval", every, folded=True),
    )
    yield from _section(
        "Pairwise differences",
        pairs.differences(panel, options),
        tables.verdict_grid(panel),
        pairs.posteriors(panel, options),
    )
    yield from _section("Working", working(panel, options) if options.compare.working else ())
    yield from _section(
        "Confusion and classes",
        classes.confusions(panel, palette),
        classes.by_class(panel, palette, options.level),
    )
    yield from _section("Curves", curves.curves(panel, palette))
    yield from _section("Score distributions", distributions(panel, palette, options))
    yield from _section(
        "Thresholds", curves.by_threshold(panel, palette), decisions.by_threshold(panel, options)
    )
    yield from _section("Splits and fits", spread(panel, palette), tables.training(panel))
    yield from _section("Rows most often misclassified", mistakes(panel))
    yield from _section("Sweep", sweep.sweeps(sweep.within(panel), panel.rank_by, palette, options))


def _of_several(results: Results, palette: Palette) -> Iterator[Section]:
    options, panels, rankings = results.options, results.panels, results.rankings
    yield from _section("Ranks", _each_ranking(results, palette))
    if not panels:
        yield from _section("Scores", map(across.given_scores, rankings))
        return
    yield Section("Side by side", [across.side_by_side(results)])
    swept = sweep.sweeps(sweep.between(panels), panels[0].rank_by, palette, options)
    yield from _section("Sweep", swept)
    yield Section("Each leaderboard", list(_each_panel(results, palette)))


def _each_ranking(results: Results, palette: Palette) -> Iterator[Part]:
    for index, ranking in enumerate(results.rankings, 1):
        stem = "critical_difference" + f"_{index}" * (len(results.rankings) > 1)
        yield across.mean_ranks(ranking, results.options)
        yield ranks.critical_difference(ranking, stem, palette, results.options)
        yield across.wilcoxon_pairs(ranking, results.options)


def _each_panel(results: Results, palette: Palette) -> Iterator[Part]:
    panels, options = results.panels, results.options
    if len(panels) > PANELS_DRAWN:
        yield Text(
            f"The first {PANELS_DRAWN} of {len(panels):,} have their figures here. For those of "
            "another, run harness compare on its job's folder.",
            "muted",
        )
    for index, (label, panel) in enumerate(zip(across.labels(panels), panels, strict=True), 1):
        parts: list[Part] = [Text(outline.described(panel), "muted"), Text(panel.verdict)]
        if index <= PANELS_DRAWN:
            parts += [_numbered(part, index) for part in _of_panel(panel, palette, options)]
        else:
            parts.append(leaderboard(panel, options))
        yield Section(label, parts, folded=True)


def _numbered(section: Section, index: int) -> Section:
    """Give the figures of one panel among several their own file names."""

    def renamed(gallery: Gallery) -> Gallery:
        items = [
            replace(item, name=f"{index}_{item.name}") if isinstance(item, Picture) else item
            for item in gallery.items
        ]
        return replace(gallery, items=items)

    return replace(
        section, parts=[renamed(p) if isinstance(p, Gallery) else p for p in section.parts]
    )
