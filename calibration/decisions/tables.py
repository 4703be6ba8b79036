"""The error rates of the metrics for decisions, of weights and of subgroups, as Markdown tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from calibration.decisions.cases import BY_SUBGROUP, DecisionCase
from calibration.tables import MAX_FALSE_WINS, MIN_COVERAGE, format_table, summarise

Suites = Mapping[str, Sequence[DecisionCase]]


def _select(rates: pd.DataFrame, chosen: Iterable[DecisionCase]) -> pd.DataFrame:
    keys = [(case.protocol_name, case.name) for case in chosen]
    return rates[pd.MultiIndex.from_frame(rates[["protocol", "case"]]).isin(keys)]


def _answer(rates: pd.DataFrame, question: str, method: str = "auto") -> pd.DataFrame:
    return rates[(rates.question == question) & (rates.method == method)]


def _by_suite(rates: pd.DataFrame, suites: Suites) -> str:
    def lines() -> Iterator[list[str]]:
        for title, suite in suites.items():
            own = _select(rates, suite)
            if len(nulls := _answer(own, "null")):
                metrics = ", ".join(f"`{name}`" for name in suite[0].metrics)
                intervals = _answer(own, "interval")
                yield [f"{title} ({len(suite)})", metrics, summarise(intervals), summarise(nulls)]

    header = ["cases", "metrics", "coverage", "false wins"]
    return format_table("Metrics for decisions, thresholds and weights", header, lines())


def _subgroups(rates: pd.DataFrame) -> str:
    sliced = rates[rates.case.isin(rates.case[rates.method == "caution"])]
    asked = {
        "coverage of a subgroup's score": _answer(sliced, "interval"),
        "coverage of its gap": _answer(sliced, "interval", "gap"),
        "studies with a false caution": _answer(sliced, "null", "caution"),
        "studies in which a worse subgroup is found": _answer(sliced, "gap", "caution"),
    }
    lines = (
        [label, *(summarise(own[own.metric == metric]) for metric in BY_SUBGROUP)]
        for label, own in asked.items()
        if len(own)
    )
    return format_table(
        f"Subgroups, in {sliced.case.nunique()} cases", ["rate", *BY_SUBGROUP], lines
    )


def _weak_cases(rates: pd.DataFrame) -> str:
    keys = ["protocol", "case", "metric"]
    warned = _answer(rates, "interval").groupby(keys).cautioned.mean()
    covers_rarely = (rates.question == "interval") & (rates.rate < MIN_COVERAGE)
    errs_often = (rates.question == "null") & (rates.rate > MAX_FALSE_WINS)
    names = {"interval": "coverage", "null": "false wins"}
    names_by_method = {"gap": "coverage of a gap", "caution": "false cautions"}
    lines = (
        [
            f"{row.case}: {row.learner}" if row.learner else row.case,
            row.protocol,
            row.metric,
            f"{names_by_method.get(row.method, names[row.question])} {row.rate:.1f}",
            f"{warned[row.protocol, row.case, row.metric]:.1f}",
        ]
        for row in rates[covers_rarely | errs_often].itertuples()
    )
    return format_table(
        f"Each of these with coverage under {MIN_COVERAGE} or false wins over {MAX_FALSE_WINS}",
        ["case", "protocol", "metric", "rate", "`rough_interval` raised"],
        lines,
    )


def tabulate(rates: pd.DataFrame, suites: Suites) -> str:
    """Return the rates by suite, those of subgroups, and the weak cases."""
    return "\n\n".join([_by_suite(rates, suites), _subgroups(rates), _weak_cases(rates)])
