"""How the classifiers of a panel came to their decisions: rules, costs, thresholds and tuning."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from harness.options import Options
from harness.reporting.blocks import Cell, Column, Table, Text
from harness.results import Panel
from harness.text import format_number, format_threshold, join_words

_PROBABILITIES = (0.1, 0.3, 0.5, 0.7, 0.9)
_TUNED_SHOWN = 10


def rules(panels: Sequence[Panel]) -> str:
    """Say which rule decides, and for whom if they differ. Empty if there are no predictions."""
    users: dict[str, dict[str, None]] = defaultdict(dict)
    for panel in panels:
        for name, given in panel.predictions.items():
            if given.partition.splits:
                users[given.rule.describe(given.probabilistic)][name] = None
    if len(users) == 1:
        return next(iter(users))
    return "; ".join(f"{rule} for {join_words(names)}" for rule, names in users.items())


def notes(panel: Panel, options: Options) -> Iterator[Text]:
    if rule := rules([panel]):
        yield Text(f"{rule}.", label="Decisions")
    if in_use := _thresholds_in_use(panel, options):
        yield Text(in_use, label="Thresholds")
    if constant := cheapest_constant(panel):
        label, cost = constant
        text = f'always answering "{label}" is the cheapest constant decision, at {cost:.3f} a row.'
        yield Text(text, label="Costs")
    yield from _tuning(panel)


def cheapest_constant(panel: Panel) -> tuple[str, float] | None:
    """Return the class that costs least if given to every tested row, and its mean cost."""
    if panel.partition is None or (problem := panel.partition.problem).costs is None:
        return None
    tested = panel.partition.test_rows
    shares = np.bincount(problem.y_true[tested], minlength=len(problem.classes)) / len(tested)
    costs = shares @ problem.costs
    return problem.classes[costs.argmin()], float(costs.min())


def by_threshold(panel: Panel, options: Options) -> Iterator[Table]:
    """Show what other thresholds would have done for the best classifier, where they matter."""
    if not panel.ranked or not _thresholds_matter(panel, options):
        return
    best, table = panel.ranked[0], panel.tables["thresholds"]
    rows = table[table.classifier == best]
    if rows.empty:
        return
    used = (rows.threshold == panel.predictions[best].threshold).to_numpy()
    shown = used | np.isin(rows.threshold, _PROBABILITIES)
    if not panel.predictions[best].probabilistic:
        shown = used | (np.arange(len(rows)) % 4 == 1)
    rows, used = rows[shown], used[shown]
    mark = "(median)" if _varies(panel, best) else "(in use)"
    cuts = [
        Cell(format_threshold(cut), mark * is_used, "strong" if is_used else "plain")
        for cut, is_used in zip(rows.threshold, used.tolist(), strict=True)
    ]
    loss = "cost" if rows.cost.notna().any() else "error_rate"
    titles = {"tpr": "TPR", "fpr": "FPR", "precision": "precision", loss: loss}
    yield Table(
        [
            Column("threshold", cuts, "words"),
            *(Column.of(title, map(format_number, rows[key])) for key, title in titles.items()),
        ],
        title=f"{best} by threshold",
        notes=["On all test rows together. A threshold picked from here would look too good."],
    )


def _thresholds_matter(panel: Panel, options: Options) -> bool:
    return panel.partition is not None and (
        panel.partition.problem.costs is not None
        or options.threshold not in ("auto", "model")
        or bool(panel.tables["fits"].threshold.notna().any())
    )


def _varies(panel: Panel, name: str) -> bool:
    fits = panel.tables["fits"]
    return bool(fits.threshold[fits.classifier == name].nunique() > 1)


def _thresholds_in_use(panel: Panel, options: Options) -> str:
    if not _thresholds_matter(panel, options):
        return ""
    cuts = {
        name: format_threshold(cut)
        for name in panel.order
        if (cut := panel.predictions[name].threshold) is not None
    }
    if not cuts:
        return ""
    median = " (medians over the splits)" * any(_varies(panel, name) for name in cuts)
    if len(cuts) == len(panel.order) and len(set(cuts.values())) == 1:
        return f"{cuts[panel.order[0]]}{median}."
    return f"{join_words((f'{name} {cut}' for name, cut in cuts.items()), most=10)}{median}."


def _tuning(panel: Panel) -> Iterator[Text]:
    fits = panel.tables["fits"]
    tuned = fits[fits.chosen != ""]
    names = set(tuned.classifier)
    for name in [name for name in panel.order if name in names][:_TUNED_SHOWN]:
        times = tuned.chosen[tuned.classifier == name].value_counts()
        choice = ", ".join(
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in json.loads(times.index[0]).items()
        )
        often = f" most often ({times.iloc[0]} of {times.sum()} fits)" * int(times.sum() > 1)
        yield Text(f"{name} chose {choice}{often}.", label="Tuning")
