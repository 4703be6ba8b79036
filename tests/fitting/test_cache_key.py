"""Code and files that an estimator reaches indirectly are part of its key."""

import importlib
import shutil
import site
import sys
from functools import partial
from pathlib import Path

import grimp
import pytest
from sklearn.preprocessing import FunctionTransformer

import harness
from harness.data import from_arrays
from harness.fitting.cache_key import CacheKey
from harness.fitting.dependencies import libraries
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.dependencies.libraries import list_own_code
from harness.fitting.dependencies.user_code import UserCode
from harness.fitting.spec import ClassifierSpec
from harness.options import DatasetOptions, Limits, Preprocess
from tests.builders import signal

PLAIN = "def f(X):\n    return X\n"


def digest(estimator):
    spec = ClassifierSpec(estimator=estimator, preprocess=Preprocess())
    dataset = from_arrays(*signal(), DatasetOptions(), Limits())
    return CacheKey.of(spec, dataset, UserCode(ModuleImporter())).digest


@pytest.mark.parametrize(
    ("name", "source", "installed"),
    [
        ("decorated", "import functools\n@functools.lru_cache\n" + PLAIN, False),
        ("tabnanny", PLAIN, False),
        ("packaged", "__version__ = '0.1'\n" + PLAIN, True),
    ],
    ids=["a decorated function", "a standard module's name", "a reinstalled package"],
)
def test_an_edit_changes_the_key(tmp_path, monkeypatch, name, source, installed):
    (tmp_path / name).mkdir()
    (path := tmp_path / name / "__init__.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, name, raising=False)
    if installed:
        monkeypatch.setattr(site, "USER_SITE", str(tmp_path))
    estimator = FunctionTransformer(importlib.import_module(name).f)
    before = digest(estimator)
    assert before is not None
    assert digest(estimator) == before
    path.write_text(source.replace("return X", "return -X"))
    if not installed:
        estimator = FunctionTransformer(importlib.reload(sys.modules[name]).f)
    assert digest(estimator) not in (before, None)
    del sys.modules[name]


def test_a_library_behind_an_installed_package_changes_the_key(tmp_path, monkeypatch):
    def install(name, content_hash, requires=""):
        (about := tmp_path / f"{name}-1.dist-info").mkdir(exist_ok=True)
        (about / "METADATA").write_text(f"Name: {name}\nVersion: 1\n{requires}")
        (about / "RECORD").write_text(f"{name}.py,{content_hash},1\n")
        (tmp_path / f"{name}.py").write_text(PLAIN)

    install("front", "a", requires="Requires-Dist: behind>=1")
    install("behind", "a")
    monkeypatch.syspath_prepend(tmp_path)
    estimator = FunctionTransformer(importlib.import_module("front").f)
    before = digest(estimator)
    install("behind", "b")
    assert digest(estimator) not in (before, None)
    del sys.modules["front"]


PACKAGE = Path(harness.__file__).parent


def test_all_code_that_a_fit_can_reach_is_in_the_key():
    """A worker runs `fit_and_predict`, which may call a user's code, which may call the public
    estimator and formulas. Imports inside functions count too."""
    graph = grimp.build_graph("harness", cache_dir=None)
    roots = ["fitting.job", "fitting.naive_bayes", "data", "metrics", "inference"]
    modules = {f"harness.{root}" for root in roots}
    modules |= graph.find_descendants("harness.fitting.executors")
    reached = modules.union(*map(graph.find_upstream_modules, modules))
    files = {Path(importlib.import_module(name).__file__) for name in reached}
    assert {PACKAGE / "decisions.py", PACKAGE / "partition.py", PACKAGE / "data/dataset.py"} < files
    assert files - set(list_own_code()) == set()


@pytest.mark.parametrize(
    ("file", "refits"),
    [
        ("fitting/executors/worker.py", True),
        ("partition.py", True),
        ("a_new_package/deeper/helper.py", True),
        ("reporting/__init__.py", False),
    ],
)
def test_an_edit_to_harness_itself_changes_the_key(tmp_path, monkeypatch, file, refits):
    copy = shutil.copytree(PACKAGE, tmp_path / "harness", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(libraries, "list_own_code", partial(list_own_code, copy))
    monkeypatch.setattr(libraries, "_digest_own_code", libraries._digest_own_code.__wrapped__)
    before = digest(FunctionTransformer())
    (copy / file).parent.mkdir(parents=True, exist_ok=True)
    with (copy / file).open("a") as source:
        source.write("DEPTH = 6\n")
    assert (digest(FunctionTransformer()) != before) is refits
