"""The end of a command: save the results, show them, log them, and choose the exit status."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from harness.cli.status import Status, say
from harness.credentials import without_credentials
from harness.reporting import terminal
from harness.results import Results
from harness.study.publishing import publish
from harness.study.session import Session
from harness.tracking import Logged, model_folder


def notify(notices: Iterable[str], said: set[str] | None = None) -> None:
    """Say what was detected or assumed, unless it has been `said`."""
    said = set() if said is None else said
    for notice in notices:
        if notice not in said:
            said.add(notice)
            say(f"note: {notice}")


def conclude(results: Results, folder: Path, session: Session) -> Status:
    """Results are shown even if they cannot be saved, and logged even if nobody reads them."""
    try:
        results = publish(results, folder)
        if results.options.tracking.enabled:
            session.tracker(results.options).submit(results)
    finally:
        try:
            terminal.show(results)
        finally:
            logged = session.logged()
    print(f"\nReport   {folder / 'report.html'}", *model_lines(results, folder), sep="\n")
    if errors := dict.fromkeys(one.error for one in logged if one.error):
        say(f"warning: {' '.join(errors)}")
        say("  The results are saved. Log them later with: harness sync")
    elif logged:
        print(f"MLflow   {_where(logged[-1], results.options.tracking.uri)}")
    if results.gate and not results.gate.passed:
        return Status.GATE_FAILED
    return Status.DONE if results.complete and not errors else Status.IN_PART


def model_lines(results: Results, folder: Path) -> list[str]:
    paths = ((folder / "models" / model_folder(name)).as_posix() for name in results.models)
    return [f"Model    mlflow.pyfunc.load_model({path!r})" for path in paths]


def _where(logged: Logged, uri: str | None) -> str:
    store = [f"tracking.uri={without_credentials(uri)}"] if uri else []
    command = shlex.join(["harness", "ui", *store])
    earlier = f"   (unchanged: already logged as run {logged.run_id})" * logged.reused
    return f"{logged.url or command}{earlier}"
