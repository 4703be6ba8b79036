"""The time that the logger gives an MLflow store to answer."""

import math
import time
from threading import Event


class Stopped(Exception):
    """The logger was told to end in the middle of a folder."""


class Watchdog:
    """A deadline that the logging thread moves as it makes progress, and another thread watches.

    Attributes:
        timeout: The seconds that an ordinary request may take.
    """

    def __init__(self, timeout: float = math.inf) -> None:
        self.timeout = timeout
        self._deadline = math.inf
        self._stopping = Event()

    @property
    def has_expired(self) -> bool:
        return time.monotonic() >= self._deadline

    def allow(self, extra_seconds: float = 0) -> None:
        """Start the timeout anew, lengthened by `extra_seconds`, which may be infinite."""
        self._deadline = time.monotonic() + self.timeout + extra_seconds

    def begin_step(self, extra_seconds: float = 0) -> None:
        """Like `allow`, but raise `Stopped` if the logger is to end."""
        if self._stopping.is_set():
            raise Stopped
        self.allow(extra_seconds)

    def pause(self, seconds: float) -> None:
        """Sleep before another try of a step, which then has at least the whole timeout."""
        self._deadline = max(self._deadline, time.monotonic() + self.timeout) + seconds
        if self._stopping.wait(seconds):
            raise Stopped

    def stop(self) -> None:
        self._stopping.set()
