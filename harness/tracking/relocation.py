"""Pointing a database at its artifacts again after the project's folder has moved.

MLflow records an absolute location for each experiment, run and model. Left alone, it would look
for old files in the old place, and make that place again for new ones.
"""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from harness.tracking import internals, owner
from harness.tracking.address import ARTIFACTS
from harness.tracking.payload import Tag

_OUR_LOCATION = re.compile(rf"(?P<root>file:.*/{ARTIFACTS})(?P<rest>/workspaces/[^/]+/\d+)?")


def follow_move(database: Connection, artifacts: Path, *, is_ours: bool) -> None:
    """Move our experiments' locations to `artifacts`, with those of the files that are there now.

    Args:
        is_ours: Whether harness created the database. Any other may be shared between projects,
            so it follows only a folder that has gone and whose files have turned up here.
    """
    new_root = artifacts.as_uri()
    elsewhere = {
        id_: found
        for id_, location, is_tagged in internals.read_experiments(database, Tag.NAME)
        if is_tagged and (found := _OUR_LOCATION.fullmatch(location)) and found["root"] != new_root
    }
    roots = {found["root"] for found in elsewhere.values()}
    roots = {root for root in roots if is_ours or _is_gone(root)}
    if not roots:
        return
    # A database that is read-only, or whose tables have changed, keeps its locations.
    with suppress(DBAPIError):
        moved: dict[str, str] = {}
        uris = internals.read_artifact_uris(database)
        for root in sorted(roots):
            below = (uri for uri in uris if uri.startswith(f"{root}/"))
            renamed = {uri: new_root + uri.removeprefix(root) for uri in below}
            has_arrived = any(map(_exists, renamed.values()))
            if not (is_ours or (has_arrived and _was_on_this_host(database, root))):
                roots.remove(root)
                continue
            # Files that were left behind, as when only the database was copied, stay in reach.
            moved |= {old: new for old, new in renamed.items() if _exists(new) or _is_gone(old)}
        locations = {
            id_: new_root + (found["rest"] or "")
            for id_, found in elsewhere.items()
            if found["root"] in roots
        }
        if locations:
            internals.write_artifact_uris(database, locations, moved)
            database.commit()


def _was_on_this_host(database: Connection, root: str) -> bool:
    """Whether a folder was here. A database server also knows folders of other machines."""
    if database.dialect.name == "sqlite":
        return True
    runs = internals.read_run_tag(database, Tag.OWNER)
    owners = (tag for uri, tag in runs if uri.startswith(f"{root}/"))
    return all(tag and owner.is_on_this_host(tag) for tag in owners)


def _exists(uri: str) -> bool:
    with suppress(OSError):
        return _to_path(uri).exists()
    return False


def _is_gone(uri: str) -> bool:
    """Whether nothing is there. A folder that we may not look into is not gone."""
    try:
        _to_path(uri).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _to_path(uri: str) -> Path:
    return Path(url2pathname(urlsplit(uri).path))
