"""Keeps the credentials in URIs away from Hydra, which prints, saves and pickles what it is given.

Hydra gets a stand-in, such as postgresql://hidden-1a2b3c4d@db/mlflow. The real URI waits in an
environment variable, which a launcher's jobs inherit, and a job puts it back just before use. To
`without_credentials` a stand-in looks like a user's name, so messages and files show neither.
"""

import os
import re
import secrets
from collections.abc import Iterator
from typing import Any

from hydra.errors import HydraException

from harness.cli.hydra_internals import parse_override, quote_text
from harness.credentials import without_credentials
from harness.errors import HarnessError

_STAND_IN = re.compile(r"://hidden-([0-9a-f]{8})@")
_VARIABLE = "HARNESS_HIDDEN_URI_{}"


def hide(text: str) -> str:
    """Return a stand-in for a value that holds credentials, and any other value as it is."""
    if "://" not in text or _STAND_IN.search(text) or (clean := without_credentials(text)) == text:
        return text
    token = secrets.token_hex(4)
    os.environ[_VARIABLE.format(token.upper())] = text
    return clean.replace("://", f"://hidden-{token}@", 1)


def reveal(text: str) -> str:
    """Return the value that a stand-in stands for, and any other value as it is."""
    if not (found := _STAND_IN.search(text)):
        return text
    if (hidden := os.environ.get(_VARIABLE.format(found[1].upper()))) is None:
        raise HarnessError(
            f"the credentials of {without_credentials(text)} did not reach this job.",
            "Have the launcher pass on the command's environment variables, or set the URI in the "
            "job's environment and refer to it, as in 'tracking.uri=${oc.env:MY_URI}'.",
        )
    return hidden


def hide_in_override(word: str) -> str:
    """Put stand-ins into an override. Those of Hydra's own settings are for Hydra to read."""
    if "://" not in word:
        return word
    try:
        override = parse_override(word)
    except HydraException:
        return word  # Hydra will refuse it, and the message is printed without credentials.
    if override.key.startswith("hydra."):
        return word
    # The longest go first, since one URI may be the start of another.
    for text in sorted(set(_find_texts(override.value)), key=len, reverse=True):
        if (stand_in := hide(text)) != text:
            word = word.replace(quote_text(text), quote_text(stand_in)).replace(text, stand_in)
    return word


def _find_texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_texts(item)
