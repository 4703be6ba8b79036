"""Results as the description of an MLflow run. This module does not use MLflow itself."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.reporting.blocks import Block, Group, Table, Text, select_textual
from harness.reporting.outline import build_outline
from harness.reporting.render.markdown import escape_markdown
from harness.reporting.sections.verdict import state_gate
from harness.results import Results
from harness.text import escape_controls, truncate_text

# MLflow keeps 8,000 characters of a description, so no one paragraph may fill it.
_MAX_LENGTH = 2500


class RunDescription(NamedTuple):
    """Markdown for a run's description, in two parts so that links can go between them.

    Attributes:
        verdict: The advice that opens every output, with a paragraph for each of its blocks.
        remarks: Lines for a list, such as the tests' verdict, the gate and the first cautions.
    """

    verdict: str
    remarks: list[str]


def describe_run(results: Results) -> RunDescription:
    """Describe a run in the terminal's words. The first section leads, and the rest are remarks."""
    first, *rest = (group for part in build_outline(results, "mlflow") for group in part)
    lead = "\n".join(escape_controls(_to_line(block)) for block in select_textual([first]))
    paragraphs = truncate_text(lead, _MAX_LENGTH).split("\n")
    remarks = (block for group in rest for block in _select_unfolded(group.blocks))
    return RunDescription(
        "\n\n".join(map(escape_markdown, paragraphs)),
        [escape_markdown(truncate_text(_to_line(remark), _MAX_LENGTH)) for remark in remarks],
    )


def describe_gate(results: Results) -> Text | None:
    """Return the terminal's line about the gate, which names the classifier that it checked."""
    return next(state_gate(results), None)


def _select_unfolded(blocks: Iterable[Block]) -> Iterator[Text | Table]:
    """A description is short and cannot fold, so what the report folds away is left out."""
    for block in blocks:
        if isinstance(block, Text | Table):
            yield block
        elif isinstance(block, Group) and not block.folded:
            yield from _select_unfolded(block.blocks)


def _to_line(block: Text | Table) -> str:
    if isinstance(block, Text):
        return str(block)
    titles = [column.title for column in block.columns[1:]]
    rows = []
    for name, *cells in block.rows:
        values = ", ".join(f"{title} {cell}" for title, cell in zip(titles, cells, strict=True))
        rows.append(f"{name} ({values})" if values else str(name))
    return str(Text("; ".join(rows), label=block.title))
