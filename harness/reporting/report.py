"""Results as one page of HTML."""

from html import escape
from pathlib import Path

from harness.reporting.terminal import as_text
from harness.results import Results


def notebook_html(results: Results) -> str:
    return f"<pre>{escape(as_text(results))}</pre>"


def write(results: Results, folder: Path) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    (folder / "report.html").write_text(notebook_html(results), encoding="utf-8")
