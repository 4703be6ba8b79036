"""A run's config as a YAML file that runs again."""

import re
from typing import Any

import yaml

_INTERPOLATION = re.compile(r"(\\*)\$\{")


def as_yaml(config: dict[str, Any]) -> str:
    """Write the config so that Hydra reads the same values back, whatever text they hold."""

    class Dumper(yaml.SafeDumper):
        pass

    def text(dumper: Dumper, value: str) -> yaml.ScalarNode:
        escaped = _INTERPOLATION.sub(lambda found: found[1] * 2 + "\\${", value)
        # OmegaConf reads 1e3 as a number, which PyYAML does not know to quote.
        style = "'" if re.match(r"[-+.\d]", value) else None
        return dumper.represent_scalar("tag:yaml.org,2002:str", escaped, style)

    Dumper.add_representer(str, text)
    content = {"defaults": ["schema", "_self_"], **config}
    if "sweep" in config:
        hydra = {"mode": "MULTIRUN", "sweeper": {"params": config["sweep"]}}
        content = {"defaults": ["base", "_self_"], "hydra": hydra}
    return yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True)
