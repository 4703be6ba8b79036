import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness.cautions import Caution
from harness.reporting import (
    describe_job,
    describe_run,
    describe_standing,
    escape_markdown,
    render_notebook,
    sections,
    write_summary,
)
from harness.reporting.blocks import Column, Gallery, Picture, Table, Text
from harness.reporting.section import Section
from harness.results import Job
from harness.results.folder import write_results

PACKAGE = Path(harness.__file__).parent
SHOW_EVERY_OUTPUT = """
from pathlib import Path
import harness
from harness import reporting
results = harness.load("run")
reporting.write_summary(results, Path())
reporting.write_report(results, Path())
Path("terminal.txt").write_text(repr(results))
Path("mlflow.txt").write_text("\\n".join(reporting.describe_run(results).remarks))
"""


@pytest.fixture
def add_section(monkeypatch):
    def add(**fields):
        section = Section(name="trial", title="Trial", **fields)
        monkeypatch.setattr(sections, "SECTIONS", (*sections.SECTIONS, section))

    return add


def render_all(results, folder):
    write_summary(results, folder)
    return {
        "terminal": repr(results),
        "summary": (folder / "summary.md").read_text(encoding="utf-8"),
        "html": render_notebook(results),
        "mlflow": "\n".join(describe_run(results).remarks),
        "tables": (folder / "leaderboard.md").read_text(encoding="utf-8"),
    }


def test_the_documented_section_needs_one_file_and_its_line_in_the_registry(made, tmp_path):
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text(encoding="utf-8")
    source = re.search(r"### A section.*?```python\n(.*?)```", page, re.DOTALL)[1]
    folder = shutil.copytree(PACKAGE, tmp_path / "harness") / "reporting" / "sections"
    (folder / "slowest.py").write_text(source)
    registry = (folder / "__init__.py").read_text()
    registry = registry.replace("    sweep,\n", "    slowest,\n    sweep,\n")
    registry = registry.replace("    sweep.SWEEP,\n", "    sweep.SWEEP,\n    slowest.SLOWEST,\n")
    (folder / "__init__.py").write_text(registry)
    (tmp_path / "run").mkdir()
    write_results(made("tuned"), tmp_path / "run")

    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", SHOW_EVERY_OUTPUT]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    slowest = made("tuned").fits.groupby("classifier").seconds.sum().idxmax()
    for name in ("terminal.txt", "summary.md", "report.html", "mlflow.txt"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert text.count(f"{slowest} took longest to fit.") == 1, name


def test_every_section_has_its_own_name_and_something_to_show():
    assert len({section.name for section in sections.SECTIONS}) == len(sections.SECTIONS)
    assert all(section.for_results or section.for_leaderboard for section in sections.SECTIONS)


def test_a_section_for_a_leaderboard_is_repeated_under_each_label(made, add_section, tmp_path):
    add_section(for_leaderboard=lambda one, results: [Text(f"Seen {one.protocol.upper()}")])
    outputs = render_all(made("protocols"), tmp_path)
    assert "Seen" not in outputs.pop("tables")
    for name, text in outputs.items():
        assert re.findall(r"Seen (\w+)", text) == ["KFOLD", "BOOTSTRAP"], name
    assert "kfold\nSeen KFOLD\nbootstrap\nSeen BOOTSTRAP" in outputs["terminal"]


@pytest.mark.parametrize("output", ["terminal", "summary", "html", "mlflow", "tables"])
def test_a_section_is_shown_only_by_the_outputs_that_it_names(made, add_section, tmp_path, output):
    table = Table([Column.of("fruit", ["fig", "plum"]), Column.of("n", [3, 4])], "Stock")
    add_section(for_results=lambda results: [table], outputs=(output,))
    outputs = render_all(made("decisions"), tmp_path)
    assert [name for name, text in outputs.items() if "plum" in text] == [output]
    if output == "mlflow":
        assert outputs[output].endswith("Stock: fig (n 3); plum (n 4)")


def test_only_the_report_draws_a_picture(made, add_section, tmp_path):
    results = made("decisions")
    before = repr(results), describe_run(results)
    add_section(for_results=lambda results: [Gallery([Picture("trial", lambda: 1 / 0, "")])])
    write_summary(results, tmp_path)
    assert (repr(results), describe_run(results)) == before
    with pytest.raises(ZeroDivisionError):
        render_notebook(results)


def test_the_terminal_ends_with_the_conclusion_and_the_others_open_with_it(made, tmp_path):
    outputs = render_all(made("costs"), tmp_path)
    for name in ("terminal", "summary", "html"):
        opens_with_it = outputs[name].index("Gate ") < outputs[name].index("Decisions")
        assert opens_with_it == (name != "terminal")


def test_mlflow_gets_the_terminals_verdict_gate_and_first_cautions(made):
    cautions = tuple(Caution("leak", f"<{number}>") for number in range(10))
    results = replace(made("costs"), cautions=cautions)
    lead, remarks = describe_run(results)
    lines = list(map(escape_markdown, filter(None, repr(results).splitlines())))
    said = [*lead.split("\n\n"), *remarks]
    assert set(said) <= set(lines)
    assert said[0] == lines[1]
    assert escape_markdown(results.verdict) in said
    assert any(remark.startswith("Gate failed") for remark in said)
    assert remarks[-8:] == lines[-10:-2]
    assert remarks[-1] == r"caution \[leak\]: \<7\>"


def test_a_failed_job_is_named_once_and_without_credentials(made):
    (remark,) = (text for text in describe_run(made("sweep")).remarks if "it broke" in text)
    assert remark.endswith("Job 4 (max_depth=0) failed: it broke")
    assert "secret" not in describe_job(Job("1", {"tracking.uri": "https://me:secret@example.org"}))


def test_mlflow_gets_the_verdict_of_each_leaderboard(made):
    results = made("protocols")
    verdicts = {escape_markdown(f"{one.protocol}: {one.verdict}") for one in results.leaderboards}
    assert verdicts <= set(describe_run(results).remarks)


@pytest.mark.parametrize(
    ("kind", "classifier", "words"),
    [
        ("binary", "majority", "worse than {best}"),
        ("costs", "nb", "baseline"),
        ("failed", "unlucky", "not ranked: fits failed"),
        ("stopped", "unlucky", "not ranked: stopped"),
        ("folds", "A", "leads"),
        ("folds", "B", "can't tell from A"),
    ],
)
def test_a_standing_is_put_into_words(made, kind, classifier, words):
    (leaderboard,) = made(kind).leaderboards
    assert describe_standing(leaderboard, classifier) == words.format(best=leaderboard.ranked[0])


def test_a_classifier_whose_extra_refit_failed_has_a_standing(made):
    (leaderboard,) = made("failed_refit").leaderboards
    assert [failure.classifier for failure in made("failed_refit").failures] == ["picky"]
    standings = [describe_standing(leaderboard, name) for name in leaderboard.order]
    best = leaderboard.ranked[0]
    assert standings in (["leads", f"can't tell from {best}"], ["leads", f"worse than {best}"])


def test_a_standing_over_data_sets_is_against_the_best(made):
    (ranking,) = made("datasets").rankings
    best, *_, worst = ranking.ranked
    assert describe_standing(ranking, best) == "leads"
    assert describe_standing(ranking, worst) == f"worse than {best}"
