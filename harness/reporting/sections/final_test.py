"""The test on the rows that were set aside, and the rows that each final model was fitted on."""

import math
from collections import defaultdict
from collections.abc import Iterator

from harness.reporting import cells
from harness.reporting.blocks import Block, Column, Group, Table, Text
from harness.reporting.plain_words import count_digits
from harness.reporting.section import Section
from harness.reporting.sections.subgroups import tabulate_subgroups
from harness.results import Results
from harness.text import format_level, format_number, join_words


def state_final_test(results: Results) -> Iterator[Text]:
    """Set the winner's final score beside the study's. The winner stays the same, come what may."""
    if results.confirmation is None:
        return
    study, final = results.leaderboards[0], results.confirmation.leaderboards[0]
    winner, digits = study.ranked[0], count_digits(study)
    n_rows = len(final.benchmark.partition.test_rows)
    found, level = final.estimate(winner), format_level(results.options.level)
    if math.isnan(found.value):
        text = f"{winner} has no {final.rank_by} on the {n_rows:,} rows set aside ({found.note})."
        yield Text(text, "bad", "Final test")
        return
    text = (
        f"On the {n_rows:,} rows set aside, {winner} has {final.rank_by} "
        f"{format_number(found.value, digits)}"
    )
    if not math.isnan(found.low):
        low, high = (format_number(end, digits) for end in (found.low, found.high))
        text += f" ({level} CI {low} to {high})"
    text += f", against {format_number(study.estimate(winner).value, digits)} in the study."
    if final.baseline and (standing := final.standing(winner, final.baseline)):
        lead = cells.make_lead_cell(final, standing)
        finding = cells.make_standing_cell(standing, results.options.alpha)
        text += f" Against {final.baseline} there: {finding}, with a lead of {lead}."
    yield Text(text, "strong", "Final test")


def tabulate_final_test(results: Results) -> Iterator[Block]:
    """Show every metric of the final test beside the study's."""
    if (confirmation := results.confirmation) is None:
        return
    study, final = results.leaderboards[0], confirmation.leaderboards[0]
    metrics, winner = list(final.greater_is_better), study.ranked[0]
    shown = [
        (f"{winner} in the study", study, winner),
        (f"{winner} in the final test", final, winner),
    ]
    shown += [(f"{name} in the final test", final, name) for name in final.order if name != winner]
    columns = [
        Column(title, [cells.make_estimate_cell(name, own.estimate(name, m)) for m in metrics])
        for title, own, name in shown
    ]
    note = (
        "The final test is of one fitted model, and was made after the winner was chosen. It "
        "confirms only once: a model that is changed after a look at these rows needs new ones."
    )
    yield Table([Column.of("metric", metrics, "words"), *columns], notes=[note])
    if tables := list(tabulate_subgroups(final, confirmation)):
        yield Group("Subgroups in the final test", tables, folded=True)


def state_fitted_rows(results: Results) -> Iterator[Text]:
    names_by_rows = defaultdict(list)
    for name, rows in results.fitted_on.items():
        names_by_rows[rows].append(name)
    for rows, names in names_by_rows.items():
        text = f"{join_words(names)} {'were' if names[1:] else 'was'} fitted on {rows}."
        yield Text(text, label="Final models" if names[1:] else "Final model")


FINAL_SCORE = Section(
    name="final_score", title="Verdict", for_results=state_final_test, place="conclusion"
)
FINAL_MODELS = Section(
    name="final_models", title="Verdict", for_results=state_fitted_rows, place="conclusion"
)
FINAL_TEST = Section(
    name="final_test",
    title="Final test",
    for_results=tabulate_final_test,
    outputs=("summary", "html"),
)
