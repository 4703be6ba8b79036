"""Overrides as people type them, translated to and from Hydra's grammar."""

import glob
import json
import os
import re
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from hydra.errors import HydraException

from harness.cli.hydra_internals import parse_override, quote_text
from harness.cli.interpolation import use_hydra_resolver
from harness.errors import HarnessError
from harness.options import Options
from harness.text import natural_order

_OVERRIDE = re.compile(r"(?P<prefix>\+{0,2})(?P<key>[A-Za-z_][\w.\-]*)=(?P<value>.*)", re.DOTALL)
# Keys with these prefixes may be new without Hydra's +. They are checked when they are used.
_OPEN = re.compile(
    r"classifiers\.[^.]+\.|dataset\.(costs|loader|missing)\b|(slices|threshold|compare\.at_(least|most))\b"
)
_MISSING_IN_COLUMN = re.compile(r"\+{0,2}dataset\.missing\.(.+?)=(\[.*|[^=]*)", re.DOTALL)
_GLOB = re.compile(r"glob\((?P<pattern>.*)\)", re.DOTALL)
_QUOTED = "'[^']*'|\"[^\"]*\""
_COLUMN_ENTRY = re.compile(
    rf"\s*({_QUOTED}|[^:]+?)\s*:\s*(\[(?:{_QUOTED}|[^\]])*\]|{_QUOTED}|[^,]*)\s*(?:,|$)"
)
# What a key in Hydra's grammar cannot hold, or would not keep as text.
_UNFIT_FOR_KEY = re.compile(r"[^A-Za-z0-9_]|^[0-9]|^(?=(?i:true|false|null|inf|nan)$).")
_VERBATIM = ("dataset.group_pattern", "dataset.separator", "dataset.decimal")
_TOP_KEYS = "|".join(["classifiers", "hydra", *(field.name for field in fields(Options))])
# A ${ that names neither a key nor a resolver is plain text, such as a class's label.
_NO_INTERPOLATION = re.compile(rf"(?<!\\)\$\{{(?!({_TOP_KEYS})[.}}]|[\w.]+:|\.)")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[^\s,:\[\]{}]([^,:\[\]{}]*[^\s,:\[\]{}])?""")


def is_override(word: str) -> bool:
    """Whether an argument is a key=value, and not a file with = in its name."""
    return bool(_OVERRIDE.fullmatch(_escape_columns(word))) and not _exists(word)


def quote_for_hydra(word: str, is_sweep: bool) -> str:
    """Quote what Hydra would refuse or take apart: accents, `>`, `=`, brackets, a path's comma."""
    if not (found := _OVERRIDE.fullmatch(_escape_columns(word))):
        return word
    prefix, key, value = found["prefix"], found["key"], found["value"]
    if _OPEN.match(key):
        prefix = "++"
    elif key == "experiment":
        prefix = ""
    if key == "dataset.path" and (expanded := expand_glob(value)) != value:
        if not is_sweep:
            raise HarnessError(f"{key}={value} makes a job of each file.", "Add -m to sweep them.")
        return f"{prefix}{key}={expanded}"
    value = _NO_INTERPOLATION.sub(r"\\${", value)
    if not key.startswith("hydra."):
        value = use_hydra_resolver(value)
    if value == "null" or (value[:1] in ("'", '"') and _is_valid(value)):
        return f"{prefix}{key}={value}"
    if key in _VERBATIM or (key.endswith("path") and _exists(value)):
        value = quote_text(value)
    elif key == "dataset.positive" or not _is_valid(value) or "\\${" in value:
        if value[:1] + value[-1:] in ("[]", "{}") and key != "dataset.positive":
            value = _TOKEN.sub(
                lambda token: token[0] if _is_valid(token[0]) else quote_text(token[0]), value
            )
        else:
            value = ",".join(map(quote_text, value.split(",") if is_sweep else [value]))
    return f"{prefix}{key}={value}"


def expand_glob(value: str) -> str:
    """Turn `glob(data/*.csv)` into the files that match, as a sweep. Other values stay as they are.

    Hydra's own `glob` lists the choices of a config group, and knows no files.
    """
    if not (found := _GLOB.fullmatch(value)) or _exists(value):
        return value
    pattern = found["pattern"].strip().strip("'\"")
    matches = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH207, PTH111 (it may be absolute)
    if not (paths := sorted(filter(os.path.isfile, matches), key=natural_order)):
        raise HarnessError(f"no file matches dataset.path={value}.", "Check the folder and ending.")
    return ",".join(quote_text(path.replace("${", "\\${")) for path in paths)


