import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.tracking import services
from tests.tracking.helpers import Server


def pytest_collection_modifyitems(items):
    """MLflow 3.4 calls a method that SQLAlchemy has deprecated."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.filterwarnings("ignore:The Query.get.. method"))


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """Copy an empty store, which takes seconds to create, to a path."""
    base = tmp_path_factory.getbasetemp()
    empty = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "empty-mlflow.db"
    with FileLock(f"{empty}.lock"):
        if not empty.exists():
            from mlflow import MlflowClient

            MlflowClient(f"sqlite:///{empty}")

    def copy(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(empty, path)

    return copy


@pytest.fixture(scope="module")
def server(tmp_path_factory, new_database):
    server = Server(new_database(tmp_path_factory.mktemp("server") / "mlflow.db"))
    yield server
    server.close()


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def database(here, new_database):
    """The default store of the working folder."""
    return new_database(here / "outputs/mlflow.db")


@pytest.fixture(scope="session")
def older_mlflow():
    return services.OlderMlflow()
