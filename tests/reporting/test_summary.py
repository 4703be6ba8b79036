import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.reporting import escape_markdown, write_summary
from harness.reporting.render.latex import escape_latex
from harness.results.folder import write_results

MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


@pytest.fixture
def written(made, tmp_path):
    def read(kind, name):
        write_summary(made(kind), tmp_path)
        return (tmp_path / name).read_text(encoding="utf-8")

    return read


def test_the_summary_has_the_verdict_and_holds_the_notices(made, written, parsed):
    results, page = made("failed"), parsed(MARKDOWN.render(written("failed", "summary.md")))
    assert page.texts("h2") == [
        "Recommendation",
        "Verdict",
        "Cautions",
        "Leaderboard",
        "Detected or assumed",
    ]
    assert results.verdict in page.texts("p")
    assert all(notice in page.text for notice in results.notices)


def test_markdown_and_latex_hold_the_same_figures(made, written, parsed):
    (leaderboard,) = made("binary").leaderboards
    _, *rows = parsed(MARKDOWN.render(written("binary", "leaderboard.md"))).rows
    assert [row[0] for row in rows] == list(leaderboard.ranked)
    for name, estimate, *_ in rows:
        own = leaderboard.estimate(name, "accuracy")
        assert estimate == f"{own.value:.3f} [{own.low:.3f}, {own.high:.3f}]"
        assert escape_latex(estimate) in written("binary", "leaderboard.tex")


@pytest.mark.parametrize("kind", ["awkward", "datasets"])
@pytest.mark.parametrize("name", ["summary.md", "leaderboard.md"])
def test_awkward_names_stay_text_in_markdown(kind, name, written, parsed, awkward_texts):
    source = written(kind, name)
    page = parsed(MARKDOWN.render(source))
    assert sorted(row[0] for row in page.rows[1:]) == sorted(awkward_texts)
    assert not page.all("b", "em", "a")
    assert source.count("$") == source.count(r"\$")


@given(
    st.text(r"\`*_[]()<>|$~&#;!:-+=. 01ab/", min_size=1, max_size=12).map(str.rstrip).filter(bool)
)
def test_escaped_markdown_reads_as_it_was_given(parsed, text):
    escaped = escape_markdown(text)
    for source, tag in [("{}", "p"), ("| {} |\n| - |", "th"), ("[{}](there)", "a")]:
        (node,) = parsed(MARKDOWN.render(source.format(escaped))).all(tag)
        assert node.children == [text]


def test_awkward_names_stay_text_in_latex(written):
    source = written("awkward", "leaderboard.tex")
    for name in [
        r"\textgreater{}50K",
        r"\textless{}=50K",
        r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}",
        "{[}red{]}",
        r"\$x\$",
        r"\$\{y\}",
        r"a\textbar{}b",
        r"\_x",
        r"\textbackslash{}x1b{[}31mq",
    ]:
        assert f"\n{name} & " in source


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(written, tmp_path):
    kinds = ("binary", "awkward", "datasets", "costs", "multiclass", "protocols", "no_job")
    body = "\\clearpage\n".join(written(kind, "leaderboard.tex") for kind in kinds)
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (tmp_path / "paper.tex").write_text(document + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_the_terminal_and_the_summary_need_no_drawing_library(made, tmp_path):
    write_results(made("costs"), tmp_path)
    code = """
import sys, harness
from harness.reporting import describe_run, write_summary
results = harness.load(".")
write_summary(results, results.folder)
describe_run(results)
print(results, {"matplotlib", "jinja2"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == f"{made('costs')!r} set()\n", done.stderr