def _escape_columns(word: str) -> str:
    """Spell the column names under `dataset.missing` so that Hydra takes them as keys.

    >>> _escape_columns("dataset.missing={blood pressure: [0], bmi: [0]}")
    'dataset.missing={blood__u20__pressure: [0], bmi: [0]}'
    """

    def escape(column: str) -> str:
        column = column[1:-1] if re.fullmatch(_QUOTED, column) else column
        return _UNFIT_FOR_KEY.sub(lambda found: f"__u{ord(found[0]):x}__", column)

    if found := _MISSING_IN_COLUMN.fullmatch(word):
        return f"dataset.missing.{escape(found[1])}={found[2]}"
    if not re.match(r"\+{0,2}dataset\.missing=\{", word):
        return word

    def escape_mapping(mapping: re.Match[str]) -> str:
        if _COLUMN_ENTRY.sub("", mapping[1]).strip():
            return mapping[0]
        entries = _COLUMN_ENTRY.findall(mapping[1])
        return "{" + ", ".join(f"{escape(column)}: {cells}" for column, cells in entries) + "}"

    return re.sub(r"\{(.*?)\}(?=,\{|$)", escape_mapping, word)


def _unescape(text: str) -> str:
    return re.sub("__u([0-9a-f]{1,5})__", lambda found: chr(int(found[1], 16)), text)


def restore_columns_in_yaml(text: str) -> str:
    """Give escaped columns their own names again, in a config that Hydra has printed."""
    return re.sub(
        r"\w*__u[0-9a-f]+__\w*(?=:)",
        lambda key: json.dumps(_unescape(key[0]), ensure_ascii=False),
        text,
    )


def restore_columns(config: dict[str, Any]) -> None:
    """Give the columns under `dataset.missing` their own names again, after Hydra has read them."""
    dataset = config.get("dataset")
    if isinstance(dataset, dict) and isinstance(missing := dataset.get("missing"), dict):
        dataset["missing"] = {_unescape(str(column)): cells for column, cells in missing.items()}


def parse_overrides(words: Sequence[str]) -> dict[str, Any]:
    """Read overrides without composing a config."""
    config: dict[str, Any] = {}
    for word in words:
        typed = quote_for_hydra(word, is_sweep=False).replace("\\${", "${")
        try:
            override = parse_override(typed)
            *parents, last = override.key.split(".")
            level = config
            for parent in parents:
                level = level.setdefault(parent, {})
            value, earlier = override.value, level.get(last)
            if isinstance(value, dict) and isinstance(earlier, dict):
                value = earlier | value
            level[last] = value
        except (HydraException, TypeError, AttributeError) as error:
            raise HarnessError(
                f'cannot read "{word}".', "Write key=value, and set each key once."
            ) from error
        if override.is_sweep:
            raise HarnessError(
                f'"{word}" holds several values.', "Give one, or a list in [brackets]."
            )
    restore_columns(config)
    return config


def parse_settings(overrides: Sequence[str]) -> dict[str, str]:
    """Return a job's overrides by key, their values as people would write them."""
    return {
        _unescape(one.key): one.value.replace("\\${", "${")
        if isinstance(one.value, str)
        else _unescape(one.spelling)
        for one in map(parse_override, overrides)
    }


def merge_into_sweep(jobs: Sequence[Sequence[str]]) -> dict[str, str]:
    """Return the sweeper's parameters that would produce these jobs' overrides again."""
    values: dict[str, dict[str, None]] = {}
    for key, equals, value in (word.partition("=") for job in jobs for word in job):
        if equals:
            values.setdefault(key, {})[value] = None
    return {key: ",".join(seen) for key, seen in values.items()}


def _is_valid(value: str) -> bool:
    try:
        parse_override(f"key={value}")
    except HydraException:
        return False
    return True


def _exists(path: str) -> bool:
    try:
        return bool(path) and Path(path).exists()
    except (OSError, ValueError):
        return False
