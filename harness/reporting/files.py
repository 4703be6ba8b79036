"""The files of a run's folder that are for people to read."""

from pathlib import Path

from harness.reporting.outline import list_leaderboard_tables
from harness.reporting.render import html, latex, markdown
from harness.results import Results


def write_summary(results: Results, folder: Path) -> None:
    """Write summary.md, leaderboard.md and leaderboard.tex. No figure is drawn."""
    tables = list_leaderboard_tables(results)
    files = {
        "summary.md": markdown.render_summary(results),
        "leaderboard.md": markdown.render_blocks(tables),
        "leaderboard.tex": latex.render_tables(tables),
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def write_report(results: Results, folder: Path) -> None:
    """Write report.html, and each of its figures into figures/."""
    page = html.render_page(results)
    (folder / "figures").mkdir(exist_ok=True)
    for name, svg in page.figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
    (folder / "report.html").write_text(page.html, encoding="utf-8")
