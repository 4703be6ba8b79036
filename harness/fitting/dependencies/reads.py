"""What a fit really read, in a form that can be checked later and elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from harness.fitting.dependencies.transfer import SentModule

ReadKind = Literal[
    "module", "value", "file", "folder", "path", "time", "tree", "variable", "location"
]


class Read(NamedTuple):
    """Something that a fit depends on. A relative path starts from the working folder.

    | kind | what its digest covers |
    | --- | --- |
    | `module` | the version of the user's module of this name |
    | `value` | one of a module's values |
    | `file` | the content of a file |
    | `folder` | the names in a folder |
    | `path` | whether a file or a folder is there |
    | `time` | the size of a file, and when it was last written |
    | `tree` | the content of a file, or of a folder with all that is in it |
    | `variable` | the value of an environment variable, or for `*` the names of all |
    | `location` | the folders from which the fit may have derived a path |
    """

    kind: ReadKind
    name: str


Digests = Mapping[Read, str | None]
"""The digest of each thing as it was read, or None if it was looked for and was not there."""

UNSETTLED = "changed during the fit"
"""Stands in for a digest, and equals none."""

LOCATION = Read("location", "")


@dataclass(frozen=True)
class FitDependencies:
    """All that one fit depends on besides its cache key.

    Attributes:
        digests: What it read. That includes what its modules read in earlier fits of the same
            process, since they may have kept it in memory.
        inputs: Those that the user's code read in this very fit, and did not write.
        unknown: What the fit did that hides some of its reads, as in "starts another program".
        inserted_modules: The modules that it imported by changing `sys.path`.
    """

    digests: Digests = field(default_factory=dict)
    inputs: frozenset[Read] = frozenset()
    unknown: str | None = None
    inserted_modules: Mapping[str, SentModule] = field(default_factory=dict)
