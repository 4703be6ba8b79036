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
STRAYS_AT_MOST = 12
_ROW, _BAR = 17, 8
_DECIDED = ("a_better", "b_better")

Places = tuple[int, int]
"""Two places in the order of mean ranks, the better first."""


def bars(ranking: Ranking, baseline: str | None) -> list[Places]:
    """Return the longest runs of places in which no test tells two classifiers apart.

    Against a baseline the other pairs were not tested, so only a run around it counts.
    """
    names, tests = list(ranking.ranks.classifier), ranking.comparisons
    decided = tests[tests.verdict.isin(_DECIDED)]
    apart = {frozenset(pair) for pair in zip(decided.a, decided.b, strict=True)}
    runs: list[Places] = []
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


def strays(ranking: Ranking, runs: list[Places]) -> list[Places]:
    """Return the pairs that were tested and not told apart, but share no bar.

    Wilcoxon's test does not go by mean rank, so a far-off rival may be undecided where a near one
    is beaten. Without these the diagram would claim too much.
    """
    place, tests = {n: i for i, n in enumerate(ranking.ranks.classifier)}, ranking.comparisons
    undecided = tests[~tests.verdict.isin(_DECIDED)]
    pairs = ((place[a], place[b]) for a, b in zip(undecided.a, undecided.b, strict=True))
    ordered = sorted((min(pair), max(pair)) for pair in pairs)
    return [(a, b) for a, b in ordered if not any(i <= a and b <= j for i, j in runs)]


def critical_difference(ranking: Ranking, stem: str, palette: Palette, options: Options) -> Gallery:
    baseline, shown = baseline_of(ranking, options), min(len(ranking.ranks), CLASSIFIERS_AT_MOST)
    runs = bars(ranking, baseline)
    loose = strays(ranking, runs)
    dotted = [pair for pair in loose if pair[1] < shown][:STRAYS_AT_MOST]
    solid = [(a, min(b, shown - 1)) for a, b in runs if a < shown - 1]
    title = f"Mean rank by {ranking.metric}"
    picture = Picture(stem, _draw(title, ranking, shown, solid, dotted, palette), title, wide=True)

    test = "Wilcoxon's test" + " with Holm's correction" * (options.compare.adjust == "holm")
    whom = f"from {baseline}" if baseline else "apart"
    notes = [f"A bar joins classifiers that {test} does not tell {whom} at {options.alpha:g}."]
    if dotted:
        notes.append("So does a dotted line, but for its two ends only.")
    if more := len(loose) - len(dotted):
        notes.append(f"{more} more pairs that share no bar are undecided too: see comparisons.csv.")
    if shown < len(ranking.ranks):
        notes.append(f"The {shown} best are drawn.")
    return Gallery([picture], [" ".join(notes)])


def _draw(
    title: str,
    ranking: Ranking,
    shown: int,
    solid: list[Places],
    dotted: list[Places],
    palette: Palette,
) -> str:
    names, ranks = list(ranking.ranks.classifier)[:shown], list(ranking.ranks.mean_rank)[:shown]
    labels, half = canvas.fitting(names, 150), math.ceil(shown / 2)
    side, top = canvas.width_of(labels) + 52, 18 + _BAR * len(solid + dotted)
    depth, worst = top + _ROW * half, min(len(ranking.ranks), math.ceil(ranks[-1]) + 1)

    axes = canvas.sheet(canvas.WIDE, depth + 44, (side, 44, side, 0))
    canvas.headed(axes, title)
    axes.set(xlim=(1, worst), ylim=(depth, 0), yticks=[])
    axes.set_xticks(range(1, worst + 1, math.ceil(worst / 10)))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, color=canvas.FAINT)
    elbows, overhang = [], (worst - 1) / 60
    for place, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        on_left = place < half
        y = top + _ROW * (place if on_left else shown - 1 - place)
        elbows.append([(rank, 0), (rank, y), (1 - overhang if on_left else worst + overhang, y)])
        if on_left:
            canvas.write(axes, side - 12, depth - y, f"{label}  {rank:.2f}", ha="right")
        else:
            canvas.write(axes, canvas.WIDE - side + 12, depth - y, f"{rank:.2f}  {label}")
    colours = [palette(name) for name in names]
    axes.add_collection(LineCollection(elbows, colors=colours, linewidths=1.3, clip_on=False))
    for index, (a, b) in enumerate(solid + dotted):
        ends = [ranks[a], ranks[b]], [9 + _BAR * index] * 2
        if index < len(solid):
            axes.plot(*ends, "s-", color=canvas.INK, linewidth=3.5, markersize=2.5, clip_on=False)
        else:
            axes.plot(*ends, "o:", color=canvas.INK, linewidth=1.2, markersize=3.5, clip_on=False)
    return canvas.svg(axes)
