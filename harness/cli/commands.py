"""What each subcommand does. Each imports only what it needs, so that the small ones are quick."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.cli.locations import GROUPS, find_choices, read_summary
from harness.cli.overrides import is_override, parse_overrides
from harness.cli.status import ExitStatus, print_message
from harness.cli.usage import format_item, make_parser
from harness.disk import atomic
from harness.errors import HarnessError
from harness.options import Options, parse
from harness.text import escape_controls, format_count

if TYPE_CHECKING:
    from harness.results import Results

_EXAMPLES = Path(__file__).parents[1] / "example_files"


def run_command(command: str, flags: argparse.Namespace) -> ExitStatus:
    """Run a subcommand with the flags that its parser has read."""
    config = parse_overrides([word for word in flags.inputs if is_override(word)])
    paths = [Path(word) for word in flags.inputs if not is_override(word)]
    if command == "score":
        return _finish(_score(flags, paths, config), flags.out)
    if command == "compare":
        return _finish(_compare(flags, paths, config), flags.out)
    if command == "predict":
        if len(paths) != 2:
            make_parser(command).error("predict takes a run's folder and one file of new rows")
        return _predict(flags, paths[0], paths[1], config)
    if paths and command != "sync":
        make_parser(command).error(f"unrecognized argument: {paths[0]}")
    options = parse(Options, config)
    if command == "sync":
        return _sync(options, paths)
    if command == "ui":
        from harness.tracking.ui import serve_ui

        serve_ui(options.tracking.uri, flags.port, options.name if "name" in config else None)
    elif command == "cache":
        _manage_cache(flags.action, Path(options.cache.dir))
    elif command == "examples":
        _copy_examples()
    else:
        _list_choices()
    return ExitStatus.DONE


def _score(flags: argparse.Namespace, paths: list[Path], config: dict[str, Any]) -> "Results":
    from harness.data import InvalidPolicy, PredictionColumns
    from harness.workflows.score import name_sources, score_sources

    for key in ("positive", "sample_weight"):
        if (value := getattr(flags, key)) is not None:
            config["dataset"] = {**config.get("dataset", {}), key: value}
    if flags.slice:
        given = config.get("slices") or []
        config["slices"] = [*flags.slice, *(given if isinstance(given, list) else [given])]
    columns = PredictionColumns(
        prediction=tuple(flags.prediction),
        score=tuple(flags.score),
        truth=flags.truth,
        score_prefix=flags.score_prefix,
        row=flags.row,
        fold=flags.fold,
        repeat=flags.repeat,
        seed=flags.seed,
        group=flags.group,
        classifier=tuple(flags.classifier),
        confidence=flags.confidence,
    )
    sources, policy = name_sources(paths, flags.names), InvalidPolicy(flags.invalid, flags.missing)
    return score_sources(sources, columns, config, flags.truth_file, policy)


def _compare(flags: argparse.Namespace, paths: list[Path], config: dict[str, Any]) -> "Results":
    from harness.workflows.compare import compare_sources

    return compare_sources(paths, flags.folds, flags.datasets, flags.names, config)


def _predict(
    flags: argparse.Namespace, run: Path, file: Path, config: dict[str, Any]
) -> ExitStatus:
    """Without --out, stdout holds the CSV and nothing else."""
    from harness.workflows.predict import format_csv, predict_rows

    scored = predict_rows(run, file, flags.classifier, flags.out, config)
    for notice in scored.notices:
        print_message(f"note: {notice}")
    for message in scored.warnings:
        print_message(f"warning: {message}")
    lines = [f"Model    {escape_controls(scored.classifier)}, fitted on {scored.fitted_on}"]
    if flags.out is None:
        print_message(lines[0])
        print(format_csv(scored.frame), end="")
    else:
        lines.append(f"Wrote    {flags.out}, {format_count(len(scored.frame), 'row')}")
        print(*lines, sep="\n")
    return ExitStatus.DONE


def _finish(results: "Results", folder: Path | None) -> ExitStatus:
    from harness.cli.output import finish_run, print_notices
    from harness.workflows.run_folder import new_folder
    from harness.workflows.session import Session

    print_notices(results.notices, printed=set())
    with Session() as session:
        return finish_run(results, folder or new_folder(results.options.name), session)


def _sync(options: Options, folders: list[Path]) -> ExitStatus:
    from harness.tracking import sync

    for key in ("run_name", "register"):
        if getattr(options.tracking, key) is not None:
            raise HarnessError(
                f"sync logs each run with its own tracking.{key}, and takes no other.",
                "Run the study again with this key. Its fits are reused.",
            )
    outcomes = sync(options.tracking.uri, folders)
    for logged in outcomes:
        if logged.error:
            print_message(f"{logged.folder}: {logged.error}")
        elif logged.reused:
            print(f"{logged.folder}: already logged as run {logged.run_id}")
        else:
            print(f"{logged.folder}: logged as run {logged.run_id}")
        if logged.registered:
            print(f"{logged.folder}: {escape_controls(logged.registered)}")
    if not outcomes:
        print("Nothing is waiting to be logged.")
    return ExitStatus.INCOMPLETE if any(logged.error for logged in outcomes) else ExitStatus.DONE


def _manage_cache(action: str, folder: Path) -> None:
    from harness.fitting.cache import FitCache

    cache = FitCache(folder)
    n_fits, n_bytes = cache.usage()
    contents = f"{n_fits} fits, {n_bytes / 1e6:.1f} MB"
    if action == "clear":
        cache.clear()
        print(f"{folder}: removed {contents}")
    else:
        print(f"{folder}: {contents}")


def _copy_examples() -> None:
    """Copy the example files into the working folder. No file of the user's is replaced."""
    contents = {Path(path.name): path.read_bytes() for path in sorted(_EXAMPLES.glob("*.csv"))}
    for path, content in contents.items():
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == content):
            raise HarnessError(
                f"{path} exists here already, and is not the example.",
                "Move it, or run harness examples in an empty folder.",
            )
    for path, content in contents.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)
        print(f"Wrote {path}")


def _list_choices() -> None:
    from harness.metrics.catalogue import MULTI_LABEL, ON_REQUEST, SINGLE_LABEL

    for group in GROUPS:
        print(f"{group}=")
        for name, path in find_choices(group).items():
            print(format_item(name, read_summary(path)))
    print("metrics=")
    print(format_item("one label", ", ".join(SINGLE_LABEL)))
    print(format_item("several labels", ", ".join(MULTI_LABEL)))
    print(format_item("on request", ", ".join(ON_REQUEST)))
