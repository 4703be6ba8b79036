"""Every executor fits the code that the caller has in memory, and the cache knows which it was."""

import importlib
import os
import py_compile
import shutil
import sqlite3
import sys
from contextlib import closing
from unittest import mock

import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from tests.command import run, start
from tests.fitting.projects import FOLDS, OLD_TIME, find_depth, make_data, source

SETTINGS = """
import enum, logging, threading
DEPTH = 1
LOCK, LOG, MISSING = threading.Lock(), logging.getLogger(__name__), object()
OPTIONS = {"depth": 1, "names": {"a", "b", "c"}, "missing": MISSING}
class Settings:
    depth = 1
class Guarded:
    def __init__(self): self.lock, self.depth = threading.Lock(), 1
GUARDED = Guarded()
class Colour(enum.Enum):
    RED = 1
def one(): return 1
def six(): return 6
def get(given=MISSING):
    assert given is MISSING is OPTIONS["missing"]
    with GUARDED.lock:
        return max(DEPTH, OPTIONS["depth"], Settings.depth, one(), get.depth, GUARDED.depth)
get.depth = 1
"""
CHANGES = {
    "a variable": lambda module: setattr(module, "DEPTH", 6),
    "an item": lambda module: module.OPTIONS.update(depth=6),
    "a class attribute": lambda module: setattr(module.Settings, "depth", 6),
    "an object with a lock": lambda module: setattr(module.GUARDED, "depth", 6),
    "a function's attribute": lambda module: setattr(module.get, "depth", 6),
    "a function": lambda module: setattr(module, "one", module.six),
}


@pytest.mark.parametrize(
    ("change", "reach"),
    [
        *((change, "import h") for change in CHANGES),
        ("a variable", "h = importlib.import_module('H'.lower())"),
    ],
)
def test_a_value_that_is_set_after_import_counts(project, change, reach):
    project.write({"mine.py": source(f"{reach}\ndepth = h.get()"), "h.py": SETTINGS})
    helper = importlib.import_module("h")
    studies = [project.evaluate(project.make())]
    CHANGES[change](helper)
    studies += [project.evaluate(project.make()) for _ in range(2)]
    studies.append(project.run())
    assert [find_depth(one) for one in studies] == [1, 6, 6, 1]
    assert [one.fit_counts["reused"] for one in studies[:3]] == [0, 0, FOLDS]


@pytest.mark.parametrize("project", ["inline"], indirect=True)
def test_a_value_that_differs_in_every_run_is_named(project):
    project.write({"mine.py": source("depth = 1", top="import uuid\nRUN = uuid.uuid4()")})
    project.run()
    assert "m was fitted again, because mine.RUN changed" in project.run().notices


@pytest.mark.parametrize(
    ("top", "depth"),
    [
        ("shared.LAYERS.append('one more')", "len(shared.LAYERS) - 1"),
        ("def get(): return 1\nshared.REGISTRY['get'] = get", "shared.REGISTRY['get']()"),
    ],
)
def test_what_one_module_does_to_another_at_import_happens_once(project, top, depth):
    shared = "LAYERS, REGISTRY = ['first'], {}"
    mine = source(f"depth = {depth}", top=f"import shared\n{top}")
    project.write({"mine.py": mine, "shared.py": shared})
    assert find_depth(project.run()) == 1


def test_a_mock_is_run_and_left_untouched(project):
    project.write({"mine.py": source("depth = get()", top="def get(): return 1")})
    estimator = project.make()
    with mock.patch("mine.get", return_value=6) as replacement:
        assert find_depth(project.evaluate(estimator)) == 6
    assert all(name == "" for name, *_ in replacement.mock_calls)
    assert find_depth(project.run()) == 1


def test_a_replacement_that_cannot_be_pickled_is_run_inline_and_refused_in_a_worker(project):
    project.write({"mine.py": source("depth = get()", top="def get(): return 1")})
    estimator = project.make()
    sys.modules["mine"].get = (6 for _ in range(FOLDS)).__next__
    results = project.evaluate(estimator)
    if project.executor == "inline":
        assert find_depth(results) == 6
    else:
        assert "mine.get was set after import" in results.failures[0].cause
    assert find_depth(project.run()) == 1


