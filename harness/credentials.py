"""Keeps the passwords and tokens in URIs out of files and messages."""

import re

# A URI ends at a space, or where the next of a list of URIs begins.
_URI = re.compile(r"\b(\w+)://((?:(?![,;=\"']\w+(?:\+\w+)?://)\S)*)")
_SECRET_ARGUMENT = re.compile(r"(?i)(?<=[?&;])(\w*(?:password|pwd|token|secret|key)=)[^&;\s]*")
# In a message, punctuation may follow the port.
_HOST = re.compile(r"(?P<name>\[[^@/]*\]|[^@:/?#]*)(?P<port>:\d+[^\w@/?#]*)?(?=[/?#]|\Z)")
_WEB_SCHEMES = ("http", "https")


def find_login_lengths(scheme: str, rest: str) -> list[int]:
    """Return how much of the text after "scheme://" is a login, with its closing @.

    People write passwords with / and @ in them unquoted, and a path may hold an @ too. The login
    therefore ends at the first place where a host follows. If that host is a bare word, it may as
    well be a piece of the password, and the length up to the last @ is returned as a second
    reading.

    >>> find_login_lengths("https", "example.org/ann@home"), find_login_lengths("https", "a:b/c@d")
    ([0], [6])
    >>> find_login_lengths("https", "ann:p@ss/word@mlflow")
    [6, 14]
    """
    *earlier, last = 0, *(found.end() for found in re.finditer("@", rest))
    for length in earlier:
        if not (host := _HOST.match(rest, length)):
            continue
        if length == 0:
            # A database's driver reads "ann:12/b@db" as a login, and a browser as a host and path.
            if scheme.lower() in _WEB_SCHEMES or not host["port"]:
                return [0]
        elif host["port"] or re.search(r"[.\[]|^localhost$", host["name"]):
            return [length]
        else:
            return [length, last]
    return [last]


def without_credentials(text: str) -> str:
    """Take the user, password and tokens out of any URI in the text.

    >>> without_credentials("postgresql://ann:p@ss@db/mlflow?password=x")
    'postgresql://db/mlflow?password=***'
    """

    def drop_login(uri: re.Match[str]) -> str:
        scheme, rest = uri.groups()
        return f"{scheme}://{rest[max(find_login_lengths(scheme, rest)) :]}"

    return _SECRET_ARGUMENT.sub(r"\1***", _URI.sub(drop_login, text))
