"""Results as Markdown."""

import re
from pathlib import Path

from harness.reporting.terminal import as_text
from harness.results import Results


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", text)


def write(results: Results, folder: Path) -> None:
    (folder / "summary.md").write_text(escape_markdown(as_text(results)), encoding="utf-8")
