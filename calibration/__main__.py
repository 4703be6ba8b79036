"""Runs the simulation, and writes its tables and its figure into docs/calibration.md."""

import argparse

from calibration import figure, rates
from calibration.cases import OTHER_PROTOCOLS, REPORTED, TUNING
from calibration.simulation import ROOT, simulate

MARK = "<!-- make calibration writes all that follows -->"
DRAWS = 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="print the tuning cases instead")
    tuning = parser.parse_args().tuning
    cases, draws = (TUNING, DRAWS // 2) if tuning else ([*REPORTED, *OTHER_PROTOCOLS], DRAWS)
    rows = rates.with_hits(simulate(cases, draws, ROOT / "outputs/calibration"))
    found = rates.by_case(rows)
    print(tables := rates.tables(rows, found))
    if not tuning:
        page = ROOT / "docs/calibration.md"
        prose = page.read_text(encoding="utf-8").partition(MARK)[0]
        page.write_text(f"{prose}{MARK}\n\n{tables}\n", encoding="utf-8")
        figure.draw(found, ROOT / "docs/images/calibration.png")


if __name__ == "__main__":
    main()
