"""The details of a run, for looking up: every argument, every job, and what was assumed."""

from collections import defaultdict
from collections.abc import Iterator

from harness.reporting.blocks import Cell, Column, Table, Text
from harness.reporting.section import Section
from harness.results import Results


def tabulate_arguments(results: Results) -> Iterator[Table]:
    """Give each classifier one row, with all the values that a swept argument took."""
    variants: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    for benchmark in results.benchmarks:
        for result in benchmark.classifiers.values():
            if result.info.params:
                variants[result.info.name, result.info.estimator].append(result.info.params)
    if not variants:
        return
    names = [Cell(name, estimator) for name, estimator in variants]
    arguments = map(_join_arguments, variants.values())
    yield Table([Column("classifier", names, "words"), Column.of("arguments", arguments, "words")])


def _join_arguments(variants: list[dict[str, str]]) -> str:
    values: dict[str, list[str]] = defaultdict(list)
    for params in variants:
        for key, value in params.items():
            values[key].append(value)
    return ", ".join(f"{key}={' | '.join(dict.fromkeys(values[key]))}" for key in values)


def tabulate_jobs(results: Results) -> Iterator[Table]:
    if not (jobs := results.jobs):
        return
    overrides = (" ".join(f"{k}={v}" for k, v in job.overrides.items()) for job in jobs)
    outcomes = [Cell("failed", job.error, "bad") if job.error else Cell("done") for job in jobs]
    columns = [
        Column.of("job", (job.folder for job in jobs), "words"),
        Column.of("overrides", overrides, "words"),
        Column("result", outcomes, "words"),
    ]
    yield Table(columns)


def list_notices(results: Results) -> list[Text]:
    return [Text(f"{notice.rstrip('.')}.", label="note") for notice in results.notices]


ARGUMENTS = Section(
    name="arguments",
    title="Every argument",
    for_results=tabulate_arguments,
    outputs=("html",),
    place="appendix",
    folded=True,
)
JOBS = Section(
    name="jobs",
    title="Jobs",
    for_results=tabulate_jobs,
    outputs=("html",),
    place="appendix",
    folded=True,
)
# The command prints each notice as it arises, so the terminal does not repeat them.
NOTICES = Section(
    name="notices",
    title="Detected or assumed",
    for_results=list_notices,
    outputs=("summary", "html"),
    place="appendix",
    folded=True,
)
