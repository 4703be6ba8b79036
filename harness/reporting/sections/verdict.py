"""The conclusion: the headline numbers, the verdict, the gate and the cautions."""

import math
from collections.abc import Iterator

from harness.inference.gate import Gate, GateCondition
from harness.reporting import cells
from harness.reporting.blocks import Block, Cell, Column, Facts, Group, Table, Text
from harness.reporting.plain_words import count_digits
from harness.reporting.section import Section
from harness.reporting.wording import label_leaderboards
from harness.results import Leaderboard, Ranking, Results
from harness.text import format_number

MAX_UNFOLDED = 8


def show_headline(results: Results) -> Iterator[Facts]:
    """Say what won, by how much, and whether to believe it."""
    if len(results.leaderboards) == 1:
        if results.leaderboards[0].ranked:
            yield _summarise_leaderboard(results.leaderboards[0], results.options.alpha)
    elif len(results.rankings) == 1:
        yield _summarise_ranking(results.rankings[0], results.options.alpha)


def _summarise_leaderboard(leaderboard: Leaderboard, alpha: float) -> Facts:
    best, digits = leaderboard.ranked[0], count_digits(leaderboard)
    estimate = leaderboard.estimate(best)
    facts = {f"{leaderboard.rank_by} of {best}": cells.make_estimate_cell(best, estimate, digits)}
    if estimate.method in estimate.extras:
        centre = format_number(estimate.extras[estimate.method], digits)
        facts["centre of that interval"] = Cell(centre, estimate.method)
    if "bbc_cv" in estimate.extras:
        corrected = format_number(estimate.extras["bbc_cv"], digits)
        facts["corrected for selection"] = Cell(corrected, "bbc_cv")
    rivals = (name for name in (leaderboard.baseline, *leaderboard.ranked) if name != best)
    rival = next((name for name in rivals if name is not None), None)
    if rival is not None and (standing := leaderboard.standing(best, rival)):
        if not math.isnan(standing.difference):
            facts[f"its lead over {rival}"] = cells.make_lead_cell(leaderboard, standing)
        facts["by the paired test"] = cells.make_standing_cell(standing, alpha)
    return Facts(facts)


def _summarise_ranking(ranking: Ranking, alpha: float) -> Facts:
    best = ranking.ranked[0]
    tests = [test for pair, test in ranking.comparisons.items() if best in pair]
    n_beaten = sum(test.winner == best for test in tests)
    rank = Cell(f"{ranking.mean_ranks[best]:.2f}", f"among {len(ranking.ranked)}")
    wins = Cell(f"{n_beaten} of {len(tests)}", f"by Wilcoxon's test at {alpha:g}")
    return Facts({f"mean rank of {best}": rank, "tested rivals that it beats": wins})


def _list_verdicts(results: Results) -> list[Text]:
    """Give the verdict of each ranking over data sets, or else of each leaderboard."""
    verdicts = [Text(ranking.verdict, label=ranking.protocol) for ranking in results.rankings]
    if not verdicts:
        labelled = zip(results.leaderboards, label_leaderboards(results.leaderboards), strict=True)
        verdicts = [Text(leaderboard.verdict, label=label) for leaderboard, label in labelled]
    return verdicts if len(verdicts) > 1 else [Text(results.verdict)]


def state_verdicts(results: Results) -> Iterator[Block]:
    return _fold_excess(_list_verdicts(results), "verdicts")


def state_several_verdicts(results: Results) -> Iterator[Block]:
    """In the report, the verdict of a single leaderboard stands below its table instead."""
    if len(results.leaderboards) != 1:
        yield from state_verdicts(results)


def state_own_verdict(leaderboard: Leaderboard, results: Results) -> Iterator[Text]:
    yield Text(leaderboard.verdict, label="Verdict")


def state_gate(results: Results) -> Iterator[Text]:
    if gate := results.gate:
        subject = gate.candidate or "No classifier"
        if gate.baseline is not None:
            subject += f" against {gate.baseline} on {gate.metric}"
        text = f"{subject}: {gate.reason}."
        if gate.passed and len(gate.conditions) > 1:
            text = f"{gate.candidate} meets all {len(gate.conditions)} conditions."
        yield Text(text, "good", "Gate passed") if gate.passed else Text(text, "bad", "Gate failed")


def tabulate_gate(results: Results) -> Iterator[Table]:
    """List the conditions of a gate that has several."""
    if results.gate is None or len(conditions := results.gate.conditions) < 2:
        return
    outcomes = [
        Cell("met", tone="good") if c.passed else Cell("not met", tone="bad") for c in conditions
    ]
    columns = [
        Column.of("condition", (_name_condition(c, results.gate) for c in conditions), "words"),
        Column.of(
            "estimate", ("" if c.value is None else format_number(c.value) for c in conditions)
        ),
        Column.of(
            "one-sided bound",
            ("" if c.bound is None else format_number(c.bound) for c in conditions),
        ),
        Column("outcome", outcomes, "words"),
    ]
    yield Table(columns, f"The gate's conditions for {results.gate.candidate}")


def _name_condition(condition: GateCondition, gate: Gate) -> str:
    if condition.kind == "fail_on":
        return f"no caution {condition.metric}"
    limit = f"{condition.limit or 0:.15g}"
    if condition.kind == "baseline":
        return f"lead over {gate.baseline} in {condition.metric} above {limit}"
    where = " in the final test" if condition.in_final_test else ""
    return f"{condition.metric} {condition.kind.replace('_', ' ')} {limit}{where}"


def list_cautions(results: Results) -> Iterator[Block]:
    cautions = [Text(one.message, "doubt", f"caution [{one.code}]") for one in results.cautions]
    return _fold_excess(cautions, "cautions")


def _fold_excess(texts: list[Text], noun: str) -> Iterator[Block]:
    yield from texts[:MAX_UNFOLDED]
    if excess := texts[MAX_UNFOLDED:]:
        yield Group(f"More {noun} ({len(excess):,})", excess, folded=True)


HEADLINE = Section(
    name="headline",
    title="Verdict",
    for_results=show_headline,
    outputs=("html",),
    place="conclusion",
)
GATE_BANNER = Section(
    name="gate_banner",
    title="Verdict",
    for_results=state_gate,
    outputs=("html",),
    place="conclusion",
)
VERDICTS = Section(
    name="verdicts",
    title="Verdict",
    for_results=state_verdicts,
    outputs=("terminal", "summary", "mlflow"),
    place="conclusion",
)
SEVERAL_VERDICTS = Section(
    name="several_verdicts",
    title="Verdict",
    for_results=state_several_verdicts,
    outputs=("html",),
    place="conclusion",
)
OWN_VERDICT = Section(
    name="own_verdict",
    title="Leaderboard",
    for_leaderboard=state_own_verdict,
    outputs=("html",),
    repeated_in=(),
)
GATE = Section(
    name="gate",
    title="Verdict",
    for_results=state_gate,
    outputs=("terminal", "summary", "mlflow"),
    place="conclusion",
)
GATE_CONDITIONS = Section(
    name="gate_conditions",
    title="Verdict",
    for_results=tabulate_gate,
    place="conclusion",
)
CAUTIONS = Section(name="cautions", title="Cautions", for_results=list_cautions, place="conclusion")
