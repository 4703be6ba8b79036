"""The HTML report. Its modules load matplotlib and jinja2, so they are imported on first use."""

from pathlib import Path

from harness.results import Results


def write(results: Results, folder: Path) -> None:
    """Write report.html, and each of its figures into figures/."""
    from harness.reporting.page.rendering import render

    page = render(results, whole=True)
    (folder / "figures").mkdir(exist_ok=True)
    for name, svg in page.figures.items():
        (folder / "figures" / f"{name}.svg").write_text(svg, encoding="utf-8")
    (folder / "report.html").write_text(page.html, encoding="utf-8")


def notebook_html(results: Results) -> str:
    """Return the report as a fragment whose styles do not reach the page around it."""
    from harness.reporting.page.rendering import render

    return render(results, whole=False).html