def test_a_connection_that_an_import_opened_is_followed_or_not_stored(project):
    """A worker sees the import. The caller's own was over before the study began."""
    top = "import sqlite3\nBASE = sqlite3.connect('SETTINGS.DB'.lower())"
    project.write(
        {"mine.py": source("(depth,) = BASE.execute('pragma user_version').fetchone()", top)}
    )
    for depth in (1, 6):
        with closing(sqlite3.connect("settings.db")) as database:
            database.execute(f"pragma user_version = {depth}")
        results = project.run()
        sys.modules["mine"].BASE.close()
        assert find_depth(results) == depth
    is_noted = any("uses mine.BASE" in notice for notice in results.notices)
    assert is_noted == (project.executor == "inline")


def test_a_function_from_a_notebook_is_run_and_never_stored(project):
    project.write({"mine.py": source("depth = get()", top=SETTINGS)})
    notebook = {"__name__": "__main__"}
    exec("def one(): return 6", notebook)
    importlib.import_module("mine").one = notebook["one"]
    results = project.evaluate(project.make())
    assert find_depth(results) == 6
    assert any("not stored" in notice for notice in results.notices)


def test_a_final_model_keeps_a_value_that_was_set_after_import(project):
    import mlflow.pyfunc

    flipped = source("depth = 6", top="FLIP = 0").replace("predict(X)\n", "predict(X) ^ FLIP\n")
    project.write({"mine.py": flipped})
    importlib.import_module("mine").FLIP = 1
    results = project.evaluate(project.make(), final_model="best")
    project.write({"mine.py": "raise SystemExit"})
    harness.save(results, "run")
    X, y = make_data()
    saved = mlflow.pyfunc.load_model("run/models/m").predict(X)
    assert saved.equals(results.models["m"].predict(X))
    assert (saved.prediction == y).mean() < 0.3


def test_a_final_model_carries_a_module_that_was_found_in_the_fit(project):
    body = "sys.path.insert(0, 'lib')\nself.part_ = importlib.import_module('H'.lower()).Part()"
    project.write({"mine.py": source(f"{body}\ndepth = 1"), "lib/h.py": "class Part: pass"})
    results = project.evaluate(project.make(), final_model="best")
    assert set(results.models["m"].sources.read_files()) == {"mine.py", "h.py"}


def test_an_edit_without_a_reload_changes_nothing_and_is_noted(project):
    project.write({"mine.py": source("depth = 1")})
    project.run()
    project.write({"mine.py": source("depth = 6")})
    results = project.evaluate(project.make(), cache=False)
    assert find_depth(results) == 1
    assert any("mine.py was edited after it was imported" in one for one in results.notices)
    importlib.reload(sys.modules["mine"])
    assert find_depth(project.evaluate(project.make())) == 6


def test_a_function_that_autoreload_has_replaced_is_fitted(project):
    """IPython compiles the edited function by itself, and puts that code into the loaded one."""
    get = "def get(): return os.path.basename('a/%d')"
    project.write({"mine.py": source("depth = get()", top=get % 1)})
    project.run()
    project.write({"mine.py": source("depth = get()", top=get % 6)})
    mine, alone = sys.modules["mine"], {}
    exec(compile(get % 6, mine.__file__, "exec"), alone)
    mine.get.__code__ = alone["get"].__code__
    assert find_depth(project.evaluate(project.make())) == 6


def test_loaded_code_whose_source_is_lost_is_refused(project):
    project.write({"mine.py": source("depth = 1")})
    mine = project.make()
    project.write({"mine.py": source("depth = 6")})
    with pytest.raises(harness.HarnessError, match=r"importlib.reload\(mine\)"):
        project.evaluate(mine)


def test_scikit_learns_settings_reach_the_fit_and_the_key(project):
    project.write({"mine.py": source("depth = 6 if hasattr(X, 'columns') else 1\nX = X * 1")})
    pipeline = make_pipeline(StandardScaler(), project.make())
    plain = project.evaluate(pipeline)
    with sklearn.config_context(transform_output="pandas", display="text"):
        framed = project.evaluate(pipeline)
    with sklearn.config_context(display="text"):
        again = project.evaluate(pipeline)
    assert [find_depth(one) for one in (plain, framed, again)] == [1, 6, 1]
    assert again.fit_counts["computed"] == 0


