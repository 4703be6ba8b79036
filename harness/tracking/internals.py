"""Every use of a part of MLflow that is private or undocumented.

Each function says what happens if MLflow changes, and tests/tracking/test_internals.py then fails.
A saved model imports this module too, so it imports MLflow only inside its functions, and nothing
of harness.
"""

import json
import os
import pickle
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import distributions
from inspect import unwrap
from operator import call
from pathlib import Path
from traceback import walk_tb
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine

# Importing MLflow

_SLOW_LIBRARIES = ("pandas", "scipy")


def import_mlflow_quickly() -> None:
    """Import MLflow without the slow libraries that it imports if it finds them.

    Logging needs neither of them, but a plugin of MLflow's may. If there is one, or if MLflow
    cannot do without them, it is imported in the usual way.
    """
    hidden = [] if _has_plugins() else [name for name in _SLOW_LIBRARIES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with suppress(ImportError):
            import_module("mlflow")
    finally:
        for name in hidden:
            del sys.modules[name]
    if "mlflow" not in sys.modules:
        for name in [name for name in sys.modules if name.startswith("mlflow.")]:
            del sys.modules[name]
        import_module("mlflow")


def _has_plugins() -> bool:
    return any(
        point.group.startswith("mlflow.") and not point.value.startswith("mlflow.")
        for distribution in distributions()
        for point in distribution.entry_points
    )


# Servers


def find_http_status(errors: Sequence[BaseException]) -> int | None:
    """Return the status of the response behind a chain of errors, the innermost last.

    MLflow's own code for it is 500 for whatever it does not recognise, such as a proxy's 502, so
    that is only the last resort.
    """
    from mlflow.exceptions import MlflowException
    from requests import Response

    for error in reversed(errors):
        if found := re.search(r"too many (\d{3}) error responses", str(error)):
            return int(found[1])
        for frame, _ in walk_tb(error.__traceback__):
            if isinstance(response := frame.f_locals.get("response"), Response):
                return int(response.status_code)
    root = errors[-1]
    return int(root.get_http_status_code()) if isinstance(root, MlflowException) else None


# Databases

_FIRST_TABLES = {"experiments", "runs", "metrics", "params", "tags"}
_ARTIFACT_COLUMNS = {
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def make_engine(uri: str) -> "Engine":
    """Connect with MLflow's settings, such as MySQL's certificates, or else with the URI alone."""
    try:
        from mlflow.store.db.utils import create_sqlalchemy_engine
    except ImportError:
        from sqlalchemy import create_engine

        return create_engine(uri)
    return create_sqlalchemy_engine(uri)  # type: ignore[no-any-return]


def list_revisions() -> list[str]:
    """Return the schema revisions that the installed MLflow knows, its own first.

    The list is empty if MLflow's migrations cannot be found.
    """
    with suppress(Exception):
        import mlflow
        from alembic.script import ScriptDirectory

        scripts = ScriptDirectory(str(Path(mlflow.__file__).parent / "store/db_migrations"))
        return [script.revision for script in scripts.walk_revisions()]
    return []


def has_mlflow_tables(tables: Collection[str]) -> bool:
    """Whether these include the tables that every MLflow database has had."""
    return set(tables) >= _FIRST_TABLES


def is_setup_unfinished(database: "Connection", tables: Collection[str]) -> bool:
    """Whether MLflow was stopped after it had made its first tables, before it stored anything."""
    if set(tables) - {"alembic_version"} != _FIRST_TABLES:
        return False
    return database.exec_driver_sql("SELECT COUNT(*) FROM experiments").scalar() == 0


def read_experiments(database: "Connection", tag: str) -> list[tuple[int, str, bool]]:
    """Return each experiment's id and artifact location, and whether it has the tag.

    MLflow's client cannot do this for an older database without upgrading it. The list is empty if
    the tables are not as expected.
    """
    from sqlalchemy import text
    from sqlalchemy.exc import DBAPIError

    tagged = text(
        f"SELECT experiment_id FROM experiment_tags WHERE {_quote(database, 'key')} = :tag"
    )
    query = text("SELECT experiment_id, artifact_location FROM experiments ORDER BY experiment_id")
    try:
        ids = set(database.scalars(tagged, {"tag": tag}))
        return [(id_, place or "", id_ in ids) for id_, place in database.execute(query)]
    except DBAPIError:
        database.rollback()
        return []


def read_run_tag(database: "Connection", tag: str) -> list[tuple[str, str | None]]:
    """Return each run's artifact URI, and its value of the tag if it has one.

    If MLflow's tables have changed, this raises SQLAlchemy's error.
    """
    from sqlalchemy import text

    query = (
        "SELECT artifact_uri, value FROM runs LEFT JOIN tags"
        f" ON tags.run_uuid = runs.run_uuid AND {_quote(database, 'key')} = :tag"
    )
    return [(uri or "", value) for uri, value in database.execute(text(query), {"tag": tag})]


def read_artifact_uris(database: "Connection") -> set[str]:
    """Return where each run, logged model and registered model keeps its files."""
    queries = (f"SELECT {column} FROM {table}" for table, column in _ARTIFACT_COLUMNS.items())
    return {uri for query in queries for uri in database.exec_driver_sql(query).scalars() if uri}


def write_artifact_uris(
    database: "Connection", experiments: Mapping[int, str], uris: Mapping[str, str]
) -> None:
    """Give experiments new artifact locations, and replace the URIs of runs and models.

    MLflow has no API for either. If its tables have changed, this raises SQLAlchemy's error.
    """
    from sqlalchemy import text

    update = "UPDATE experiments SET artifact_location = :new WHERE experiment_id = :id"
    database.execute(text(update), [{"id": id_, "new": new} for id_, new in experiments.items()])
    if pairs := [{"old": old, "new": new} for old, new in uris.items()]:
        for table, column in _ARTIFACT_COLUMNS.items():
            update = f"UPDATE {table} SET {column} = :new WHERE {column} = :old"
            database.execute(text(update), pairs)


def _quote(database: "Connection", name: str) -> str:
    return database.dialect.identifier_preparer.quote_identifier(name)


def set_default_artifact_root(folder: Path) -> None:
    """Say where a database keeps the files of experiments that may not name a place themselves.

    That is so in a workspace. If MLflow ignores the variable, the files go to ./mlruns.
    """
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = folder.as_uri()


# Models


def save_pyfunc_model(path: Path, **arguments: Any) -> None:
    """Call `mlflow.pyfunc.save_model` without its decorators, if it has any.

    One of them turns tracing off and on again. In MLflow 3.4 that opens the user's MLflow store,
    and so migrates its database or creates ./mlruns. No model is run here, so nothing is traced.
    """
    import mlflow.pyfunc

    unwrap(mlflow.pyfunc.save_model)(str(path), **arguments)


def waive_input_schema(loader_module: str) -> None:
    """Let the model that `mlflow.pyfunc.load_model` is loading receive its input untouched.

    Given a signature with column names, even of `AnyType`, MLflow refuses sparse matrices and CSV
    requests, drops the columns of an array and those whose names differ in case, and loses dtypes.
    It has no setting against that. So this one model's metadata tells `mlflow.pyfunc` that there is
    no input schema, and tells everyone else the truth.

    If the metadata is not found among the callers' variables, MLflow enforces the signature, which
    still passes any DataFrame with the right column names. A model that wraps ours has another
    `loader_module`, and keeps its signature.
    """
    import cloudpickle
    from mlflow.models import Model

    class UnenforcedModel(Model):
        def get_input_schema(self) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "")
            return None if caller.startswith("mlflow.pyfunc") else Model.get_input_schema(self)

        def __reduce__(self) -> tuple[Any, ...]:
            pickled_class = cloudpickle.dumps(type(self))  # Another process could not import it.

            class ClassByValue:
                def __reduce__(_) -> tuple[Any, ...]:
                    return pickle.loads, (pickled_class,)

            return call, (ClassByValue(),), vars(self)

    frame: Any = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "mlflow.pyfunc":
        frame = frame.f_back
    for variable in frame.f_locals.values() if frame else ():
        flavors = variable.flavors if type(variable) is Model else {}
        if flavors.get("python_function", {}).get("loader_module") == loader_module:
            variable.__class__ = UnenforcedModel


def make_model_history(models: Collection[Mapping[str, Any]]) -> tuple[str, str]:
    """Return the run's tag by which the UI of MLflow 2 lists models, given their MLmodel files."""
    keys = ("run_id", "artifact_path", "utc_time_created", "model_uuid", "flavors")
    history = [{key: model[key] for key in keys if key in model} for model in models]
    return "mlflow.log-model.history", json.dumps(history, default=str)


def add_model_version(tags: Mapping[str, str], name: str, version: str) -> dict[str, str]:
    """Return the tag without which a logged model's page says "Not registered".

    A server sets it as it makes the version, and MLflow's client does not.
    """
    key = "mlflow.modelVersions"
    listed = json.loads(tags.get(key, "[]"))
    if (name, version) not in [(one["name"], str(one["version"])) for one in listed]:
        listed.append({"name": name, "version": version})
    return {key: json.dumps(listed)}


# The UI. If these change, a link opens another page or the default columns, and no run is affected.


def get_workspace() -> str | None:
    """Return the workspace that MLflow's client would use, if the user has named one."""
    return os.environ.get("MLFLOW_WORKSPACE", "").strip() or None


def make_workspace_headers() -> dict[str, str]:
    """Return the HTTP headers that direct a request to the user's workspace."""
    return {"X-MLFLOW-WORKSPACE": workspace} if (workspace := get_workspace()) else {}


def format_link(experiment_id: str, *path: str, view: str | None = None) -> str:
    """Return the link to a page of an experiment, from the server's root."""
    query = {
        # Without this argument an experiment opens in the GenAI view, which shows no runs.
        "workflowType": "machine_learning",
        "workspace": get_workspace(),
        "viewStateShareKey": view,
    }
    arguments = urlencode({name: value for name, value in query.items() if value})
    return f"#/experiments/{'/'.join([experiment_id, *path])}?{arguments}"


def format_runs_link(experiment_id: str, view: str | None, *, is_mlflow_2: bool) -> str:
    """Return the link to an experiment's table of runs, which MLflow 3 moved to a tab."""
    return format_link(experiment_id, *([] if is_mlflow_2 else ["runs"]), view=view)


def adapt_markdown(markdown: str) -> str:
    r"""Turn CommonMark's escapes into entities, since the UI shows the backslash of most.

    >>> print(adapt_markdown(r"\<=50K, \\ and :x:"))
    &#60;=50K, &#92; and &#58;x:
    """
    # The UI would also take :x: for an emoji.
    escapes = r"\\(.)|(:)(?=[\w+-]+:)"
    return re.sub(escapes, lambda found: f"&#{ord(found[1] or found[2])};", markdown)


def name_view_tag(key: str) -> str:
    """Return the name of the experiment's tag that holds a saved view."""
    return f"mlflow.sharedViewState.{key}"


def encode_saved_view(
    *,
    key: str,
    name: str,
    created: int,
    search_filter: str,
    name_width: int,
    column_widths: Mapping[str, int],
    order: tuple[str, bool] | None = None,
    scatter_plots: Sequence[tuple[str, str]] = (),
) -> tuple[str, str]:
    """Return the experiment's tag that `format_link(..., view=key)` opens.

    Args:
        order: The column that sorts the runs, and whether it ascends. The column of start times,
            which cannot be hidden, is then made just wide enough for its icon of the status.
        scatter_plots: The param and the metric of each plot in the view's chart mode.
    """
    widths = {"attributes.`Run Name`": name_width, "runDateAndNestInfo": 44 if order else 150}
    widths |= column_widths
    table = {
        "searchFilter": search_filter,
        "selectedColumns": list(column_widths),
        **({"orderByKey": order[0], "orderByAsc": order[1]} if order else {}),
    }
    state = table | {"columnOrder": list(widths), "columnWidths": widths}
    if scatter_plots:
        state |= _encode_scatter_plots(scatter_plots)
    envelope = {"name": name, "createdAt": created, "state": json.dumps(state)}
    # An older UI takes the envelope itself for the state, and has no defaults for these.
    envelope |= table | {"runsExpanded": {}, "runsPinned": [], "runsHidden": []}
    return name_view_tag(key), json.dumps(envelope)


def _encode_scatter_plots(plots: Sequence[tuple[str, str]]) -> dict[str, Any]:
    charts = [
        {
            "uuid": f"swept-{number}",
            "type": "SCATTER",
            "metricSectionId": "swept",
            "xaxis": {"type": "PARAM", "key": param},
            "yaxis": {"type": "METRIC", "key": metric},
        }
        for number, (param, metric) in enumerate(plots)
    ]
    return {
        "compareRunCharts": charts,
        "compareRunSections": [{"uuid": "swept", "name": "Sweep", "display": True, "columns": 1}],
        "isAccordionReordered": True,
        "runsHiddenMode": "SHOW_ALL",
    }
