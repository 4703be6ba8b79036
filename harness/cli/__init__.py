"""The command line. Heavy imports wait until a command needs them, so that help is quick."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.cli.commands import COMMANDS, run_command
from harness.cli.status import Status, say
from harness.cli.usage import usage
from harness.errors import HarnessError
from harness.version import VERSION


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.path.append(str(Path.cwd()))  # For the user's own estimators, loaders and metrics.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        if arguments == ["--version"]:
            print(f"harness {VERSION}")
            return Status.DONE
        if arguments and arguments[0] in COMMANDS:
            return run_command(arguments)
        if {"-h", "--help"} & set(arguments):
            print(usage())
            return Status.DONE
        from harness.cli.app import run_app

        return run_app(arguments)
    except HarnessError as error:
        say(f"error: {error}")
        return Status.BAD_INPUT
    except BrokenPipeError:  # As in `harness | head`. Python would flush stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.IN_PART
    except KeyboardInterrupt:
        fitting = not arguments or arguments[0] not in COMMANDS
        say("interrupted." + " The same command goes on from the stored fits." * fitting)
        return Status.INTERRUPTED
