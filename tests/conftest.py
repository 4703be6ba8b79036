import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Each core already has a test process, so a library's own threads would only compete with them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# As in the real command: searching the libraries' million objects for garbage is slow.
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


SLOW = ("tests/tracking/", "tests/promises/", "tests/cli/", "tests/test_docs", "tests/fitting/")


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the files that have most tests.


def pytest_collection_modifyitems(items):
    """Run the slow files first, so that the workers share the quick ones and end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


@pytest.fixture(scope="session")
def shared():
    """Public data files and other tools' results, which may not be redistributed."""
    folder = Path(__file__).parents[2] / "shared"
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