COMMAND = ["dataset=wine", "protocol=kfold", "protocol.folds=3", "metrics=[accuracy]"]
MINE = ["classifiers=[custom]", "classifiers.custom.estimator._target_=mine.Mine"]


@pytest.fixture(scope="module")
def wine_scores(tmp_path_factory):
    """The accuracy of scikit-learn's own tree, by its depth."""
    tree = "{_target_: sklearn.tree.DecisionTreeClassifier, random_state: 0, max_depth: %d}"
    trees = [f"classifiers.d{depth}.estimator={tree % depth}" for depth in (1, 6)]
    table = run(tmp_path_factory.mktemp("wine"), *COMMAND, *trees, "executor=inline").table(
        "estimates"
    )
    return {depth: table.set_index("classifier").value[f"d{depth}"] for depth in (1, 6)}


def test_the_command_ignores_bytecode_that_python_would_trust(tmp_path, wine_scores):
    for depth in (1, 6):
        (tmp_path / "mine.py").write_text(source(f"depth = {depth}"))
        os.utime(tmp_path / "mine.py", (OLD_TIME, OLD_TIME))
        if depth == 1:
            py_compile.compile(tmp_path / "mine.py")
        ran = run(tmp_path, *COMMAND, *MINE, "executor=inline")
        assert ran.table("estimates").value.item() == wine_scores[depth]


def test_the_command_follows_what_its_own_import_read(tmp_path, wine_scores):
    """No value shows the depth, since it is read through a file that stays open."""
    top = "import atexit\nFILE = open('DEPTH'.lower())\natexit.register(FILE.close)"
    (tmp_path / "mine.py").write_text(source("depth = os.pread(FILE.fileno(), 1, 0)", top))
    found = []
    for depth in (1, 1, 6):
        (tmp_path / "depth").write_text(str(depth))
        ran = run(tmp_path, *COMMAND, *MINE, "executor=inline")
        found.append((ran.table("estimates").value.item(), ran.index["fits"]["reused"]))
    assert found == [(wine_scores[1], 0), (wine_scores[1], 3), (wine_scores[6], 0)]


def test_a_sweep_keeps_the_code_that_it_began_with(tmp_path, wine_scores):
    """The first fit moves an older file over its helper, and the second job's worker is new."""
    body = "import h\ndepth = h.get()\nimport ctypes; ctypes.CDLL(None).rename(b'older', b'h.py')"
    (tmp_path / "mine.py").write_text(source(body))
    (tmp_path / "older").write_text("def get(): return 6")
    os.utime(tmp_path / "older", (OLD_TIME, OLD_TIME))
    (tmp_path / "h.py").write_text("def get(): return 1")
    jobs = ["classifiers.custom.estimator.weights=1,2", "executor.workers=1,2"]
    sweep = start(tmp_path, "-m", *COMMAND, *MINE, *jobs).finish()
    assert set(sweep.table("estimates").value) == {wine_scores[1]}
    assert "h.py was edited after it was imported" in sweep.err

    after = run(
        tmp_path, *COMMAND, *MINE, "classifiers.custom.estimator.weights=2", "executor=inline"
    )
    assert after.table("estimates").value.item() == wine_scores[6]


@pytest.mark.parametrize("project", ["inline"], indirect=True)
def test_a_library_on_the_path_is_a_library(project, monkeypatch):
    """`pip install --target` puts libraries where `PYTHONPATH` or a `.pth` file can name them."""
    project.write(
        {
            "libs/shelf/__init__.py": source("depth = 1"),
            "libs/shelf-2.0.dist-info/METADATA": "Name: shelf\nVersion: 2.0\n",
            "libs/shelf-2.0.dist-info/RECORD": "shelf/__init__.py,,\n",
            "libs/mine.py": "import shelf\nclass Mine(shelf.Mine): pass",
        }
    )
    monkeypatch.syspath_prepend(project.folder / "libs")
    sources = project.evaluate(project.make(), final_model="best").models["m"].sources
    assert (list(sources.files), sources.versions["shelf"]) == (["mine"], "2.0")
    assert project.run().fit_counts["computed"] == 0
    shutil.move("libs/shelf-2.0.dist-info", "libs/shelf-2.1.dist-info")
    project.write({"libs/shelf-2.1.dist-info/METADATA": "Name: shelf\nVersion: 2.1\n"})
    assert project.run().fit_counts["reused"] == 0
