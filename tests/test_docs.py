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

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCALED_DOWN = {"README": ["classifiers.forest.estimator.n_estimators=5", "protocol.repeats=1"]}
SCALED_DOWN["protocols"] = ["protocol.repeats=5"]
SCALED_DOWN["data"] = ["protocol.repeats=1"]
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
    """A block that opens with a file's name is that file. CI itself runs the `make` lines."""
    monkeypatch.chdir(tmp_path)
    # Workers would spend longer on their imports than on these fits, and give the same numbers.
    monkeypatch.setattr(session, "open_executor", lambda *_, **__: InlineExecutor())
    monkeypatch.setattr("harness.inference.metric_scores.N_RESAMPLES_OF_CUSTOM_METRIC", 30)
    for kind, text in blocks(page):
        if named := re.match(r"# (\S+\.(?:yaml|csv))\n", text):
            (tmp_path / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / named[1]).write_text(text[named.end() :])
        elif kind == "python":
            exec(compile(text, page.name, "exec"), {"__name__": "__main__"})
        elif kind == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "make":
                    assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
                else:
                    assert Path(program).name == "harness"
                    arguments += SCALED_DOWN.get(page.stem, [])
                    if "protocol=kfold" in arguments:
                        arguments.append("protocol.folds=3")
                    ran = run(tmp_path, *arguments, tracked=page.stem == "mlflow")
                    if arguments[0] == "predict":
                        assert len(pd.read_csv(arguments[-1])) == len(pd.read_csv(arguments[2]))
                    elif arguments[0] not in ("cache", "examples", "list"):
                        assert ran.index["verdict"].split()[0] in ran.out


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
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
