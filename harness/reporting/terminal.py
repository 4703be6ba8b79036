"""Results in a terminal."""

from harness.results import Results


def as_text(results: Results) -> str:
    lines = []
    for panel in results.panels:
        lines.append(f"{panel.dataset}, {panel.protocol}: {panel.rank_by}")
        for name in panel.order:
            row = panel.estimate(name, panel.rank_by)
            lines.append(f"  {name}  {row.value:.3f} [{row.low:.3f}, {row.high:.3f}]")
    lines.append(results.verdict)
    lines += [f"caution [{caution.code}]: {caution.message}" for caution in results.cautions]
    return "\n".join(lines)


def show(results: Results) -> None:
    print(as_text(results))
