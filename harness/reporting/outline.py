"""The outline of one output: the blocks of the sections that it shows, under their headings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.reporting import sections
from harness.reporting.blocks import Block, Gallery, Group, Table, Text, flatten
from harness.reporting.section import Output, Place, Section
from harness.reporting.wording import describe_leaderboard, describe_subject, label_leaderboards
from harness.results import Leaderboard, Results

MAX_LEADERBOARDS_IN_FULL = 6
"""After this many leaderboards, the HTML report shows only the verdict and the table of each."""


class Outline(NamedTuple):
    opening: list[Group]
    conclusion: list[Group]
    body: list[Group]
    appendix: list[Group]


def build_outline(results: Results, output: Output) -> Outline:
    """Collect the blocks of every section that the output shows."""
    shown = [section for section in sections.SECTIONS if output in section.outputs]
    if output == "mlflow":
        # A description has no headings, so each section gets a group of its own.
        shown = [replace(section, title=section.name) for section in shown]
    if output != "html":
        shown = [replace(section, folded=False) for section in shown]

    def collect(place: Place) -> list[Group]:
        return _collect([section for section in shown if section.place == place], results, output)

    return Outline(collect("opening"), collect("conclusion"), collect("body"), collect("appendix"))


def list_leaderboard_tables(results: Results) -> list[Table]:
    """Return the tables of leaderboard.md and leaderboard.tex, each with a title."""
    groups = (group for part in build_outline(results, "tables") for group in part)
    tables = _add_title(flatten(groups), describe_subject(results))
    return [table for table in tables if isinstance(table, Table)]


def _collect(shown: Sequence[Section], results: Results, output: Output) -> list[Group]:
    if len(results.leaderboards) == 1:
        (only,) = results.leaderboards
        return _group(
            (one, [*_for_results(one, results), *_for_leaderboard(one, only, results)])
            for one in shown
        )
    groups = _group((one, _for_results(one, results)) for one in shown)
    repeated = [
        one
        for one in shown
        if one.for_leaderboard and (one.repeated_in is None or output in one.repeated_in)
    ]
    if repeated and (blocks := list(_repeat(repeated, results, output))):
        groups.append(Group("Each leaderboard", blocks))
    return groups


def _for_results(section: Section, results: Results) -> list[Block]:
    return list(section.for_results(results)) if section.for_results else []


def _for_leaderboard(section: Section, leaderboard: Leaderboard, results: Results) -> list[Block]:
    return list(section.for_leaderboard(leaderboard, results)) if section.for_leaderboard else []


def _group(contents: Iterable[tuple[Section, list[Block]]]) -> list[Group]:
    """Put each section's blocks under its title, or add them to the group before."""
    groups: list[Group] = []
    for section, blocks in contents:
        if not blocks:
            continue
        group = Group(section.title, blocks, section.folded)
        if groups and section.folded:
            groups[-1] = replace(groups[-1], blocks=[*groups[-1].blocks, group])
        elif groups and groups[-1].title == section.title:
            groups[-1] = replace(groups[-1], blocks=[*groups[-1].blocks, *blocks])
        else:
            groups.append(group)
    return groups


def _repeat(shown: Sequence[Section], results: Results, output: Output) -> Iterator[Block]:
    """Yield the sections for each of several leaderboards, marked with which one they are about."""
    leaderboards = results.leaderboards
    if output == "html" and len(leaderboards) > MAX_LEADERBOARDS_IN_FULL:
        yield Text(
            f"The first {MAX_LEADERBOARDS_IN_FULL} of {len(leaderboards):,} have their figures "
            "here. For those of another, run harness compare on its job's folder.",
            "muted",
        )
    for index, label in enumerate(label_leaderboards(leaderboards)):
        leaderboard = leaderboards[index]
        is_brief = output == "html" and index >= MAX_LEADERBOARDS_IN_FULL
        groups = _group(
            (one, _for_leaderboard(one, leaderboard, results))
            for one in shown
            if not is_brief or "tables" in one.outputs
        )
        if output == "html":
            opening = [Text(describe_leaderboard(leaderboard), "muted"), Text(leaderboard.verdict)]
            rest = _prefix_pictures(groups, f"{index + 1}_")
            if is_brief:
                rest = (
                    replace(x, figure=None) if isinstance(x, Table) else x for x in flatten(groups)
                )
            yield Group(label, [*opening, *rest], folded=True)
        elif output == "tables":
            yield from _add_title(flatten(groups), describe_leaderboard(leaderboard))
        elif groups:
            yield Text(label, "strong")
            yield from groups


def _add_title(blocks: Iterable[Block], title: str) -> Iterator[Block]:
    """Give the title to each table that has none."""
    for block in blocks:
        yield replace(block, title=block.title or title) if isinstance(block, Table) else block


def _prefix_pictures(blocks: Iterable[Block], prefix: str) -> Iterator[Block]:
    """Give the figures of one leaderboard among several their own file names."""
    for block in blocks:
        if isinstance(block, Group):
            yield replace(block, blocks=list(_prefix_pictures(block.blocks, prefix)))
        elif isinstance(block, Gallery):
            yield replace(block, items=[replace(x, name=prefix + x.name) for x in block.items])
        elif isinstance(block, Table) and block.figure:
            yield replace(block, figure=replace(block.figure, name=prefix + block.figure.name))
        else:
            yield block
