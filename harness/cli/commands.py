"""The subcommands and their flags."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from harness.cli.status import Status
from harness.errors import HarnessError

COMMANDS = {
    "score": "score and compare predictions made elsewhere",
    "compare": "compare finished runs, or a table of scores",
    "ui": "open the MLflow UI on the leaderboard",
    "sync": "log the runs that MLflow has missed",
    "list": "list data sets, classifiers, protocols, experiments and metrics",
    "cache": "show or clear the prediction store",
}
_OVERRIDES = "Any key=value among the arguments sets a key of the config, such as level=0.99."


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HarnessError(f"{message}.", f"See: {self.prog} --help")


def parser_of(command: str) -> Parser:
    parser = Parser(prog=f"harness {command}", description=COMMANDS[command], epilog=_OVERRIDES)
    add = parser.add_argument
    if command == "score":
        add("--truth", metavar="COLUMN", help="the actual labels")
        add(
            "--prediction",
            metavar="COLUMN",
            action="append",
            default=[],
            help="predicted labels; repeat it for several classifiers",
        )
        add(
            "--score",
            metavar="COLUMN",
            action="append",
            default=[],
            help="scores for the positive class; repeat it for several classifiers",
        )
        add("--score-prefix", metavar="TEXT", help="what starts the name of each class's score")
        add("--row", metavar="COLUMN", help="the row's id, by which files are matched")
        add("--fold", metavar="COLUMN", help="the fold in which the row was tested")
        add("--repeat", metavar="COLUMN", help="the repeat in which the row was tested")
        add("--group", metavar="COLUMN", help="the group that the row belongs to")
        add("--positive", metavar="LABEL", help="the positive class")
    if command == "compare":
        add("--folds", metavar="FILE", help="a table: row = fold, column = classifier")
        add("--datasets", metavar="FILE", help="a table: row = data set, column = classifier")
    if command in ("score", "compare"):
        add(
            "--names",
            metavar="A,B",
            type=lambda text: [name.strip() for name in text.split(",")],
            help="a name for each input",
        )
        add("--out", metavar="DIR", type=Path, help="the folder to write (default: under outputs/)")
    if command == "ui":
        add("--port", type=int, default=5000, help="the first port to try (default: 5000)")
    if command == "cache":
        add("action", choices=["info", "clear"])
    inputs = {"score": "FILE", "compare": "RUN", "sync": "RUN"}
    add("inputs", nargs="*", metavar=inputs.get(command, "key=value"))
    return parser


def run_command(arguments: Sequence[str]) -> Status:
    command, *rest = arguments
    flags = parser_of(command).parse_intermixed_args(rest)
    from harness.cli import housekeeping
    from harness.cli.overrides import as_mapping, is_override

    given = as_mapping([word for word in flags.inputs if is_override(word)])
    paths = [Path(word) for word in flags.inputs if not is_override(word)]
    if command in ("score", "compare"):
        return _analyse(command, flags, paths, given)
    if paths and command != "sync":
        parser_of(command).error(f"unrecognized argument: {paths[0]}")
    return housekeeping.run(command, flags, paths, given)


def _analyse(
    command: str, flags: argparse.Namespace, paths: list[Path], given: dict[str, Any]
) -> Status:
    from harness.cli.output import conclude, notify
    from harness.data import PredictionColumns
    from harness.study.inputs import compare_sources, named_sources
    from harness.study.publishing import new_folder
    from harness.study.scoring import score_sources
    from harness.study.session import Session

    if command == "compare":
        results = compare_sources(paths, flags.folds, flags.datasets, flags.names, given)
    else:
        if flags.positive is not None:
            given["dataset"] = {**given.get("dataset", {}), "positive": flags.positive}
        columns = PredictionColumns(
            prediction=tuple(flags.prediction),
            score=tuple(flags.score),
            **{
                key: getattr(flags, key)
                for key in ("truth", "score_prefix", "row", "fold", "repeat", "group")
            },
        )
        results = score_sources(named_sources(paths, flags.names), columns, given)
    notify(results.notices)
    with Session() as session:
        return conclude(results, flags.out or new_folder(results.options.name), session)
