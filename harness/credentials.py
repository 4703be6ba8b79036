"""Keeps the passwords and tokens in URIs out of files and messages."""

import re

# A URI ends at a space outside its password, or where the next of a list of URIs begins.
_URI = re.compile(
    r"\b(\w+)://((?:[\w.%-]+:(?!\d+\b)[^@/\n]*@)?(?:(?![,;=\"']\w+(?:\+\w+)?://)\S)*)"
)
SECRET_KEY = r"[?&;]\w*(?i:password|pwd|token|secret|key|connect)="
_SECRET_ARGUMENT = re.compile(rf"({SECRET_KEY})[^&;\s]*")
_HOST_BEFORE_PATH = re.compile(r"(?P<name>\[[\w:.%]+\]|[\w.-]+)(?P<port>:\d+)?(?=[/?#])")
_ADDRESS = re.compile(r"localhost|\d+(\.\d+){3}|\[.*\]")
_WEB_SCHEMES = ("http", "https")


def find_login_lengths(scheme: str, rest: str) -> list[int]:
    """Return how much of the text after "scheme://" may be a login, with its closing @.

    People write passwords with / and @ in them unquoted, and a path may hold an @ too. So what
    looks like a host and a path may be a piece of a password. There are several lengths where the
    text does not settle that.

    >>> find_login_lengths("https", "example.org/ann@home"), find_login_lengths("https", "a:b/c@d")
    ([0], [6])
    >>> find_login_lengths("https", "ann:p@ss/word@mlflow")
    [6, 14]
    """
    if rest.startswith("/"):  # There is no host, as in sqlite:///ann@home.db.
        return [0]
    *earlier, last = 0, *(found.end() for found in re.finditer("@", rest))
    lengths: list[int] = []
    for length in earlier:
        if host := _HOST_BEFORE_PATH.match(rest, length):
            lengths.append(length)
            if _is_surely_host(scheme, host):
                return lengths
    return [*lengths, last]


def _is_surely_host(scheme: str, host: re.Match[str]) -> bool:
    """Whether this match cannot be taken for a piece of a login that a later @ ends."""
    login, path = host.string[: host.start()], host.string[host.end() :].partition("@")[0]
    is_address = bool(_ADDRESS.fullmatch(host["name"]))
    if ":" in login:  # A password has begun, and may go on.
        return is_address or bool(host["port"] or re.search(r"\?\w+=", path))
    if not host["port"]:
        return True
    # The port may be the start of a password. A database's driver always reads it so.
    return scheme.lower() in _WEB_SCHEMES and (is_address or (not login and "." in host["name"]))


def without_credentials(text: str) -> str:
    """Take the user, password and tokens out of any URI in the text.

    >>> without_credentials("postgresql://ann:p@ss@db/mlflow?password=x")
    'postgresql://db/mlflow?password=***'
    """

    def drop_login(uri: re.Match[str]) -> str:
        scheme, rest = uri.groups()
        return f"{scheme}://{rest[max(find_login_lengths(scheme, rest)) :]}"

    return _SECRET_ARGUMENT.sub(r"\1***", _URI.sub(drop_login, text))
