"""Results from a table of scores by fold or by data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.metric_choice import MetricChoice
from harness.analysis.ranks import decide_ranking_gate, find_ranking_cautions, rank_over_datasets
from harness.analysis.requirements import require_known_methods, require_margin_in_range
from harness.benchmark import Benchmark
from harness.cautions import Caution
from harness.data.score_tables import ScoreSheet, ScoreTable, read_score_table
from harness.errors import HarnessError, listing
from harness.metrics.metric import Metric
from harness.notices import RoutineNotice
from harness.options import Options
from harness.options.parsing import require
from harness.plain import plain
from harness.provenance import collect_versions
from harness.results import Results
from harness.workflows.table_metric import settle_metric


def compare_folds(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from their scores on each split. `name` is the table's own."""
    table, metric = _read(frame, name, names, options, by_dataset=False)
    has_protocols = len({sheet.protocol for sheet in table.sheets}) > 1
    benchmarks, assumed, cautions = [], [], list(table.cautions)
    for sheet in table.sheets:
        place = (
            f'{name}, on "{sheet.dataset}",' if len(table.sheets) > 1 and sheet.dataset else name
        )
        _require_enough_scores(sheet.scores, place)
        cautions += _check_empty_cells(sheet.scores, place)
        ratio, protocol = _describe_splits(sheet, place, options)
        sentence = (
            f"The splits are taken as {protocol}, so a test set is {ratio:.3g} of a training set "
            "(protocol.folds, or protocol.test_size for holdouts)."
        )
        assumed.append(RoutineNotice(sentence, f"taken as {protocol}"))
        benchmarks.append(
            Benchmark.from_fold_scores(
                {str(classifier): values.to_numpy() for classifier, values in sheet.scores.items()},
                sheet.scores.index.tolist(),
                metric=metric.name,
                dataset=sheet.dataset or name,
                protocol=sheet.protocol if has_protocols else protocol,
                test_to_train=ratio,
            )
        )
    results = analyse_benchmarks("compare", benchmarks, options, MetricChoice((metric,), metric))
    limits = RoutineNotice(
        "Fold scores give intervals that are too narrow, and tests that find too many wins.",
        "fold scores give intervals that are too narrow",
    )
    return replace(
        results,
        cautions=(*cautions, *results.cautions),
        notices=tuple(dict.fromkeys([*table.notices, *assumed, limits, *results.notices])),
        seconds=0.0,
    )


def compare_datasets(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from their scores on each data set. `name` is the table's own."""
    require_known_methods(options)
    test = options.compare.test
    require(test == "auto", "compare.test", test, "auto: data sets take Wilcoxon's")
    table, metric = _read(frame, name, names, options, by_dataset=True)
    require_margin_in_range(options, metric)
    datasets = [sheet.dataset for sheet in table.sheets]
    if len(set(datasets)) < len(datasets):
        protocols = dict.fromkeys(sheet.protocol for sheet in table.sheets)
        raise HarnessError(
            f"{name} holds a data set under several protocols: {listing(protocols)}.",
            "Keep the rows of one, or use --folds, which ranks under each.",
        )
    scores = pd.DataFrame([sheet.scores.mean(skipna=False) for sheet in table.sheets])
    _require_enough_scores(scores, name)
    if len(missing := np.argwhere(scores.isna())):
        row, column = missing[0]
        raise HarnessError(
            f'{name} has no score of "{scores.columns[column]}" on "{datasets[row]}".',
            "Fill it in, or remove that data set or classifier.",
        )
    notices = table.notices
    if any(len(sheet.scores) > 1 for sheet in table.sheets):
        sentence = "A classifier's score on a data set is its mean over the splits."
        notices += (RoutineNotice(sentence, "splits averaged"),)
    ranking = rank_over_datasets(
        scores.to_dict("list"),
        datasets,
        protocol=None,
        metric=metric.name,
        greater_is_better=metric.greater_is_better,
        ideal=metric.ideal,
        options=options,
    )
    return Results(
        kind="compare",
        options=options,
        config=plain(options),
        leaderboards=(),
        rankings=(ranking,),
        cautions=(*table.cautions, *find_ranking_cautions(ranking, options)),
        notices=notices,
        gate=decide_ranking_gate(ranking, options),
        versions=collect_versions(),
    )


def _read(
    frame: pd.DataFrame,
    name: str,
    names: Sequence[str] | None,
    options: Options,
    *,
    by_dataset: bool,
) -> tuple[ScoreTable, Metric]:
    """Read the table, and give its classifiers the user's `names` in their order of appearance."""
    table = read_score_table(frame, name, options, by_dataset=by_dataset)
    if names:
        own = dict.fromkeys(classifier for sheet in table.sheets for classifier in sheet.scores)
        if not len(names) == len(set(names)) == len(own):
            raise HarnessError(f"{name} holds {len(own)} classifiers.", "Give each its own name.")
        new = dict(zip(own, names, strict=True))
        sheets = (replace(one, scores=one.scores.rename(columns=new)) for one in table.sheets)
        table = replace(table, sheets=tuple(sheets))
    return settle_metric(table, name, options.rank_by)


def _require_enough_scores(scores: pd.DataFrame, place: str) -> None:
    if len(scores.columns) < 2:
        raise HarnessError(f"{place} holds fewer than two classifiers.", "Add another's scores.")
    if len(few := scores.columns[scores.count() < 2]):
        raise HarnessError(
            f'"{few[0]}" in {place} does not hold two or more scores.',
            "Give --folds a score for each split, or --datasets one for each data set.",
        )


def _check_empty_cells(scores: pd.DataFrame, place: str) -> list[Caution]:
    counts = scores.count()
    short = [f'"{name}" on {n}' for name, n in counts.items() if n < len(scores)]
    if not short:
        return []
    message = (
        f"{place} has {len(scores)} splits, but scores of {listing(short, 4)} only. "
        "A mean over fewer splits is not comparable with the others. Fill in the missing scores."
    )
    return [Caution("score_table", message)]


def _describe_splits(sheet: ScoreSheet, place: str, options: Options) -> tuple[float, str]:
    """Return the size of a test set over that of a training set, and the protocol in words."""
    n_repeats, n_folds = map(len, sheet.scores.index.levels)
    n_folds, share = options.protocol.folds or n_folds, options.protocol.test_size
    is_set = bool(options.protocol.folds or share)
    if not is_set and sheet.test_share and abs(sheet.test_share * n_folds - 1) > 0.05:
        share = sheet.test_share
    if share:
        return share / (1 - share), f"repeated {share:.0%} holdout"
    fix = "protocol.test_size to the share of rows that a split tests (0.37 for a bootstrap)."
    if n_folds < 2:
        raise HarnessError(
            f"each repeat in {place} has one split, of unknown size.",
            f"Set {fix} If they are seeds on one test set, use harness score --seed instead.",
        )
    if sheet.other_design and n_repeats == 1 and not (is_set or sheet.test_share):
        raise HarnessError(
            f'{place} says "{sheet.other_design}", so the size of its splits is unknown.',
            f"Set protocol.folds to the folds of one repeat, or {fix}",
        )
    protocol = f"{n_folds}-fold x {n_repeats}" if n_repeats > 1 else f"{n_folds}-fold"
    return 1 / (n_folds - 1), protocol
