"""Notices about the interval and the test that were asked for: what they cost, and what ran."""

from collections.abc import Iterator, Mapping

from harness.inference import published
from harness.options import Options
from harness.partition import Partition
from harness.results.leaderboard import Leaderboard
from harness.text import format_count

_OWN_SPLITS = {method.name: method.own_splits for method in published.METHODS if method.own_splits}


def describe_own_splits(
    auxiliary: Mapping[str, Partition], n_classifiers: int, options: Options
) -> Iterator[str]:
    """Say how many of a study's fits a published method needs, or that its keys have no effect."""
    for name in _OWN_SPLITS:
        if partition := auxiliary.get(name):
            fits = format_count(n_classifiers * len(partition.splits), "fit")
            yield f"{name} needs {fits} of its own: {partition.description}"
        elif getattr(options, name) != getattr(Options(), name):
            yield f"{name}.* has no effect, since neither interval nor compare.test is {name}"


def describe_deciding_test(leaderboard: Leaderboard, options: Options) -> Iterator[str]:
    """Say where the test that was asked for gave way, or compares other scores than those shown."""
    asked = options.compare.test
    if asked == "auto":
        return
    tests = [one.test for one in leaderboard.deciding if one.verdict != "identical"]
    if asked in _OWN_SPLITS and any(test.name == asked for test in tests):
        yield (
            f"compare.test={asked} tests differences in {_OWN_SPLITS[asked].estimate_name} "
            f"({asked} in estimates.csv), which need not equal the gaps between the ranked scores"
        )
    replaced = [(test.name, test.note) for test in tests if test.name not in (asked, "none")]
    for name, note in dict.fromkeys(replaced):
        pairs = format_count(replaced.count((name, note)), "pair")
        yield f"compare.test={asked} gave way to {name} for {pairs}: {note}"
