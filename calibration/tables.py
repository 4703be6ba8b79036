"""The error rates as Markdown tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from calibration import cases
from calibration.cases import Case
from calibration.fitting import METRICS

MIN_COVERAGE = 90
MAX_FALSE_WINS = 8.5
QUESTIONS = {"interval": "coverage", "null": "false wins", "gap": "power"}


def select(rates: pd.DataFrame, chosen: Iterable[Case]) -> pd.DataFrame:
    """Return the rates of these cases."""
    keys = [(case.protocol_name, case.name, case.published) for case in chosen]
    return rates[pd.MultiIndex.from_frame(rates[["protocol", "case", "published"]]).isin(keys)]


def summarise(rates: pd.DataFrame) -> str:
    """Give the mean over cases and the worst case. For power, give the mean alone."""
    if rates.empty:
        return ""
    mean, question = f"{rates.rate.mean():.1f}", rates.question.iloc[0]
    if question == "gap":
        return mean
    return f"{mean} / {rates.rate.min() if question == 'interval' else rates.rate.max():.1f}"


def _by_metric(rates: pd.DataFrame) -> list[str]:
    return [summarise(rates[rates.metric == metric]) for metric in METRICS]


def format_table(title: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Write a Markdown table below its heading."""
    body = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines)]
    return "\n".join([f"### {title}", "", *body])


def default_method(rates: pd.DataFrame, suites: Mapping[str, Sequence[Case]]) -> str:
    """Tabulate the default interval and test on each suite of cases."""

    def lines() -> Iterator[list[str]]:
        for title, suite in suites.items():
            own, label = select(rates[rates.method == "auto"], suite), f"{title} ({len(suite)})"
            for question, name in (QUESTIONS | {"family": "any false win among five"}).items():
                if len(asked := own[own.question == question]):
                    yield [label, name, *_by_metric(asked)]
                    label = ""

    return format_table("The default, by kind of case", ["cases", "rate", *METRICS], lines())


def methods(title: str, rates: pd.DataFrame) -> str:
    """Tabulate every method that was measured on these rates' cases."""

    def lines() -> Iterator[list[str]]:
        for question, label in QUESTIONS.items():
            for method, own in rates[rates.question == question].groupby("method", sort=False):
                yield [label, f"`{method}`", *_by_metric(own)]
                label = ""
        intervals = rates[rates.question == "interval"]
        widths = intervals.pivot(index=["metric", "case"], columns="method", values="width")
        ratios = widths.div(widths["auto"], axis=0).groupby("metric").mean()
        label = "width over `auto`'s"
        for method in intervals.method[intervals.method != "auto"].unique():
            cells = (ratios.at[metric, method] for metric in METRICS)
            yield [label, f"`{method}`", *("" if pd.isna(x) else f"{x:.2f}" for x in cells)]
            label = ""
        label, shares = "gave way to `auto`", rates[rates.question != "gap"]
        for method, own in shares.groupby("method", sort=False):
            if own.gave_way.any():
                by_metric = own.groupby("metric").gave_way.mean()
                yield [label, f"`{method}`", *(f"{by_metric[one]:.1f}" for one in METRICS)]
                label = ""

    return format_table(title, ["rate", "method", *METRICS], lines())


def protocols(rates: pd.DataFrame) -> str:
    """Tabulate the same few cases under each protocol."""

    def lines() -> Iterator[list[str]]:
        for protocol, own in rates.groupby("protocol", sort=False):
            label = str(protocol)
            for (question, method), asked in own.groupby(["question", "method"], sort=False):
                name = QUESTIONS[question] + ("" if method == "auto" else f" of `{method}`")
                yield [label, name, *_by_metric(asked)]
                label = ""

    title = f"Other protocols, on {rates.case.nunique()} of the cases"
    return format_table(title, ["protocol", "rate", *METRICS], lines())


def weak_cases(rates: pd.DataFrame) -> str:
    """List where the default covers too rarely or errs too often, and how often it warned."""
    own = rates[(rates.method == "auto") & ~rates.published]
    keys = ["protocol", "case", "metric"]
    intervals, nulls = (own[own.question == one].set_index(keys) for one in ("interval", "null"))
    both = intervals.join(nulls.rate.rename("false_wins"))
    weak = both[(both.rate < MIN_COVERAGE) | (both.false_wins > MAX_FALSE_WINS)].reset_index()
    weak["case"] += weak.learner.map(lambda learner: learner and f": {learner}")
    figures = weak[["rate", "false_wins", "cautioned"]].map("{:.1f}".format)
    lines = weak[["case", "protocol", "metric"]].join(figures).to_numpy().tolist()
    sound = both[both.rate >= 94].cautioned.mean()
    lines.append(["the mean of all with coverage of 94 or more", "", "", "", "", f"{sound:.1f}"])
    return format_table(
        f"Every case with coverage under {MIN_COVERAGE} or false wins over {MAX_FALSE_WINS}",
        ["case", "protocol", "metric", "coverage", "false wins", "`rough_interval` raised"],
        lines,
    )


def for_the_manual(rates: pd.DataFrame) -> str:
    """Return the tables of docs/calibration.md."""
    published = select(rates, cases.PUBLISHED)
    parts = [
        default_method(rates, cases.SUITES),
        methods(f"The published methods, on {len(cases.PUBLISHED)} of the cases", published),
        methods("The t-tests over splits, on the standard cases", select(rates, cases.CORE)),
        protocols(select(rates, cases.OTHER_PROTOCOLS)),
        weak_cases(rates),
    ]
    return "\n\n".join(parts)
