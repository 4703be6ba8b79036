"""Runs the simulation, and writes its tables and its figure into docs/calibration.md."""

import argparse
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from calibration import cases, figure, rates, tables
from calibration.cases import Case
from calibration.populations import RealRows
from calibration.simulation import ROOT, simulate
from harness.errors import HarnessError

MARK = "<!-- make calibration writes all that follows -->"
DRAWS = 400


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m calibration", description=__doc__)
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="only print the rates on the rows of these files"
    )
    parser.add_argument("--target", help="their target column, if it cannot be detected")
    parser.add_argument("--tuning", action="store_true", help="only print the tuning cases' rates")
    parser.add_argument("--draws", type=int, default=DRAWS, help="how often each case is drawn")
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "outputs/calibration", help="where draws are kept"
    )
    options = parser.parse_args(arguments)
    if options.draws < 2:
        parser.error("--draws must be at least 2")
    if options.draws != DRAWS and not (options.files or options.tuning):
        parser.error(f"the manual's tables take {DRAWS} draws; use --draws with FILE or --tuning")
    return options


def print_rates(suites: Mapping[str, Sequence[Case]], n_draws: int, folder: Path) -> None:
    """Measure the default methods on cases that the manual does not report."""
    found = rates.by_case(simulate([*chain(*suites.values())], n_draws, folder))
    print(tables.default_method(found, suites), tables.weak_cases(found), sep="\n\n")


def write_manual(folder: Path) -> None:
    """Measure every reported case, and replace the manual's tables and figure."""
    rows = [
        simulate([*chain(*cases.SUITES.values())], DRAWS, folder),
        simulate([*cases.OTHER_PROTOCOLS, *cases.PUBLISHED], DRAWS // 2, folder),
    ]
    found = rates.by_case(pd.concat(rows, ignore_index=True))
    found.round(4).to_csv(ROOT / "docs/calibration.csv", index=False)
    print(text := tables.for_the_manual(found))
    page = ROOT / "docs/calibration.md"
    prose = page.read_text(encoding="utf-8").partition(MARK)[0]
    page.write_text(f"{prose}{MARK}\n\n{text}\n", encoding="utf-8")
    figure.draw(tables.select(found, cases.CORE), ROOT / "docs/images/calibration.png")


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_arguments(arguments)
    suites = {"tuning": cases.TUNING} if options.tuning else {}
    try:
        for file in options.files:
            suites[file] = cases.on_real_rows(RealRows(str(Path(file).resolve()), options.target))
        if suites:
            print_rates(suites, options.draws, options.folder)
        else:
            write_manual(options.folder)
    except HarnessError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
