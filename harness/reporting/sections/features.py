"""What some features are worth: the same classifier with them against without."""

from collections.abc import Iterator
from itertools import permutations

from harness.benchmark import ClassifierResult
from harness.reporting import cells
from harness.reporting.blocks import Column, Table
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_level, join_words, name_column


def _differ_only_in_columns(first: ClassifierResult, second: ClassifierResult) -> bool:
    a, b = first.info, second.info
    swept = (a.settings.keys() & b.settings.keys()) - {"columns", "drop"}
    return (
        (a.estimator, first.predictions.rule) == (b.estimator, second.predictions.rule)
        and a.params | {"columns": ""} == b.params | {"columns": ""}
        and all(a.settings[key] == b.settings[key] for key in swept)
    )


def tabulate_features(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    """List the pairs that were compared, where one has all the other's features and more."""
    benchmark, pairs, added, standings = leaderboard.benchmark, [], [], []
    features = benchmark.dataset.feature_names
    ranked = {name: benchmark.classifiers[name] for name in leaderboard.ranked}
    if all(one.info.columns is None for one in ranked.values()):
        return
    for (a, first), (b, second) in permutations(ranked.items(), 2):
        more, fewer = first.info.columns or features, set(second.info.columns or features)
        standing = leaderboard.standing(a, b)
        if standing and fewer < set(more) and _differ_only_in_columns(first, second):
            pairs.append((a, b))
            added.append(
                join_words((name_column(name) for name in more if name not in fewer), most=4)
            )
            standings.append(standing)
    if not pairs:
        return
    differences = [cells.make_lead_cell(leaderboard, standing) for standing in standings]
    columns = [
        Column.of("features", added, "words"),
        cells.make_names_column((a for a, _ in pairs), "with"),
        cells.make_names_column((b for _, b in pairs), "without"),
        Column(f"lead with them ({format_level(results.options.level)} CI)", differences),
        Column(
            "with is",
            [cells.make_standing_cell(s, results.options.alpha) for s in standings],
            "words",
        ),
    ]
    notes = cells.explain_lead(leaderboard)
    yield Table(columns, f"What features add to {leaderboard.rank_by}", notes).truncate(
        cells.MAX_PAIRS, len(columns)
    )


FEATURES = Section(
    name="features",
    title="What features add",
    for_leaderboard=tabulate_features,
    repeated_in=("html",),
)
