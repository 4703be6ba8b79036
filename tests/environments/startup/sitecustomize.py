"""Python runs this file at the start of each process that the end-to-end tests start.

It writes each fork to the file named in FORK_LOG. With TEST_PLATFORM=darwin, it also tells
harness, but no library, that it runs on macOS.
"""

import gc
import importlib
import multiprocessing
import os
import sys
from types import ModuleType

# Searching for garbage among the objects that imports make takes a fifth of a short process's time.
gc.set_threshold(100_000)


def name_caller():
    """Return the module that called our caller, also if it was run with `python -m`."""
    names = sys._getframe(2).f_globals
    return getattr(names.get("__spec__"), "name", "")


def log_fork(event, _arguments):
    if event in ("os.fork", "os.forkpty"):
        with open(os.environ["FORK_LOG"], "a") as log:  # noqa: PTH123
            print(name_caller(), file=log)


class SysOfAnotherPlatform(ModuleType):
    @property
    def platform(self):
        is_harness = name_caller().partition(".")[0] == "harness"
        return os.environ["TEST_PLATFORM"] if is_harness else self.__dict__["platform"]

    def __reduce__(self):
        return importlib.import_module, ("sys",)


if __name__ == "sitecustomize":  # pytest imports this file too, in search of doctests.
    sys.addaudithook(log_fork)
    if os.environ.get("TEST_PLATFORM"):
        sys.__class__ = SysOfAnotherPlatform
        multiprocessing.set_start_method("spawn")
