"""A stored fit is reused only if all that it read is the same, however it got there."""

import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.neighbors import KNeighborsClassifier

from tests.builders import codes
from tests.fitting.projects import FOLDS, OLD_TIME, find_depth, source

COMPUTED_NAME = "''.join(['dep', 'th.txt'])"

ROUTES = {
    "a relative computed import": {
        "mine/__init__.py": source(
            "depth = importlib.import_module('.' + 'H'.lower(), __package__).D"
        ),
        "mine/h.py": "D = @",
    },
    "a computed import at the top": {
        "mine.py": source("depth = get()", top="get = importlib.import_module('H'.lower()).get"),
        "h.py": "def get():\n    return @",
    },
    "a star import": {
        "mine.py": source("depth = h.get()", top="from pkg import *"),
        "pkg/__init__.py": "__all__ = ['H'.lower()]",
        "pkg/h.py": "def get():\n    return @",
    },
    "a path inserted in fit": {
        "mine.py": source("sys.path.insert(0, 'lib')\nimport h\ndepth = h.D"),
        "lib/h.py": "D = @",
        "h.py": "D = 3",
    },
    "a module loaded by its path": {
        "mine.py": source(
            "spec = importlib.util.spec_from_file_location('h', 'lib/h' + '.py')\n"
            "spec.loader.exec_module(h := importlib.util.module_from_spec(spec))\ndepth = h.D"
        ),
        "lib/h.py": "D = @",
    },
    "runpy": {
        "mine.py": source("import runpy\ndepth = runpy.run_path('s' + '.py')['D']"),
        "s.py": "D = @",
    },
    "a fixed name": {"mine.py": source("depth = Path('depth.txt').read_text()"), "depth.txt": "@"},
    "a computed name, through a library": {
        "mine.py": source(f"import numpy\ndepth = numpy.loadtxt({COMPUTED_NAME})"),
        "depth.txt": "@",
    },
    "a file read at import": {
        "mine.py": source("depth = D", top=f"D = Path({COMPUTED_NAME}).read_text()"),
        "depth.txt": "@",
    },
    "a file read by a late import": {
        "mine.py": source("import h\ndepth = h.D"),
        "h.py": f"import pathlib\nD = pathlib.Path({COMPUTED_NAME}).read_text()",
        "depth.txt": "@",
    },
    "a file that only the first fit opens": {
        "mine.py": source(
            "depth = load()",
            top="import functools\n@functools.cache\n"
            f"def load(): return Path({COMPUTED_NAME}).read_text()",
        ),
        "depth.txt": "@",
    },
    "a file read in a thread": {
        "mine.py": source(
            "from concurrent.futures import ThreadPoolExecutor\n"
            "with ThreadPoolExecutor() as pool:\n"
            f"    depth = pool.submit(Path({COMPUTED_NAME}).read_text).result()"
        ),
        "depth.txt": "@",
    },
    "a file read in joblib's jobs": {
        "mine.py": source(
            "import joblib\n"
            f"job = joblib.delayed(Path({COMPUTED_NAME}).read_text)()\n"
            "depth = joblib.Parallel(2)([job, job])[0]"
        ),
        "depth.txt": "@",
    },
    "a file read in a pool that outlives the study": {
        "mine.py": source(
            f"depth = POOL.submit(Path({COMPUTED_NAME}).read_text).result()",
            top="from concurrent.futures import ThreadPoolExecutor\n"
            "POOL = ThreadPoolExecutor(1)\nPOOL.submit(int).result()",
        ),
        "depth.txt": "@",
    },
    "a read-only mapping that an import filled": {
        "mine.py": source(
            "depth = SETTINGS['depth']",
            top="import types\n"
            f"SETTINGS = types.MappingProxyType(dict(depth=Path({COMPUTED_NAME}).read_text()))",
        ),
        "depth.txt": "@",
    },
    "a decorator's argument that an import read": {
        "mine.py": source(
            "depth = get()",
            top="import functools\ndef using(depth):\n"
            "    return lambda f: functools.wraps(f)(lambda: f(depth))\n"
            f"@using(Path({COMPUTED_NAME}).read_text())\ndef get(depth): return depth",
        ),
        "depth.txt": "@",
    },
    "a default of a pydantic model": {
        "mine.py": source(
            "depth = Settings().depth",
            top="import pydantic\nclass Settings(pydantic.BaseModel):\n"
            f"    depth: str = Path({COMPUTED_NAME}).read_text()",
        ),
        "depth.txt": "@",
    },
    "a default argument": {"mine.py": source("depth = get()", top="def get(d=@): return d")},
}


def fill(files, depth):
    """Put the depth in place of each `@` that starts no decorator."""
    return {name: re.sub(r"@(?!\w)", str(depth), text) for name, text in files.items()}


