"""Leaderboards of several runs, merged wherever they share a partition."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.results import Panel
from harness.results.tables import COLUMNS
from harness.study import naming
from harness.study.analysis import Contender, Contest

_FEATURE_SETS = (
    "data with the same labels and splits is taken as feature sets of the same records "
    "(runs with different dataset.name stay apart)"
)


@dataclass(frozen=True, eq=False)
class Part:
    """A contest, and what sets its run apart: a sweep's overrides, or else a label.

    Attributes:
        named: Whether the user chose the label.
        distinct: Whether another name means other records. Two files with the same labels are
            usually feature sets of the same records; two generated data sets only happen to be.
    """

    contest: Contest
    overrides: dict[str, str]
    label: str = ""
    named: bool = False
    distinct: bool = False

    @cached_property
    def pairing(self) -> Hashable:
        """Equal for parts whose predictions can be paired and whose metrics mean the same."""
        partition = self.contest.partition
        problem = partition.problem
        costs = None if problem.costs is None else problem.costs.tobytes()
        return partition.fingerprint, problem.classes, problem.positive, costs


def contest_of(panel: Panel) -> Contest:
    """Return a finished leaderboard to the state in which it can be analysed again."""
    assert panel.partition is not None
    estimates, fits = panel.tables["estimates"], panel.tables["fits"]
    added = [column for column in estimates if column not in (*COLUMNS["estimates"], "bbc_cv")]
    contenders = {}
    for name, entry in panel.entries.items():
        own = estimates[estimates.classifier == name].set_index("metric")
        contenders[name] = Contender(
            entry=entry,
            predictions=panel.predictions[name],
            extras=own[added].to_dict("index"),
            fits=tuple(fits[fits.classifier == name].to_dict("records")),
            failures=tuple(failure for failure in panel.failures if failure.classifier == name),
        )
    return Contest(
        dataset=panel.dataset,
        protocol=panel.protocol,
        source=panel.source,
        partition=panel.partition,
        contenders=contenders,
        selected="bbc_cv" in estimates,
    )


def merged(parts: Sequence[Part]) -> list[Contest]:
    groups: dict[Hashable, list[Part]] = defaultdict(list)
    for part in parts:
        names = {p.contest.dataset for p in parts if p.distinct and p.pairing == part.pairing}
        groups[part.pairing, part.contest.dataset if len(names) > 1 else None].append(part)
    swept = naming.varying([part.overrides for part in parts])
    contests: list[Contest] = []
    for group in groups.values():
        # A study knows the rows that were only trained on; predictions from elsewhere do not.
        fullest = max(
            (part.contest for part in group),
            key=lambda c: (len(c.partition.problem), c.source.features),
        )
        contest = _placed(fullest, group, [other[0] for other in groups.values()])
        taken = [other.protocol for other in contests if other.dataset == contest.dataset]
        contenders = _entered(group, swept)
        gathered = bool(swept) and len(contenders) > min(len(p.contest.contenders) for p in group)
        selected = gathered or any(part.contest.selected for part in group)
        protocol = naming.unused(contest.protocol, taken)
        contests.append(
            replace(contest, protocol=protocol, contenders=contenders, selected=selected)
        )
    return contests


def _placed(contest: Contest, group: list[Part], firsts: list[Part]) -> Contest:
    """Label a leaderboard by its data and protocol, and by what parts it from its namesakes."""
    first = group[0]
    dataset, protocol = place = first.contest.dataset, first.contest.protocol
    namesakes = [part for part in firsts if (part.contest.dataset, part.contest.protocol) == place]
    if len(namesakes) > 1 and first.label:
        if len({part.contest.source.fingerprint for part in namesakes}) > 1:
            dataset = f"{dataset}@{first.label}"
        else:
            protocol = f"{protocol}@{first.label}"
    within = naming.varying([part.overrides for part in group])
    keys = [key for key in naming.varying([p.overrides for p in namesakes]) if key not in within]
    of_data = [key for key in keys if naming.group_of(key) == "dataset"]
    others = [key for key in keys if naming.group_of(key) not in ("dataset", "classifiers")]
    data = {part.contest.source.fingerprint for part in group}
    variant = contest.source.variant or not set(of_data) <= set(naming.NAME_A_DATA_SET)
    return replace(
        contest,
        dataset=naming.labelled(dataset, naming.settings(first.overrides, of_data)),
        protocol=naming.labelled(protocol, naming.settings(first.overrides, others)),
        source=replace(contest.source, variant=variant),
        notices=(_FEATURE_SETS,) if len(data - {None}) > 1 else (),
    )


def _entered(group: list[Part], swept: list[str]) -> dict[str, Contender]:
    here = naming.varying([part.overrides for part in group])
    entered: dict[str, Contender] = {}
    for part in group:
        for name, contender in part.contest.contenders.items():
            namesakes = [p.contest.contenders[name] for p in group if name in p.contest.contenders]
            if part.named and len(part.contest.contenders) == 1:
                name = part.label
            elif part.label:
                name = f"{name}@{part.label}" if len(namesakes) > 1 else name
            else:
                keys = naming.entry_keys(name, swept, here)
                if not keys and any(other.entry != contender.entry for other in namesakes):
                    keys = here  # It follows another key, as through an interpolation.
                settings = naming.settings(part.overrides, keys)
                name = naming.labelled(name, settings)
                contender = replace(contender, entry=replace(contender.entry, settings=settings))
                if name in entered and entered[name].entry == contender.entry:
                    continue
            entered[naming.unused(name, entered)] = contender
    return entered
