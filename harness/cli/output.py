"""The end of a command: save the results, show them, log them, and choose the exit status."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from harness.cli.status import ExitStatus, print_message
from harness.credentials import without_credentials
from harness.notices import condense_notices
from harness.reporting import print_results
from harness.results import Results
from harness.text import escape_controls
from harness.tracking import Logged, explain_unregistered, model_folder
from harness.workflows.run_folder import save_run
from harness.workflows.session import Session


def print_notices(notices: Iterable[str], printed: set[str]) -> None:
    """Print what was detected or assumed, unless it is in `printed`, and add it there."""
    new = [notice for notice in dict.fromkeys(notices) if notice not in printed]
    printed.update(new)
    for line in condense_notices(new):
        print_message(f"note: {line}")


def finish_run(results: Results, folder: Path, session: Session) -> ExitStatus:
    """Save, show and log the results.

    They are shown even if they cannot be saved, and logged even if stdout has been closed.
    """
    try:
        results = save_run(results, folder)
        if results.options.tracking.enabled:
            session.tracker(results.options).submit(results)
    finally:
        try:
            print_results(results)
        finally:
            outcomes = session.logged()
    print(f"\nReport   {folder / 'report.html'}", *format_model_lines(results, folder), sep="\n")
    if results.models:
        print(f"Predict  harness predict {shlex.quote(str(folder))} new.csv --out scored.csv")
    own = next((logged for logged in reversed(outcomes) if logged.folder == folder), None)
    if errors := dict.fromkeys(logged.error for logged in outcomes if logged.error):
        print_message(f"warning: {' '.join(errors)}")
        print_message("  The results are saved. Log them later with: harness sync")
    elif own:
        print(_format_mlflow_line(own, results.options.tracking.uri))
    if reason := explain_unregistered(results):
        print(escape_controls(f"Registry no model is registered, since {reason}"))
    elif own and own.registered:
        print(escape_controls(f"Registry {own.registered}"))
    if results.gate and not results.gate.passed:
        return ExitStatus.GATE_FAILED
    return ExitStatus.DONE if results.complete and not errors else ExitStatus.INCOMPLETE


def format_model_lines(results: Results, folder: Path) -> list[str]:
    """Return a line for each final model that says how to load it."""
    paths = ((folder / "models" / model_folder(name)).as_posix() for name in results.models)
    return [f"Model    mlflow.pyfunc.load_model({path!r})" for path in paths]


def _format_mlflow_line(logged: Logged, uri: str | None) -> str:
    command = ["harness", "ui"]
    if uri:
        command.append(f"tracking.uri={without_credentials(uri)}")
    line = f"MLflow   {logged.url or shlex.join(command)}"
    if logged.reused:
        line += f"   (unchanged: already logged as run {logged.run_id})"
    return line
