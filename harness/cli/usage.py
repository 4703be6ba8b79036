"""`harness --help`. Hydra's own takes over a second to list the groups."""

import textwrap
from dataclasses import asdict

from harness.cli.commands import COMMANDS
from harness.cli.locations import GROUPS, choices
from harness.options import Options

_EXAMPLES = """\
harness: which classifier is better on your data, and how sure can you be?

  harness                                    the default study
  harness dataset=file dataset.path=churn.csv dataset.target=churned
  harness dataset=wine 'classifiers=[logistic,forest]' protocol=bootstrap
  harness experiment=cancer_screening
  harness -m dataset=iris,wine,digits        a sweep, which ends in one verdict
  harness --cfg job                          print the config, with every key's value
  harness --hydra-help                       Hydra's flags, such as --config-dir"""


def usage() -> str:
    defaults = asdict(Options())
    keys = {"": [key for key, value in defaults.items() if not isinstance(value, dict)]}
    keys |= {f"{key}.": list(value) for key, value in defaults.items() if isinstance(value, dict)}
    keys["classifiers.NAME."] = ["estimator", "preprocess", "multiclass", "tune"]
    sections = {
        "Commands, each with its own --help": COMMANDS,
        "Groups, chosen with group=name": {group: ", ".join(choices(group)) for group in GROUPS},
        "Keys, set with key=value": {prefix: ", ".join(names) for prefix, names in keys.items()},
    }
    lines = [_EXAMPLES]
    for title, entries in sections.items():
        lines += ["", f"{title}:", *(entry(name, text) for name, text in entries.items())]
    return "\n".join(lines)


def entry(name: str, text: str) -> str:
    """Set a name beside its description."""
    return textwrap.fill(f"  {name:<17} {text}", 100, subsequent_indent=" " * 20)
