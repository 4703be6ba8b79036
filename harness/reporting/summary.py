"""The summary in Markdown, and the leaderboard in Markdown and LaTeX."""

from dataclasses import replace
from pathlib import Path

from harness.reporting import latex, markdown, outline
from harness.reporting.blocks import Block, Table
from harness.reporting.leaderboard import leaderboard
from harness.reporting.markdown import escape_markdown
from harness.results import Results

__all__ = ["escape_markdown", "write"]


def write(results: Results, folder: Path) -> None:
    standings = list(outline.standings(results))
    tables = [replace(table, title=table.title or outline.subject(results)) for table in standings]
    if len(results.panels) > 1:
        tables += [
            replace(leaderboard(panel, results.options), title=outline.described(panel))
            for panel in results.panels
        ]
    files = {
        "summary.md": _summary(results, standings),
        "leaderboard.md": markdown.render(tables),
        "leaderboard.tex": latex.render(tables),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _summary(results: Results, standings: list[Table]) -> str:
    sections: dict[str, list[Block]] = {
        "Verdict": [*outline.verdicts(results), *outline.gate(results)],
        "Cautions": [*outline.cautions(results)],
        "Leaderboard": [*standings, *outline.particulars(results)],
        "Detected or assumed": [*outline.notices(results)],
    }
    parts = [f"# {escape_markdown(results.options.name)}\n"]
    parts.append(f"{escape_markdown(outline.header(results))}\n")
    parts += [f"## {title}\n\n{markdown.render(body)}" for title, body in sections.items() if body]
    return "\n".join(parts)
