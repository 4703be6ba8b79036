"""The subcommands that produce no results: list, cache, ui and sync."""

import argparse
from pathlib import Path
from typing import Any

from harness.cli.locations import GROUPS, choices, summary
from harness.cli.status import Status, say
from harness.cli.usage import entry
from harness.options import Options, parse


def run(
    command: str, flags: argparse.Namespace, paths: list[Path], given: dict[str, Any]
) -> Status:
    options = parse(Options, given)
    if command == "sync":
        return _sync(options, paths)
    if command == "ui":
        from harness.tracking import serve_ui

        serve_ui(options.tracking.uri, flags.port, options.name if "name" in given else None)
    elif command == "cache":
        _cache(flags.action, Path(options.cache.dir))
    else:
        _list()
    return Status.DONE


def _sync(options: Options, folders: list[Path]) -> Status:
    from harness.tracking import sync

    outcomes = sync(options.tracking.uri, folders)
    for logged in outcomes:
        if logged.error:
            say(f"{logged.folder}: {logged.error}")
        else:
            print(f"{logged.folder}: {'already ' * logged.reused}logged as run {logged.run_id}")
    if not outcomes:
        print("Nothing is waiting to be logged.")
    return Status.IN_PART if any(logged.error for logged in outcomes) else Status.DONE


def _cache(action: str, folder: Path) -> None:
    from harness.fitting.store import Store

    store = Store(folder)
    fits, size = store.usage()
    if action == "clear":
        store.clear()
    print(f"{folder}: {'removed ' * (action == 'clear')}{fits} fits, {size / 1e6:.1f} MB")


def _list() -> None:
    from harness.metrics.catalogue import MULTI_LABEL, SINGLE_LABEL

    for group in GROUPS:
        print(f"{group}=")
        for name, path in choices(group).items():
            print(entry(name, summary(path)))
    print("metrics=")
    print(entry("one label", ", ".join(SINGLE_LABEL)))
    print(entry("several labels", ", ".join(MULTI_LABEL)))
