"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich import progress
from rich.console import Console

_REFRESH_SECONDS = 0.1


@contextmanager
def progress_bar(
    label: str = "fitting", *, shown: bool = True
) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). The bar goes to stderr, on a terminal or in a notebook.

    It has no thread of its own, so that workers can be forked while it shows.
    """
    # A notebook shows terminal output as it is, whereas rich's own display would need ipywidgets.
    console = Console(stderr=True, force_jupyter=False, force_terminal=Console().is_jupyter or None)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not (shown and console.is_terminal),
    )
    task, last_refresh = bar.add_task(label, visible=False), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal last_refresh
        is_due = monotonic() - last_refresh > _REFRESH_SECONDS
        bar.update(task, completed=done, total=total, visible=True, refresh=is_due)
        if is_due:
            last_refresh = monotonic()

    if bar.disable:
        yield lambda done, total: None
        return
    with bar:
        yield advance
