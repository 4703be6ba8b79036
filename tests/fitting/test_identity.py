"""Code and files that an estimator reaches indirectly are part of its key."""

import importlib
import site
import sys

import pytest
from sklearn.preprocessing import FunctionTransformer

from harness.data import from_arrays
from harness.fitting.identity import Identity
from harness.fitting.plan import Plan
from harness.options import DatasetOptions, Limits, Preprocess
from tests.builders import signal

PLAIN = "def f(X):\n    return X\n"


def digest(estimator):
    plan = Plan(estimator=estimator, preprocess=Preprocess(), multiclass="native", search=None)
    return Identity.of(plan, from_arrays(*signal(), DatasetOptions(), Limits())).digest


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
    assert digest(estimator) not in (before, None)
    del sys.modules[name]


@pytest.mark.parametrize("named", ["weights", "weights/deep/w"])
def test_a_named_file_or_folder_changes_the_key(tmp_path, named):
    (tmp_path / "weights/deep").mkdir(parents=True)
    (tmp_path / "weights/deep/w").write_text("1")
    estimator = FunctionTransformer(kw_args={"path": str(tmp_path / named)})
    before = digest(estimator)
    (tmp_path / "weights/deep/w").write_text("22")
    assert digest(estimator) not in (before, None)
