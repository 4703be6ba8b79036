"""Scores over several data sets -> ranks, pairwise tests and a verdict."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.inference.ranks import DIGITS, Friedman, datasets_needed, friedman, wilcoxon
from harness.inference.verdicts import Comparison, Gate, Verdict, adjusted_p, pairings, side_of
from harness.options import Options
from harness.results import Ranking
from harness.results.tables import ACROSS, table
from harness.study.choices import check_names
from harness.study.rows import Row, comparison_row
from harness.study.verdict import spoken


@dataclass(frozen=True, eq=False)
class Ranked:
    ranking: Ranking
    cautions: list[Caution]
    gate: Gate | None


def rank(scores: pd.DataFrame, protocol: str, metric: str, sign: int, options: Options) -> Ranked:
    """Rank a full table with one row per data set and one column per classifier."""
    names = list(scores.columns)
    check_names(options, names)
    overall = friedman(scores, greater_is_better=sign > 0, alpha=options.alpha)
    mean_ranks = dict(sorted(zip(names, overall.mean_ranks, strict=True), key=lambda item: item[1]))
    merits = sign * scores
    comparisons = list(_comparisons(scores, mean_ranks, sign, options))
    tests = [comparison_row(metric, c) | _tally(merits[[c.b]], merits[c.a]) for c in comparisons]
    ranks = [
        {"classifier": name, "mean_rank": mean, "datasets": len(scores)}
        | _tally(merits.drop(columns=name), merits[name])
        | {"friedman_chi2": overall.chi2, "friedman_p": overall.p}
        | {"iman_davenport_f": overall.f, "iman_davenport_p": overall.f_p}
        for name, mean in mean_ranks.items()
    ]
    ranking = Ranking(
        protocol=protocol,
        metric=metric,
        greater_is_better=sign > 0,
        scores=scores,
        friedman=overall,
        ranks=table("ranks", ranks, protocol=protocol, metric=metric),
        comparisons=table("comparisons", tests, dataset=ACROSS, protocol=protocol),
        verdict=_verdict(mean_ranks, comparisons, overall, len(scores), options),
    )
    return Ranked(
        ranking, list(_too_few(len(scores), len(tests), options)), _gate(merits, metric, options)
    )


def _tally(others: pd.DataFrame, own: pd.Series) -> Row:
    signs = Counter(np.sign(others.rsub(own, axis=0).to_numpy().round(DIGITS)).ravel().tolist())
    return {"wins": signs[1], "ties": signs[0], "losses": signs[-1]}


def _comparisons(
    scores: pd.DataFrame, mean_ranks: dict[str, float], sign: int, options: Options
) -> Iterator[Comparison]:
    pairs = pairings(list(scores.columns), options.compare.baseline)
    side = side_of(options.compare.alternative, sign)
    tests = [wilcoxon(scores[a], scores[b], alternative=side) for a, b in pairs]
    for (a, b), test, p_adjusted in zip(pairs, tests, adjusted_p(tests, options), strict=True):
        verdict: Verdict = "identical" if scores[a].equals(scores[b]) else "inconclusive"
        ahead = wilcoxon(sign * scores[a], sign * scores[b], alternative="greater").p < 0.5
        lead = mean_ranks[b] - mean_ranks[a]
        if p_adjusted < options.alpha and (lead > 0 if ahead else lead < 0):
            verdict = "a_better" if ahead else "b_better"
        yield Comparison(a=a, b=b, test=test, p_adjusted=p_adjusted, verdict=verdict)


def _verdict(
    mean_ranks: dict[str, float],
    tests: list[Comparison],
    overall: Friedman,
    datasets: int,
    options: Options,
) -> str:
    best, second, *_ = mean_ranks
    rivals = {c.b if c.a == best else c.a: c for c in tests if best in (c.a, c.b)}
    wins = {
        name for name, c in rivals.items() if c.verdict == f"{'a' if c.a == best else 'b'}_better"
    }
    beaten = [name for name in mean_ranks if name in wins]
    leads = "shares" if mean_ranks[best] == mean_ranks[second] else "has"
    sentence = (
        f"{best} {leads} the best mean rank ({mean_ranks[best]:.2f}) over {datasets} data sets"
    )
    sentences = [f"{sentence} and beats {spoken(beaten)}." if beaten else f"{sentence}."]
    if undecided := [name for name in mean_ranks if name in rivals and name not in beaten]:
        sentences.append(f"It is not shown to beat {spoken(undecided)}.")
    if len(mean_ranks) == 2:
        return " ".join(sentences)  # Friedman's test would only be a rough sign test.
    finding = (
        "finds that the ranks differ"
        if overall.p < options.alpha
        else "finds no difference in ranks"
    )
    return " ".join([*sentences, f"Friedman's test {finding} (p = {overall.p:.2g})."])


def _too_few(datasets: int, pairs: int, options: Options) -> Iterator[Caution]:
    family = pairs if options.compare.adjust == "holm" else 1
    needed = datasets_needed(family, options.alpha, options.compare.sides)
    if datasets < needed:
        yield Caution(
            "few_datasets",
            f"With {datasets} data sets no pair can reach p < {options.alpha:g}, even by winning "
            f"on all. It takes {needed}, or fewer pairs (compare.baseline).",
        )


def _gate(merits: pd.DataFrame, metric: str, options: Options) -> Gate | None:
    candidate, baseline, margin = (
        options.compare.gate,
        options.compare.baseline,
        options.compare.margin,
    )
    if candidate is None or baseline is None:
        return None
    p = wilcoxon(merits[candidate] + (margin or 0), merits[baseline], alternative="greater").p
    passed = p < options.alpha or (
        margin is not None and merits[candidate].equals(merits[baseline])
    )
    claim = f"no more than {margin:g} worse" if margin else "better"
    shown = "" if passed else "not shown to be "
    reason = f"it is {shown}{claim} over the data sets (one-sided p = {p:.3g})"
    return Gate(candidate, baseline, metric, passed, reason)
