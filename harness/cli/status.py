"""Exit statuses, and messages on stderr."""

import re
import sys
from enum import IntEnum

from harness.credentials import without_credentials

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Status(IntEnum):
    DONE = 0
    IN_PART = 1
    BAD_INPUT = 2
    GATE_FAILED = 3
    INTERRUPTED = 130


def say(message: str) -> None:
    """Messages quote users' files, whose control characters must not reach the terminal."""
    message = without_credentials(message)
    print(_CONTROL.sub(lambda found: repr(found[0])[1:-1], message), file=sys.stderr, flush=True)
