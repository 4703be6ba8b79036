"""From scores on several data sets to ranks, pairwise tests and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.requirements import require_known_classifiers
from harness.arrays import Floats
from harness.cautions import Caution
from harness.errors import HarnessError
from harness.inference.family import list_pairs
from harness.inference.gate import Gate, GateCondition
from harness.inference.ranks import DIGITS, datasets_needed, friedman, wilcoxon
from harness.inference.verdicts import (
    Comparison,
    Tally,
    Verdict,
    adjust_p_values,
    side_of,
)
from harness.options import Options
from harness.results.ranking import Ranking
from harness.text import join_names, natural_order


def rank_over_datasets(
    scores: Mapping[str, Sequence[float]],
    datasets: Sequence[str],
    *,
    protocol: str | None,
    metric: str,
    greater_is_better: bool,
    options: Options,
    ideal: float | None = None,
) -> Ranking:
    """Rank classifiers, given each one's score on every data set.

    `protocol` is None if the scores come from a table. A metric with an `ideal` is replaced by the
    distance from it.
    """
    if ideal is not None:
        scores = {name: [abs(x - ideal) for x in column] for name, column in scores.items()}
        metric = f"distance of {metric} from {ideal:g}"
    require_known_classifiers(options, scores)
    table = np.column_stack([np.asarray(column, float) for column in scores.values()])
    overall = friedman(table, greater_is_better=greater_is_better, alpha=options.alpha)
    mean_ranks = dict(zip(scores, overall.mean_ranks, strict=True))
    order = sorted(scores, key=lambda name: (mean_ranks[name], natural_order(name)))
    sign = 1 if greater_is_better else -1
    signed = dict(zip(scores, sign * table.T, strict=True))
    ranking = Ranking(
        protocol=protocol or "given",
        metric=metric,
        greater_is_better=greater_is_better,
        datasets=tuple(datasets),
        scores=dict(zip(scores, map(tuple, table.T.tolist()), strict=True)),
        mean_ranks={name: mean_ranks[name] for name in order},
        tallies={
            name: _tally(signed[name], [signed[other] for other in order if other != name])
            for name in order
        },
        friedman=overall,
        comparisons={
            (one.a, one.b): one for one in _compare_pairs(signed, mean_ranks, metric, sign, options)
        },
        baseline=options.compare.baseline,
        from_table=protocol is None,
    )
    return replace(ranking, verdict=_write_verdict(ranking, options))


def find_ranking_cautions(ranking: Ranking, options: Options) -> list[Caution]:
    """Say if there are too few data sets for any pair to differ significantly."""
    n_pairs = len(ranking.comparisons) if options.compare.adjust == "holm" else 1
    needed = datasets_needed(n_pairs, options.alpha, options.compare.sides)
    if len(ranking.datasets) >= needed:
        return []
    with_baseline = datasets_needed(len(ranking.ranked) - 1, options.alpha, options.compare.sides)
    can_baseline_help = ranking.baseline is None and with_baseline <= len(ranking.datasets)
    remedy = ", or fewer pairs: set compare.baseline" if can_baseline_help else ""
    message = (
        f"With {len(ranking.datasets)} data sets no pair can reach p < {options.alpha:g}, even by "
        f"winning on all. It takes {needed}{remedy}."
    )
    return [Caution("few_datasets", message)]


def decide_ranking_gate(ranking: Ranking, options: Options) -> Gate | None:
    """Decide `compare.gate` by a one-sided test over the data sets, if it is set."""
    compare, sign = options.compare, 1 if ranking.greater_is_better else -1
    if compare.limits:
        raise HarnessError(
            "compare.at_least and .at_most need intervals, which scores by data set do not give.",
            "Compare the runs or their predictions, or leave those keys out.",
        )
    if compare.gate is None or compare.baseline is None:
        candidate = compare.gate or ranking.ranked[0]
        return Gate.of(candidate, None, ranking.metric, []) if compare.fail_on else None
    own, baseline = (sign * np.array(ranking.scores[n]) for n in (compare.gate, compare.baseline))
    p = wilcoxon(own + (compare.margin or 0), baseline, alternative="greater").p
    passed = p < options.alpha or (compare.margin is not None and np.array_equal(own, baseline))
    claim = f"no more than {compare.margin:g} worse" if compare.margin else "better"
    if not passed:
        claim = f"not shown to be {claim}"
    reason = f"it is {claim} over the data sets (one-sided p = {p:.3g})"
    condition = GateCondition(
        kind="baseline",
        metric=ranking.metric,
        passed=bool(passed),
        reason=reason,
        limit=0.0 - (compare.margin or 0.0),
        value=float(np.mean(own - baseline)),
        p=p,
    )
    return Gate.of(compare.gate, compare.baseline, ranking.metric, [condition])


def _tally(own: Floats, rivals: Sequence[Floats]) -> Tally:
    leads = (own - np.array(rivals)).round(DIGITS)
    return Tally(int((leads > 0).sum()), int((leads == 0).sum()), int((leads < 0).sum()))


def _compare_pairs(
    signed: Mapping[str, Floats],
    mean_ranks: Mapping[str, float],
    metric: str,
    sign: int,
    options: Options,
) -> Iterator[Comparison]:
    """Test each pair. A win needs a significant Wilcoxon test that agrees with the mean ranks."""
    pairs = list_pairs(list(signed), options.compare.baseline)
    side = side_of(options.compare.alternative, sign)
    tests = [wilcoxon(sign * signed[a], sign * signed[b], alternative=side) for a, b in pairs]
    adjusted = adjust_p_values([test.p for test in tests], options).tolist()
    for (a, b), test, p_adjusted in zip(pairs, tests, adjusted, strict=True):
        verdict: Verdict = "identical" if np.array_equal(signed[a], signed[b]) else "inconclusive"
        if p_adjusted < options.alpha:
            a_is_ahead = wilcoxon(signed[a], signed[b], alternative="greater").p < 0.5
            if a_is_ahead and mean_ranks[a] < mean_ranks[b]:
                verdict = "a_better"
            elif not a_is_ahead and mean_ranks[b] < mean_ranks[a]:
                verdict = "b_better"
        yield Comparison(
            metric=metric,
            a=a,
            b=b,
            test=test,
            p_adjusted=p_adjusted,
            verdict=verdict,
            tally=_tally(signed[a], [signed[b]]),
        )


def _write_verdict(ranking: Ranking, options: Options) -> str:
    best, *rest = ranking.ranked
    relations = {name: one.relation for name in rest if (one := ranking.standing(best, name))}
    sentence = (
        f"{best} {'shares' if ranking.lead_is_shared else 'has'} the best mean rank "
        f"({ranking.mean_ranks[best]:.2f}) over {len(ranking.datasets)} data sets"
    )
    if beaten := [name for name, relation in relations.items() if relation == "better"]:
        sentence += f" and beats {join_names(beaten)}"
    sentences = [f"{sentence}."]
    if undecided := [name for name in relations if name not in beaten]:
        sentences.append(f"It is not shown to beat {join_names(undecided)}.")
    if len(rest) > 1:  # For two classifiers, Friedman's test would only be a rough sign test.
        p = ranking.friedman.p
        finding = "that the ranks differ" if p < options.alpha else "no difference in ranks"
        sentences.append(f"Friedman's test finds {finding} (p = {p:.2g}).")
    return " ".join(sentences)
