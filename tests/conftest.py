import gc
import json
import os
import pickle
import re
import shutil
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

TESTS = Path(__file__).parent

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("MLFLOW_EXPERIMENT_NAME", None)
# Each core already has a test process, so a library's own threads would only compete with them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# As in the real command: searching the libraries' million objects for garbage is slow.
gc.set_threshold(100_000)
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(TESTS / "startup")])
)
# Caches and MLflow stores wait for the disk thousands of times, so use memory if it has room.
if Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 4e9:
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


SLOW = ("tests/tracking/", "tests/promises/", "tests/cli/", "tests/test_docs", "tests/fitting/")
SLOW += ("tests/reporting/", "tests/environments/")
PROGRAMS = re.compile(r"\b(chromium|git|initdb|pdflatex|postgresql|uv)\b", re.IGNORECASE)


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the files that have most tests.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run the slow files first, so that the workers share the quick ones and end together.

    A file's tests share fixtures, so they go to one worker. So do all those of tests/reporting.
    """
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))
    for item in items:
        folder = item.path.parent.name
        group = folder if folder == "reporting" else f"{folder}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs the programs that tests need, so there a skip for lack of one is a failure."""
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if PROGRAMS.search(reason):
            report.outcome, report.longrepr = "failed", f"CI must run this test. {reason}"
    return report


@pytest.fixture(autouse=True)
def restored_environment():
    """Undo each test's variables, such as the one that `mlflow.set_tracking_uri` sets."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="module", autouse=True)
def blank_figures(request):
    """Leave the figures of reports blank, since drawing them takes longer than a small study.

    They are drawn in tests/reporting, in files that are marked `figures`, and by `run_installed`.
    """
    from tests.command import draw_blank

    is_drawn = request.path.parent.name == "reporting" or request.node.get_closest_marker("figures")
    with pytest.MonkeyPatch.context() as patch:
        if not is_drawn:
            patch.setattr("harness.reporting.render.html.draw_svg", draw_blank)
        yield


@pytest.fixture(scope="session", autouse=True)
def yaml_parsed_once():
    """Parse each text once. Hydra reads a dozen files twice for each command and each job."""
    from omegaconf import OmegaConf

    load, parsed = OmegaConf.load, {}

    def load_once(file):
        if not hasattr(file, "seek"):
            return load(file)
        text = file.read()
        if text not in parsed:
            file.seek(0)
            parsed[text] = pickle.dumps(load(file))
        return pickle.loads(parsed[text])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OmegaConf, "load", staticmethod(load_once))
        yield


@pytest.fixture(scope="session", autouse=True)
def own_commit_found_once():
    """Ask git about this repository once, not for each study. Other folders are asked each time."""
    from harness import provenance

    find = provenance._git_commit
    find_once = cache(find)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            provenance,
            "_git_commit",
            lambda folder: find_once(folder) if folder == TESTS.parent else find(folder),
        )
        yield


@pytest.fixture(scope="session")
def shared():
    """Public data files and other tools' results, which may not be redistributed."""
    folder = TESTS.parents[1] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of public data and reference results is absent")
    return folder


@pytest.fixture(scope="session")
def expected(shared):
    return json.loads((shared / "reference/expected.json").read_text())


@pytest.fixture
def joblib_launcher():
    """The overrides that run a sweep's jobs in two other processes, which end with the test."""
    yield ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown(kill_workers=True)
