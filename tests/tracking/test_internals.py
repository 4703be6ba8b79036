"""These fail when MLflow changes a private or undocumented part that harness uses.

Other files check the rest by its effect: the artifacts' locations in test_moving.py, a half-made
database in test_postgres.py, workspaces and HTTP statuses in test_other_servers.py, the signature
in test_logged_models.py, and the links and saved views in test_ui.py.
"""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient
from sqlalchemy import NullPool, inspect

from harness.tracking import internals
from tests.tracking.helpers import log, saved, small_study, statuses

PLUGIN = """
import pandas

def build(store_uri, artifact_uri):
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
    return SqlAlchemyStore(store_uri.replace("team", "sqlite", 1), "artifacts")
"""
IMPORTS = """
import sys
from harness.tracking.internals import import_mlflow_quickly
import_mlflow_quickly()
print("mlflow" in sys.modules, "pandas" in sys.modules)
"""


def put_first_on_path(folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{folder}{os.pathsep}{os.environ['PYTHONPATH']}")


def test_mlflow_imports_without_pandas_and_with_it_if_it_must(tmp_path, monkeypatch):
    assert subprocess.check_output([sys.executable, "-c", IMPORTS], text=True) == "True False\n"
    (tmp_path / "mlflow.py").write_text("import pandas")
    put_first_on_path(tmp_path, monkeypatch)
    assert subprocess.check_output([sys.executable, "-c", IMPORTS], text=True) == "True True\n"


def test_a_store_plugin_may_import_pandas(database, here, monkeypatch):
    details = here / "site/team_store-1.0.dist-info"
    details.mkdir(parents=True)
    (details / "METADATA").write_text("Metadata-Version: 2.1\nName: team-store\nVersion: 1.0\n")
    (details / "entry_points.txt").write_text("[mlflow.tracking_store]\nteam = team_store:build\n")
    (here / "site/team_store.py").write_text(PLUGIN)
    put_first_on_path(here / "site", monkeypatch)
    monkeypatch.setattr(sys, "path", [*sys.path, str(here / "site")])

    (logged,) = log(f"team:///{database}", saved(small_study(), here / "1"))

    assert logged.error is None
    assert statuses(database, "demo") == ["FINISHED"] * 3


def test_the_revisions_and_tables_are_those_of_a_new_database(database, monkeypatch):
    client = MlflowClient(f"sqlite:///{database}")
    experiment = client.create_experiment("ours", "file:///place", {"mark": "x"})
    run, model = client.create_run(experiment), client.create_logged_model(experiment)
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    engine = internals.make_engine(f"sqlite:///{database}")
    assert isinstance(engine.pool, NullPool)
    with engine.connect() as opened:
        own, *earlier = internals.list_revisions()
        assert own == opened.exec_driver_sql("SELECT * FROM alembic_version").scalar()
        assert len(earlier) > 20
        assert internals.has_mlflow_tables(inspect(opened).get_table_names())
        assert internals.read_experiments(opened, "mark")[1:] == [(1, "file:///place", True)]
        assert internals.read_artifact_uris(opened) == {
            run.info.artifact_uri,
            model.artifact_location,
        }


def test_tables_that_are_not_as_expected_give_no_experiments(tmp_path):
    engine = internals.make_engine(f"sqlite:///{tmp_path / 'other.db'}")
    with engine.connect() as opened:
        assert internals.read_experiments(opened, "mark") == []
    engine.dispose()


PUBLIC = r"mlflow(\.(entities|exceptions|models|pyfunc|types\.schema))?"
FILES = [path for path in Path(internals.__file__).parent.glob("*.py") if path.stem != "internals"]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_no_other_module_imports_mlflows_private_parts_or_names_its_tables(file):
    source = file.read_text()
    nodes = list(ast.walk(ast.parse(source)))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert [name for name in modules if re.match(f"(?!{PUBLIC}$)mlflow", name)] == []
    assert not re.search(r"\b(FROM|UPDATE) [a-z]|\b_MLFLOW_|client\._", source)
