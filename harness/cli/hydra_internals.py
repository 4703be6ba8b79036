"""The parts of Hydra that its manual does not promise. No other module uses them.

They are its parser of overrides, its global state, how it sweeps, and the wording of its errors.
pyproject.toml holds Hydra below its next minor version, and tests/cli/test_hydra_internals.py fails
if one of them changes. An error whose wording is not recognised is shown in Hydra's own words.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.plugins.sweeper import Sweeper


@dataclass(frozen=True)
class ParsedOverride:
    """A key=value as Hydra reads it.

    Attributes:
        value: In plain Python values. For a sweep over choices, the list of those.
        spelling: The value in Hydra's grammar. It is empty for a sweep.
    """

    key: str
    value: Any
    spelling: str
    is_sweep: bool


def parse_override(word: str) -> ParsedOverride:
    """Read one override, or raise a HydraException."""
    override = OverridesParser.create().parse_override(word)
    if override.is_sweep_override():
        choices = list(override.sweep_iterator()) if override.is_choice_sweep() else None
        return ParsedOverride(override.key_or_group, _unquote(choices), "", is_sweep=True)
    value = override.value()
    spelling = "null" if value is None else override.get_value_string()
    return ParsedOverride(override.key_or_group, value, spelling, is_sweep=False)


def _unquote(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def quote_text(text: str) -> str:
    """Write any text as one value in Hydra's grammar."""
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def restored_global_state() -> Iterator[None]:
    """Undo what the block registers with Hydra and OmegaConf: configs, plugins and resolvers."""
    Plugins.instance()  # Plugins add their configs only once, so the saved state must have them.
    state = Singleton.get_state()
    try:
        yield
    finally:
        Singleton.set_state(state)


def is_grid_sweeper(hydra: Any) -> bool:
    """Tell whether Hydra's own sweeper lists the jobs, which reads none of their results."""
    return str(hydra.sweeper._target_).endswith("core_plugins.basic_sweeper.BasicSweeper")


def is_local_launcher(hydra: Any) -> bool:
    """Tell whether Hydra's own launcher runs the jobs, one after another in this process."""
    return str(hydra.launcher._target_).endswith("core_plugins.basic_launcher.BasicLauncher")


@contextmanager
def composing_jobs_once() -> Iterator[None]:
    """Keep the sweeper from composing every job's config just to check it.

    That check is idle where no job runs before all have been composed for the launcher.
    """
    check = Sweeper.validate_batch_is_legal
    Sweeper.validate_batch_is_legal = lambda *_: None  # type: ignore[method-assign]
    try:
        yield
    finally:
        Sweeper.validate_batch_is_legal = check  # type: ignore[method-assign]


def find_unknown_key(error: Exception) -> str | None:
    """Return the key, if this is Hydra's error for an override of one that the config lacks."""
    found = re.match(r"Could not override '([\w.]+)'\.\s+To append", str(error))
    return found[1] if found else None


def find_unswept_override(error: Exception) -> str | None:
    """Return the override, if this is Hydra's error for several values outside a sweep."""
    found = re.match(r"Ambiguous value for argument '\+*(.*)'", str(error))
    return found[1] if found else None


def is_about_flags(error: Exception) -> bool:
    """Tell whether this is Hydra's error for flags that do not go together."""
    return bool(re.match(r"Only one of --|The --resolve flag", str(error)))


def shorten_error(error: Exception) -> str:
    """Return an error of Hydra's or OmegaConf's in one line, without what helps no user."""
    noise = ("See http", "object_type", "reference_type")
    lines = [line.strip() for line in str(error).splitlines()]
    kept = [line for line in lines if line and not line.startswith(noise)]
    return " ".join(kept[:4]).partition("Config search path")[0] or str(error.__cause__)
