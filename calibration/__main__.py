"""Runs the simulation, and writes its tables and its figure into docs/calibration.md."""

import argparse
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from calibration import cases, figure, rates, tables
from calibration.cases import Case
from calibration.decisions import cases as decision_cases
from calibration.decisions import tables as decision_tables
from calibration.decisions.judging import DECISIONS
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


def measure_decisions(suites: decision_tables.Suites, n_draws: int, folder: Path) -> pd.DataFrame:
    """Return the rates of the metrics for decisions, of weights and of subgroups."""
    return rates.by_case(
        simulate([*chain(*suites.values())], n_draws, folder, simulation=DECISIONS)
    )


def measure_all(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rates of the reported cases: the general ones, and those about decisions."""
    rows = [
        simulate([*chain(*cases.SUITES.values())], DRAWS, folder),
        simulate([*cases.OTHER_PROTOCOLS, *cases.PUBLISHED], DRAWS // 2, folder),
    ]
    general = rates.by_case(pd.concat(rows, ignore_index=True))
    return general, measure_decisions(decision_cases.SUITES, DRAWS, folder)


def write_manual(general: pd.DataFrame, of_decisions: pd.DataFrame) -> None:
    """Replace the manual's tables, its figure and its file of rates."""
    pd.concat([general, of_decisions]).round(4).to_csv(ROOT / "docs/calibration.csv", index=False)
    parts = (
        tables.for_the_manual(general),
        decision_tables.tabulate(of_decisions, decision_cases.SUITES),
    )
    print(text := "\n\n".join(parts))
    page = ROOT / "docs/calibration.md"
    prose = page.read_text(encoding="utf-8").partition(MARK)[0]
    page.write_text(f"{prose}{MARK}\n\n{text}\n", encoding="utf-8")
    figure.draw(tables.select(general, cases.CORE), ROOT / "docs/images/calibration.png")


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_arguments(arguments)
    suites = {"tuning": cases.TUNING} if options.tuning else {}
    try:
        for file in options.files:
            suites[file] = cases.on_real_rows(RealRows(str(Path(file).resolve()), options.target))
        if suites:
            print_rates(suites, options.draws, options.folder)
        else:
            write_manual(*measure_all(options.folder))
        if options.tuning:
            found = measure_decisions(decision_cases.TUNING, options.draws, options.folder)
            print("", decision_tables.tabulate(found, decision_cases.TUNING), sep="\n")
    except HarnessError as error:
        message = str(error).replace("dataset.target=", "--target ")
        raise SystemExit(f"error: {message}") from None


if __name__ == "__main__":
    main()
