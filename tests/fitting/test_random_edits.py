"""Whatever is edited, between studies or during one, the cache gives what a fresh fit gives."""

import os
import random
import sys

import sklearn

from tests.fitting.projects import FOLDS, find_depth, source

BODY = """\
import ctypes, pyarrow, sklearn, static
libc = ctypes.CDLL(None)
due = [(f'due{{len(FITS)}}-{{i}}'.encode(), name.encode()) for i, name in enumerate({files})]
FITS.append(1)
for waiting, name in due: libc.rename(waiting, name)
sys.path.insert(0, 'LIB'.lower())
with pyarrow.OSFile(self.weights) as named:
    parts = [
        {own},
        SET_IN_MEMORY,
        static.get(),
        importlib.import_module('COMPUTED'.lower()).get(),
        importlib.import_module('INSERTED'.lower()).get(),
        Path('OPENED'.lower()).read_text(),
        load_once(),
        named.read(),
        os.getenv('TREE_PART', 0),
        sklearn.get_config()['assume_finite'],
    ]
depth = sum(map(int, parts)) % 6 + 1
"""
"""A fit that makes any edit that is due, through the C library, as another program would."""
TOP = """\
import functools
FITS, SET_IN_MEMORY = [], 0
@functools.cache
def load_once(): return Path('MEMOISED'.lower()).read_text()
"""
FILES = ["mine.py", "static.py", "computed.py", "lib/inserted.py", "opened", "memoised", "named"]
SETTINGS = ["in memory", "variable", "sklearn", "data"]
EDITS = [
    *((name, "between studies") for name in [*FILES, *SETTINGS]),
    *((name, timing) for name in FILES for timing in ("during a fit", "during a fit, and undone")),
]
SEED = os.environ.get("EDITS_SEED", "0")


def content(name, part):
    if name == "mine.py":
        return source(BODY.format(own=part, files=FILES), TOP)
    return f"def get(): return {part}" if name.endswith(".py") else str(part)


def test_the_cached_result_is_the_fresh_one(project, monkeypatch):
    """The depth is a sum with a part from each input, so any stale part shows.

    Each part has two values, so a study often returns to a state that the cache has met before.
    """

    def study():
        project.restart()
        estimator = project.make(weights="named")
        sys.modules["mine"].SET_IN_MEMORY = parts["in memory"]
        monkeypatch.setenv("TREE_PART", str(parts["variable"]))
        with sklearn.config_context(assume_finite=bool(parts["sklearn"])):
            return project.evaluate(estimator, seed=parts["data"])

    def check():
        results = study()
        depth = (sum(parts.values()) - parts["data"]) % 6 + 1
        assert find_depth(results, seed=parts["data"]) == depth, history
        return results.fit_counts["reused"]

    def write(name):
        project.write({name: content(name, parts[name])})

    draw, history = random.Random(f"{SEED} {project.executor}"), []
    parts = dict.fromkeys([*FILES, *SETTINGS], 0)
    for name in FILES:
        write(name)
    check()
    for name, timing in draw.sample(EDITS, len(EDITS)):
        history.append((name, timing))
        if timing != "between studies":
            # New data makes sure that the fits are made, so that one of them meets the edit.
            parts["data"] += 1
            waiting = f"due{draw.randrange(FOLDS)}-{FILES.index(name)}"
            project.write({waiting: content(name, 1 - parts[name])})
            study()
            assert not (project.folder / waiting).exists()
        if timing != "during a fit, and undone":
            parts[name] = parts[name] + 1 if name == "data" else 1 - parts[name]
        if name in FILES:
            write(name)
        check()
    assert check() == FOLDS
