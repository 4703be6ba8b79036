"""Exit statuses, and messages on stderr."""

import sys
from enum import IntEnum

from harness.credentials import without_credentials
from harness.text import escape_controls


class ExitStatus(IntEnum):
    """How a command ended. INCOMPLETE means that a fit, a job or the logging failed."""

    DONE = 0
    INCOMPLETE = 1
    BAD_INPUT = 2
    GATE_FAILED = 3
    INTERRUPTED = 130


def print_message(message: str) -> None:
    """Print to stderr, without credentials or the control characters of a quoted file."""
    lines = without_credentials(message).split("\n")
    print("\n".join(map(escape_controls, lines)), file=sys.stderr, flush=True)
