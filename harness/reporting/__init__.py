"""Results for people to read: in a terminal, as Markdown, LaTeX and HTML, and in MLflow.

`sections` lists what there is to say, as the values in `blocks`. `outline` picks and orders the
sections of one output, and `render` turns their blocks into its format.
"""

from harness.reporting.files import write_report, write_summary
from harness.reporting.progress import progress_bar
from harness.reporting.render.html import render_notebook
from harness.reporting.render.markdown import escape_markdown
from harness.reporting.render.mlflow import RunDescription, describe_gate, describe_run
from harness.reporting.render.terminal import format_results, print_results
from harness.reporting.standings import describe_standing
from harness.reporting.wording import describe_job

__all__ = [
    "RunDescription",
    "describe_gate",
    "describe_job",
    "describe_run",
    "describe_standing",
    "escape_markdown",
    "format_results",
    "print_results",
    "progress_bar",
    "render_notebook",
    "write_report",
    "write_summary",
]
