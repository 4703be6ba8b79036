"""The critical-difference diagram, with bars from the pairwise tests."""

import math

from matplotlib.collections import LineCollection

from harness.options import Options
from harness.reporting.across import baseline_of
from harness.reporting.figures import canvas
from harness.reporting.page.parts import Gallery, Picture
from harness.reporting.palette import Palette
from harness.results import Ranking

CLASSIFIERS_AT_MOST = 60
_ROW, _BAR = 17, 7


def bars(ranking: Ranking, baseline: str | None) -> list[tuple[int, int]]:
    """Return the longest runs of places in which no test tells two classifiers apart.

    Against a baseline the other pairs were not tested, so only a run around it counts.
    """
    names, tests = list(ranking.ranks.classifier), ranking.comparisons
    decided = tests[tests.verdict.isin(["a_better", "b_better"])]
    apart = {frozenset(pair) for pair in zip(decided.a, decided.b, strict=True)}
    runs: list[tuple[int, int]] = []
    last = 0
    for first in range(len(names)):
        last = max(last, first)
        while last + 1 < len(names) and not any(
            frozenset((name, names[last + 1])) in apart for name in names[first : last + 1]
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return [(a, b) for a, b in runs if baseline is None or baseline in names[a : b + 1]]


def critical_difference(ranking: Ranking, stem: str, palette: Palette, options: Options) -> Gallery:
    baseline = baseline_of(ranking, options)
    ranks = list(ranking.ranks.mean_rank)[:CLASSIFIERS_AT_MOST]
    names = list(ranking.ranks.classifier)[:CLASSIFIERS_AT_MOST]
    runs = [(a, min(b, len(names) - 1)) for a, b in bars(ranking, baseline) if a < len(names) - 1]
    labels, half = canvas.fitting(names, 150), math.ceil(len(names) / 2)
    side, top = canvas.width_of(labels) + 52, 16 + _BAR * len(runs)
    depth, worst = top + _ROW * half, min(len(ranking.ranks), math.ceil(ranks[-1]) + 1)

    axes = canvas.sheet(canvas.WIDE, depth + 44, (side, 44, side, 0))
    title = f"Mean rank by {ranking.metric}"
    canvas.headed(axes, title)
    axes.set(xlim=(1, worst), ylim=(depth, 0), yticks=[])
    axes.set_xticks(range(1, worst + 1, math.ceil(worst / 10)))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=canvas.FAINT)
    elbows, overhang = [], (worst - 1) / 60
    for place, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        on_left = place < half
        y = top + _ROW * (place if on_left else len(names) - 1 - place)
        elbows.append([(rank, 0), (rank, y), (1 - overhang if on_left else worst + overhang, y)])
        if on_left:
            canvas.write(axes, side - 12, depth - y, f"{label}  {rank:.2f}", ha="right")
        else:
            canvas.write(axes, canvas.WIDE - side + 12, depth - y, f"{rank:.2f}  {label}")
    joins = [
        [(ranks[a] - overhang / 2, y), (ranks[b] + overhang / 2, y)]
        for index, (a, b) in enumerate(runs)
        for y in [9 + _BAR * index]
    ]
    colours = [palette(name) for name in names]
    axes.add_collection(LineCollection(elbows, colors=colours, linewidths=1.3, clip_on=False))
    axes.add_collection(LineCollection(joins, colors=canvas.INK, linewidths=3.5, clip_on=False))

    test = "Wilcoxon's test" + " with Holm's correction" * (options.compare.adjust == "holm")
    note = (
        f"A bar joins neighbours that {test} does not tell {f'from {baseline}' if baseline else 'apart'} "
        f"at {options.alpha:g}. Two that share no bar may still be undecided: the pairs below say."
    )
    if len(names) < len(ranking.ranks):
        note += f" The {len(names)} best are drawn."
    return Gallery([Picture(stem, canvas.svg(axes), title, wide=True)], [note])
