"""The manual's commands and examples run, page by page, and its tables are complete."""

import re
import shlex
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest

from harness.cautions import CODES
from harness.fitting.executors.base import InlineExecutor
from harness.options import Classifier, Options, Preprocess, Tune
from harness.workflows import session
from tests.command import run
from tests.tracking.helpers import GLOBAL_STORE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCALED_DOWN = {"protocols": ["protocol.repeats=5"], "data": ["protocol.repeats=1"]}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    """Return each block's language and text. An edit to harness's own source cannot run alone."""
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())
    return [(kind, text) for kind, text in found if not text.startswith("# In harness/")]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python"} & {kind for kind, _ in blocks(page)}],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A block that opens with a file's name is that file. An `output` quotes the last command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(GLOBAL_STORE, None)  # An example chooses MLflow's store for the process.
    # Workers would spend longer on their imports than on these fits, and give the same numbers.
    monkeypatch.setattr(session, "open_executor", lambda *_, **__: InlineExecutor())
    monkeypatch.setattr("harness.inference.metric_scores.N_RESAMPLES_OF_CUSTOM_METRIC", 30)
    is_quoted, ran = any(kind == "output" for kind, _ in blocks(page)), None
    for kind, text in blocks(page):
        if named := re.match(r"# (\S+\.(?:yaml|csv))\n", text):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(text[named.end() :])
        elif kind == "python":
            exec(compile(text, page.name, "exec"), {"__name__": "__main__"})
        elif kind == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                ran = run_line(line, page, tmp_path, is_quoted) or ran
        elif kind == "output":
            for excerpt in text.split("\n...\n"):
                assert without_layout(excerpt) in without_layout(ran.err + ran.out)


def run_line(line, page, folder, is_quoted):
    """Run one line of a shell. CI itself installs harness, and runs the targets of make."""
    program, *arguments = shlex.split(line, comments=True)
    if program == ".":
        assert arguments == [".venv/bin/activate"]
        return None
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        return run(folder) if arguments == ["demo"] else None
    assert program == "harness"
    if arguments[:1] not in (["examples"], ["list"], ["cache"]) and not is_quoted:
        arguments += SCALED_DOWN.get(page.stem, [])
        if "protocol=kfold" in arguments:
            arguments.append("protocol.folds=3")
    status = re.search(r"# exits with (\d)", line)
    ran = run(
        folder, *arguments, status=int(status[1]) if status else 0, tracked=page.stem == "mlflow"
    )
    if arguments[:1] == ["predict"]:
        assert len(pd.read_csv(arguments[-1])) == len(pd.read_csv(arguments[2]))
    elif arguments[:1] not in (["examples"], ["list"], ["cache"], ["sync"]):
        assert ran.index["verdict"].split()[0] in ran.out
    return ran


def without_layout(text):
    """Ignore line breaks, and all that depends on how long the fits took."""
    timed = r"[\d.]+ s\b|They take about as long to fit\.|\w+ is the quick[\w ]+ to fit\."
    return " ".join(re.sub(timed, "", " ".join(text.split())).split())


@every_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()


def test_every_caution_has_a_row():
    listed = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/cautions.md").read_text())
    source = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.py"))
    codes = re.findall(r'\b(?:Caution|Check)\(\s*(?:code=)?"(\w+)"', source)
    assert sorted(listed) == sorted(set(codes)) == sorted(CODES)


def test_every_key_is_documented():
    words = set(
        re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", " ".join(map(Path.read_text, PAGES)))))
    )
    top = asdict(Options())
    groups = [
        top,
        asdict(Preprocess()),
        asdict(Tune()),
        asdict(Classifier()),
        *(v for v in top.values() if isinstance(v, dict)),
    ]
    assert {key for group in groups for key in group} <= words
