"""Where runs go: a tracking URI, checked and separated from its credentials."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from harness.credentials import SECRET_KEY, find_login_lengths
from harness.disk import OUTPUTS
from harness.errors import HarnessError

VARIABLE = "MLFLOW_TRACKING_URI"
ARTIFACTS = "mlartifacts"
DEFAULT_FILE = OUTPUTS / "mlflow.db"

_SERVERS = ("http", "https")
_DATABASES = ("postgresql", "mysql", "mssql")
_SECRET_ARGUMENT = re.compile(rf"{SECRET_KEY}([^&;]*)")
_FIX = "Set tracking.uri to a URI such as http://localhost:5000 or sqlite:///outputs/mlflow.db"


@dataclass(frozen=True, kw_only=True)
class Address:
    """An MLflow store.

    Attributes:
        uri: The URI for MLflow, which may hold credentials. It is never shown or written.
        public: The URI without credentials. It is the same for every spelling of one store.
        file: The database, if it is SQLite.
    """

    kind: Literal["sqlite", "http", "database", "service"]
    uri: str = field(repr=False)
    public: str
    file: Path | None = None

    def __str__(self) -> str:
        return str(self.file or self.public)

    @property
    def login(self) -> tuple[str, str] | None:
        """The user and the password in the URI."""
        if not (login := _split_login(self.uri)[0]):
            return None
        user, _, password = login.partition(":")
        return unquote(user), unquote(password)

    @property
    def is_database(self) -> bool:
        """Whether this process opens the store's tables itself, without a server in between."""
        return self.kind in ("sqlite", "database")

    @property
    def home(self) -> Path:
        """The folder that holds a database's artifacts and locks."""
        return self.file.parent if self.file else OUTPUTS.resolve()

    @property
    def artifacts(self) -> Path:
        """The folder in which a database's new experiments keep their files."""
        return self.home / ARTIFACTS

    def scrub(self, text: str) -> str:
        """Remove the credentials from a library's or a server's message."""
        login = _split_login(self.uri)[0]
        written = [login.partition(":")[2] or login, *_SECRET_ARGUMENT.findall(self.uri)]
        # A library that misreads a password with @ or / in it quotes only a piece of it.
        pieces = [piece for one in written for piece in re.split("[@/:]", one) if len(piece) > 3]
        for secret in filter(None, [*written, *map(unquote, written), *pieces]):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return re.sub(r"(?<=://)[^\s/]*@", "", text)


def resolve(uri: str | None) -> Address:
    """Return the MLflow store that `uri` names, else the environment's, else the default."""
    uri = (uri or os.environ.get(VARIABLE) or "").strip()
    if not uri:
        return _resolve_sqlite(DEFAULT_FILE)
    public = _SECRET_ARGUMENT.sub("", _split_login(uri)[1])
    scheme = re.split("[:+]", uri)[0]
    if scheme == "sqlite":
        path, _, query = uri.partition(":///")[2].partition("?")
        if path in ("", ":memory:"):
            raise HarnessError(f"the tracking URI {public} names no file.", _FIX)
        return _resolve_sqlite(Path(unquote(path)).expanduser(), query)
    if scheme in _SERVERS:
        return Address(kind="http", uri=uri, public=_check_server(public))
    if scheme in _DATABASES and "://" in uri:
        return Address(kind="database", uri=uri, public=public)
    if scheme.startswith("databricks") or scheme in _find_plugin_schemes():
        return Address(kind="service", uri=uri, public=public)
    shown = public.rpartition("@")[2]
    raise HarnessError(f"the tracking URI {shown} is neither a server nor a database.", _FIX)


def format_local_uri(file: Path) -> str:
    """Return the URI of an SQLite file for a process that works in the file's folder.

    MLflow and SQLAlchemy disagree on how to quote ? and % in a path, so the folder is left out.
    """
    return f"sqlite:///{quote(file.name)}"


def _split_login(uri: str) -> tuple[str, str]:
    """Return a URI's "user:password", which may be empty, and the URI without it."""
    scheme, separator, rest = uri.partition("://")
    lengths = find_login_lengths(scheme, rest)
    length = max(lengths)
    # A wrong guess would send the password to a stranger. A port after the last @ settles it.
    if len(lengths) > 1 and scheme in _SERVERS and not re.match(r"[^/]*:\d", rest[length:]):
        raise HarnessError(
            "the tracking URI has an @ that may end a password or belong to the path.",
            "Write an @ in the password or the path as %40, and a / in the password as %2F.",
        )
    return rest[:length].removesuffix("@"), f"{scheme}{separator}{rest[length:]}"


def _resolve_sqlite(file: Path, query: str = "") -> Address:
    file = file.resolve()
    if os.path.isdir(file):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        raise HarnessError(f"the tracking store {file} is a folder, not a database.", _FIX)
    public = f"sqlite:///{quote(file.as_posix(), safe='/:')}"
    return Address(kind="sqlite", uri=f"{public}?{query}".rstrip("?"), public=public, file=file)


def _check_server(public: str) -> str:
    """Return the server's base URL. A link copied from the browser will do, too."""
    base = public.partition("#")[0].rstrip("/")
    try:
        parts = urlsplit(base)
        usable = bool(parts.hostname) and parts.port != 0 and not parts.query and " " not in base
    except ValueError:
        usable = False
    if not usable:
        raise HarnessError(f"the tracking URI {public} is no address of a server.", _FIX)
    return base


def _find_plugin_schemes() -> set[str]:
    from importlib.metadata import entry_points

    return entry_points(group="mlflow.tracking_store").names - {"file"}
