"""From the simulation's rows to error rates, and those as Markdown."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from calibration.fitting import METRICS

DEFAULT = "repeated_kfold"
KEYS = ["protocol", "question", "method", "metric", "case"]


def with_hits(rows: pd.DataFrame) -> pd.DataFrame:
    """A hit is a difference found, or an interval that covers the mean population score."""
    target = rows.groupby(["protocol", "case", "metric"]).population.transform("mean")
    covers = (rows.low <= target) & (target <= rows.high)
    hit = covers.where(rows.question == "interval", rows.found).astype(float)
    return rows.assign(hit=100 * hit, width=rows.high - rows.low)


def by_case(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each case's rate in percent, its Monte Carlo standard error and the mean width."""
    draws = rows.groupby([*KEYS, "draw"], sort=False)[["hit", "width"]].mean()
    return (
        draws.groupby(KEYS, sort=False)
        .agg(rate=("hit", "mean"), error=("hit", "sem"), width=("width", "mean"))
        .reset_index()
    )


def _cell(cases: pd.DataFrame) -> str:
    """The mean over cases and the worst case; for power, the mean alone."""
    if cases.empty:
        return ""
    mean = f"{cases.rate.mean():.1f} ±{np.sqrt((cases.error**2).sum()) / len(cases):.1f}"
    if (question := cases.question.iloc[0]) == "gap":
        return mean
    worst = cases.loc[cases.rate.idxmin() if question == "interval" else cases.rate.idxmax()]
    return f"{mean} / {worst.rate:.1f} ±{worst.error:.1f}"


def _markdown(title: str, header: list[str], lines: Iterable[list[str]]) -> str:
    body = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines)]
    return "\n".join([f"### {title}", "", *body])


def _by_metric(title: str, rates: pd.DataFrame, question: str) -> str:
    asked = rates[(rates.protocol == DEFAULT) & (rates.question == question)]
    lines = (
        [f"`{method}`", *(_cell(own[own.metric == m]) for m in METRICS)]
        for method, own in asked.groupby("method", sort=False)
    )
    return _markdown(title, ["method", *METRICS], lines)


def _widths(rates: pd.DataFrame) -> str:
    asked = rates[(rates.protocol == DEFAULT) & (rates.question == "interval")]
    means = asked.groupby(["method", "metric"], sort=False).width.mean()
    lines = [
        [
            f"`{method}`",
            *(f"{means[method, m]:.3f}" if (method, m) in means else "" for m in METRICS),
        ]
        for method in asked.method.unique()
    ]
    accuracy = asked[asked.metric == "accuracy"].pivot(
        index="case", columns="method", values="width"
    )
    ratio = f"{(accuracy.auto / accuracy.wilson).mean():.2f}"
    return _markdown(
        "Mean width",
        ["method", *METRICS],
        [*lines, ["`auto` over `wilson`, mean of cases", ratio, *[""] * (len(METRICS) - 1)]],
    )


def _cases(rates: pd.DataFrame, rows: pd.DataFrame) -> str:
    own = (
        rates[(rates.protocol == DEFAULT) & (rates.method == "auto")]
        .set_index(["case", "question", "metric"])
        .rate
    )
    cautioned = rows[rows.protocol == DEFAULT].groupby("case", sort=False).cautioned.mean()
    lines = (
        [
            case,
            *(f"{own[case, 'interval', m]:.1f} / {own[case, 'null', m]:.1f}" for m in METRICS),
            f"{100 * share:.0f}",
        ]
        for case, share in cautioned.items()
    )
    return _markdown(
        "Each case under `auto`: coverage / false wins",
        ["case", *METRICS, "`rough_interval` raised"],
        lines,
    )


def _protocols(rates: pd.DataFrame) -> str:
    def lines() -> Iterator[list[str]]:
        shared = rates[
            rates.case.isin(rates.case[rates.protocol != DEFAULT]) & (rates.metric == "accuracy")
        ]
        for (protocol, method), own in shared.groupby(["protocol", "method"], sort=False):
            plain = protocol == "kfold" and method in ("wilson", "t", "paired_t")
            if method == "auto" or plain or method.startswith("five_by_two"):
                cells = [
                    _cell(own[own.question == question]) for question in ("interval", "null", "gap")
                ]
                yield [
                    f"`{protocol}`",
                    f"`{method}`",
                    *cells,
                    "" if own.width.isna().all() else f"{own.width.mean():.3f}",
                ]

    header = ["protocol", "method", "coverage", "false wins", "power", "width"]
    return _markdown(
        "Accuracy under other protocols, on three of the cases",
        header,
        sorted(lines(), key=lambda line: line[0]),
    )


def tables(rows: pd.DataFrame, rates: pd.DataFrame) -> str:
    parts = [
        _by_metric("Coverage of 95% intervals: mean / worst case", rates, "interval"),
        _widths(rates),
        _by_metric("False wins at 5%: mean / worst case", rates, "null"),
        _by_metric(
            "Any false win among five equal classifiers: mean / worst case", rates, "family"
        ),
        _by_metric("Power", rates, "gap"),
        _protocols(rates),
        _cases(rates, rows),
    ]
    return "\n\n".join(parts)
