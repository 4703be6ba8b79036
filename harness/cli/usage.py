"""The subcommands, their flags, and the help. It imports neither Hydra nor NumPy."""

import argparse
import textwrap
from dataclasses import asdict, fields
from pathlib import Path
from typing import NoReturn

from harness.cli.locations import GROUPS, find_choices
from harness.errors import HarnessError
from harness.options import Classifier, Options

COMMANDS = {
    "score": "score and compare predictions made elsewhere",
    "compare": "compare finished runs, or a table of scores",
    "predict": "predict new rows with a run's final model",
    "ui": "open the MLflow UI on the leaderboard",
    "sync": "log the runs that MLflow has missed",
    "list": "list data sets, classifiers, protocols, experiments and metrics",
    "cache": "show or clear the cache of fits",
    "examples": "copy the manual's example files, such as churn.csv, into this folder",
}
_OVERRIDES = "Any key=value among the arguments sets a key of the config, such as level=0.99."
_EXAMPLES = """\
harness: which classifier is better on your data, and how sure can you be?

  harness                                    the default study
  harness examples                           copy churn.csv here, for the next line
  harness dataset=file dataset.path=churn.csv dataset.target=churned
  harness dataset=wine 'classifiers=[logistic,forest]' protocol=bootstrap
  harness experiment=cancer_screening
  harness -m dataset=iris,wine,digits        a sweep, which ends in one verdict
  harness --cfg job                          print the config, with every key's value
  harness --hydra-help                       Hydra's flags, such as --config-dir"""


class CommandParser(argparse.ArgumentParser):
    """Reports a wrong flag in the same way as any other bad input."""

    def error(self, message: str) -> NoReturn:
        raise HarnessError(f"{message}.", f"See: {self.prog} --help")


def make_parser(command: str) -> CommandParser:
    """Return the parser of one subcommand's flags."""
    parser = CommandParser(
        prog=f"harness {command}", description=COMMANDS[command], epilog=_OVERRIDES
    )
    add = parser.add_argument
    if command == "score":
        add("--truth", metavar="COLUMN", help="the actual labels")
        add("--truth-file", metavar="FILE", type=Path, help="the answers, joined by --row")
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
        add("--confidence", metavar="COLUMN", help="the probability of the predicted class")
        add(
            "--classifier",
            metavar="COLUMN",
            action="append",
            default=[],
            help="each row's classifier, in a long table; repeat it if several columns name one",
        )
        add("--row", metavar="COLUMN", help="the row's id, by which files are matched")
        add("--fold", metavar="COLUMN", help="the fold in which the row was tested")
        add("--repeat", metavar="COLUMN", help="the repeat in which the row was tested")
        add("--seed", metavar="COLUMN", help="the training run, if several share one test set")
        add("--group", metavar="COLUMN", help="the group that the row belongs to")
        add("--sample-weight", metavar="COLUMN", help="the row's sampling weight")
        add("--slice", metavar="COLUMN", action="append", default=[], help="results by subgroup")
        add("--positive", metavar="LABEL", help="the positive class")
        treatments = ["wrong", "drop"]
        add("--invalid", choices=treatments, help="for empty answers and labels that are no class")
        add("--missing", choices=treatments, help="for the rows that a file lacks")
    if command == "compare":
        add("--folds", metavar="FILE", help="a table of scores by fold, wide or long")
        add("--datasets", metavar="FILE", help="a table of scores by data set, wide or long")
    if command in ("score", "compare"):
        add(
            "--names",
            metavar="A,B",
            type=lambda text: [name.strip() for name in text.split(",")],
            help="a name for each input",
        )
        add("--out", metavar="DIR", type=Path, help="the folder to write (default: under outputs/)")
    if command == "predict":
        add("--classifier", metavar="NAME", help="whose final model to use (default: the best)")
        add("--out", metavar="FILE", type=Path, help="a .csv or .parquet file (default: stdout)")
        parser.usage = "%(prog)s RUN FILE [--classifier NAME] [--out FILE] [key=value ...]"
        parser.epilog = (
            "FILE is read as the run's data was. Keys such as dataset.separator=tab or "
            "dataset.row_id=COLUMN override that."
        )
    if command == "ui":
        add("--port", type=int, default=5000, help="the first port to try (default: 5000)")
    if command == "cache":
        add("action", choices=["info", "clear"])
    inputs = {"score": "FILE", "compare": "RUN", "predict": "RUN FILE", "sync": "RUN"}
    add("inputs", nargs="*", metavar=inputs.get(command, "key=value"))
    return parser


def format_help() -> str:
    """Return `harness --help`. Hydra's own help takes over a second to list the groups."""
    defaults = asdict(Options())
    keys = {"": [key for key, value in defaults.items() if not isinstance(value, dict)]}
    keys |= {f"{key}.": list(value) for key, value in defaults.items() if isinstance(value, dict)}
    keys["classifiers.NAME."] = [field.name for field in fields(Classifier)]
    sections = {
        "Commands, each with its own --help": COMMANDS,
        "Groups, chosen with group=name": {
            group: ", ".join(find_choices(group)) for group in GROUPS
        },
        "Keys, set with key=value": {prefix: ", ".join(names) for prefix, names in keys.items()},
    }
    lines = [_EXAMPLES]
    for title, items in sections.items():
        lines += ["", f"{title}:", *(format_item(name, text) for name, text in items.items())]
    return "\n".join(lines)


def format_item(name: str, text: str) -> str:
    """Return a name and its description as two columns."""
    return textwrap.fill(f"  {name:<17} {text}", 100, subsequent_indent=" " * 20)
