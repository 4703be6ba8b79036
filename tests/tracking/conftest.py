import shutil

import pytest
from filelock import FileLock

from tests.tracking import services


@pytest.fixture(scope="session")
def new_database(tmp_path_factory, worker_id):
    """Copy an empty store, which takes seconds to create, to a path."""
    base = tmp_path_factory.getbasetemp()
    empty = (base if worker_id == "master" else base.parent) / "empty-mlflow.db"
    with FileLock(f"{empty}.lock"):
        if not empty.exists():
            from mlflow import MlflowClient

            MlflowClient(f"sqlite:///{empty}")

    def copy(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(empty, path)

    return copy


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