def assert_refitted_only_after(change, run):
    """Run a study twice at depth 1, make the change to depth 6, and run it twice again."""
    studies = [run(), run()]
    change()
    studies += [run(), run()]
    assert [find_depth(one) for one in studies] == [1, 1, 6, 6]
    assert [one.fit_counts["reused"] for one in studies] == [0, FOLDS, 0, FOLDS]
    assert not any("changed_input" in codes(one) for one in studies)


@pytest.mark.parametrize("route", ROUTES)
def test_an_edit_of_the_same_size_and_time_refits(project, route):
    project.write(fill(ROUTES[route], 1))
    assert_refitted_only_after(lambda: project.write(fill(ROUTES[route], 6)), project.run)


@pytest.mark.parametrize(
    ("body", "new_file"),
    [
        ("depth = 6 if os.path.exists('DEEP'.lower()) else 1", "deep"),
        ("import glob\ndepth = 6 if glob.glob('DEEP'.lower()) else 1", "deep"),
        ("depth = 6 if list(Path('flags').glob('*.on')) else 1", "flags/deep.on"),
        ("try: depth = Path('DEEP'.lower()).read_text()\nexcept OSError: depth = 1", "deep"),
        ("depth = 6 if importlib.util.find_spec('H'.lower()) else 1", "h.py"),
        ("try: import h; depth = 6\nexcept ImportError: depth = 1", "h.py"),
    ],
)
def test_a_file_that_was_looked_for_refits_when_it_appears(project, body, new_file):
    project.write({"mine.py": source(body), "flags/readme": ""})
    assert_refitted_only_after(lambda: project.write({new_file: "6"}), project.run)
    (project.folder / new_file).unlink()
    assert find_depth(project.run()) == 1


def test_the_time_of_a_file_refits_where_the_fit_asks_for_it(project):
    body = "depth = max(sorted(Path('saved').iterdir()), key=os.path.getmtime).name"
    project.write({"mine.py": source(body), "saved/1": "", "saved/6": ""})
    assert_refitted_only_after((project.folder / "saved/6").touch, project.run)


@pytest.mark.parametrize(
    "body",
    [
        "depth = os.getenv('TREE_DEPTH', 1)",
        "depth = next((os.environ[name] for name in os.environ if name.startswith('TREE_')), 1)",
        "import omegaconf\ndepth = omegaconf.OmegaConf.create({'d': '${oc.env:TREE_DEPTH,1}'}).d",
    ],
)
def test_an_environment_variable_refits(project, monkeypatch, body):
    project.write({"mine.py": source(body)})
    assert_refitted_only_after(lambda: monkeypatch.setenv("TREE_DEPTH", "6"), project.run)


def test_a_database_file_refits(project):
    def set_depth(depth):
        with closing(sqlite3.connect("settings.db")) as database:
            database.execute(f"pragma user_version = {depth}")

    body = "import sqlite3\nbase = sqlite3.connect('SETTINGS.DB'.lower())\n"
    body += "(depth,) = base.execute('pragma user_version').fetchone()\nbase.close()"
    project.write({"mine.py": source(body)})
    set_depth(1)
    assert_refitted_only_after(lambda: set_depth(6), project.run)


@pytest.mark.parametrize(
    ("argument", "path"),
    [
        ("~/d.parquet", "os.path.expanduser(self.weights)"),
        ("folder", "self.weights + '/linked/D.PARQUET'.lower()"),
        (None, "'../home/d.parquet'"),
    ],
    ids=["a path from the home folder", "a linked subfolder", "a fixed name"],
)
def test_a_file_that_compiled_code_opens_refits(project, monkeypatch, argument, path):
    def set_depth(depth):
        pq.write_table(pa.table({"depth": [depth]}), home / "d.parquet")
        os.utime(home / "d.parquet", (OLD_TIME, OLD_TIME))

    (home := project.folder.with_name("home")).mkdir()
    monkeypatch.setenv("HOME", str(home))
    body = f"import pyarrow.parquet as pq\ndepth = pq.read_table({path})['depth'][0].as_py()"
    project.write({"mine.py": source(body), "folder/readme": ""})
    (project.folder / "folder/linked").symlink_to(home)
    set_depth(1)
    assert_refitted_only_after(lambda: set_depth(6), lambda: project.run(weights=argument))


@pytest.mark.parametrize(
    "body",
    [
        "depth = subprocess.check_output([sys.executable, '-S', 'script.py'])",
        "with os.popen(sys.executable + ' -S script.py') as out: depth = out.read()",
    ],
)
def test_a_fit_that_runs_a_script_is_not_stored(project, body):
    script = "print(open('depth.txt').read())"
    project.write({"mine.py": source(body), "script.py": script, "depth.txt": "1"})
    first = project.run()
    project.write({"depth.txt": "6"})
    assert (find_depth(first), find_depth(project.run())) == (1, 6)
    assert any("starts another process" in notice for notice in first.notices)


