"""The life of a local worker process."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import psutil

from harness.errors import one_line
from harness.fitting.task import Bench, perform

_PR_SET_PDEATHSIG = 1


def serve(pipe: Connection, parent: int) -> None:
    """Answer each task with None when it starts, and with its outcome when it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(2, 1)  # What estimators print is no result.
    os.environ["OMP_NUM_THREADS"] = "1"
    gc.freeze()
    gc.set_threshold(700)  # Python's default: a fit's cycles can hold large arrays.
    _end_with(parent)
    bench = None
    with suppress(EOFError, OSError):
        while True:
            data, pickled = pipe.recv()
            try:
                bench = Bench(pickle.loads(data)) if data else bench
                task = pickle.loads(pickled)
            except Exception as error:
                pipe.send(f"it could not be loaded in a worker: {one_line(error)}")
                continue
            assert bench is not None
            del data
            pipe.send(None)
            pipe.send(perform(task, bench))


def _end_with(parent: int) -> None:
    """Die when the parent does, even if it is killed outright in the middle of a fit."""
    if sys.platform == "linux":
        # The thread below cannot run while compiled code holds the interpreter; the kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
