"""Finding out why a request failed. MLflow wraps "Connection refused" in five other errors."""

from harness.errors import HarnessError, one_line
from harness.tracking.address import Address

_LONGEST_CAUSE = 400


def list_causes(error: BaseException) -> list[BaseException]:
    """Return the error and those that led to it, the innermost last."""
    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    return chain


def describe_failure(error: BaseException, address: Address) -> str:
    """Return our own cause and fix, or else the innermost message, without credentials."""
    if isinstance(error, HarnessError):
        return f"{error.cause} {error.fix}".rstrip(". ")
    # A KeyError says only the key, and the error that it led to explains it.
    causes = [cause for cause in list_causes(error) if not isinstance(cause, KeyError)]
    root = causes[-1] if causes else error
    if isinstance(root, ImportError) and root.name == "sqlalchemy.pool":
        return (
            "the installed MLflow does not work with the installed SQLAlchemy. "
            "Upgrade MLflow, or run: pip install 'sqlalchemy<2.1'"
        )
    message = getattr(root, "strerror", None) or one_line(root, 2000)
    return address.scrub(message)[:_LONGEST_CAUSE].rstrip(".")