def test_a_copy_of_the_project_reads_its_own_files(project, monkeypatch):
    body = f"depth = Path(__file__).with_name({COMPUTED_NAME}).read_text()"
    project.write({"mine.py": source(body), "depth.txt": "1"})
    project.run()
    project.restart()
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"))
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    project.write({"depth.txt": "6"})
    assert find_depth(project.run()) == 6


def test_a_helper_that_another_classifier_has_loaded_counts_for_both(project):
    def run():
        project.restart()
        return project.evaluate({"first": project.make("first"), "m": project.make()})

    project.write(
        {
            "first.py": source("import h\ndepth = h.get()"),
            "mine.py": source("depth = importlib.import_module('H'.lower()).get()"),
            "h.py": "def get(): return 1",
        }
    )
    assert [run().fit_counts["reused"] for _ in range(2)] == [0, 2 * FOLDS]
    project.write({"first.py": source("import h\ndepth = h.get() + 1")})
    assert run().fit_counts["reused"] == FOLDS
    project.write({"h.py": "def get(): return 6"})
    assert find_depth(project.run()) == 6


def test_two_classifiers_that_insert_different_folders_get_their_own_modules(project):
    body = "sys.path.insert(0, self.weights)\nimport h\ndepth = h.D"
    project.write({"mine.py": source(body), "a/h.py": "D = 1", "b/h.py": "D = 6"})
    before = list(sys.path)
    results = project.evaluate({name: project.make(weights=name) for name in "ab"})
    assert [find_depth(results, name) for name in "ab"] == [1, 6]
    assert sys.path == before


def test_what_a_fit_writes_is_not_its_input(project):
    body = (
        "import tempfile\nos.makedirs(self.weights, exist_ok=True)\n"
        "with open('calls.txt', 'a') as log: log.write('fit')\n"
        "Path(self.weights, str(os.getpid())).write_text('done')\n"
        "with tempfile.TemporaryDirectory() as scratch:\n"
        "    Path(scratch, 'd').write_text('1')\n    depth = Path(scratch, 'd').read_text()"
    )
    project.write({"mine.py": source(body)})
    studies = [project.run(weights="logs") for _ in range(2)]
    assert [one.fit_counts["reused"] for one in studies] == [0, FOLDS]
    assert "changed_input" not in codes(studies[0])


def test_a_log_a_look_at_the_machine_and_a_copied_link_do_not_keep_a_fit_from_the_cache(project):
    top = (
        "import logging\nLOG = logging.Logger('m')\nLOG.addHandler(logging.FileHandler('log.txt'))"
    )
    body = (
        "import platform, shutil\nLOG.error(platform.processor())\n"
        "shutil.copy2('link', 'copy', follow_symlinks=False)\nos.remove('copy')\ndepth = 1"
    )
    project.write({"mine.py": source(body, top)})
    (project.folder / "link").symlink_to("mine.py")
    project.run()
    sys.modules["mine"].LOG.handlers[0].close()
    assert project.run().fit_counts == {"computed": 0, "reused": FOLDS, "failed": 0}
    sys.modules["mine"].LOG.handlers[0].close()


def test_a_folder_with_the_name_of_an_argument_has_no_effect(project):
    project.write({"mine.py": source("depth = 1"), "weights/w": "1", "uniform/w": "1"})
    classifiers = {"knn": KNeighborsClassifier(), "m": project.make()}
    project.evaluate(classifiers)
    project.write({"weights/w": "22", "uniform/w": "22"})
    assert project.evaluate(classifiers).fit_counts["computed"] == 0


@pytest.mark.parametrize("reader", ["python", "compiled"])
def test_a_file_that_is_swapped_during_a_study_and_put_back(project, reader):
    """The second fit moves another file into place while it reads, as an editor might."""
    read = {
        "python": "depth = Path(self.weights).read_text()",
        "compiled": "import pyarrow\nwith pyarrow.OSFile(self.weights) as f: depth = f.read()",
    }[reader]
    body = (
        "import ctypes\nrename = ctypes.CDLL(None).rename\n"
        "swap = not ctypes.CDLL(None).access(b'armed', 0) and len(CALLS) == 1\nCALLS.append(1)\n"
        "if swap: rename(b'depth', b'kept'), rename(b'armed', b'depth')\n"
        f"{read}\n"
        "if swap: rename(b'kept', b'depth')"
    )
    project.write({"mine.py": source(body, top="CALLS = []"), "depth": "1", "armed": "6"})
    disturbed, after = project.run(weights="depth"), project.run(weights="depth")
    assert (find_depth(disturbed), find_depth(after)) == (None, 1)
    assert "changed_input" in codes(disturbed)
    assert after.fit_counts == {"computed": 1, "reused": FOLDS - 1, "failed": 0}
