import pytest

from tests.command import start_workers_quickly
from tests.fitting.projects import Project

EXECUTORS = {"inline": "inline", "local": {"name": "local", "workers": 1}}


@pytest.fixture(params=EXECUTORS)
def project(request, tmp_path, monkeypatch):
    """A user's folder, whose studies run inline and then on one worker process."""
    start_workers_quickly(monkeypatch)
    (tmp_path / "project").mkdir()
    made = Project(tmp_path / "project", monkeypatch, EXECUTORS[request.param])
    yield made
    made.restart()
