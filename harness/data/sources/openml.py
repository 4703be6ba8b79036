"""Data sets from OpenML, through scikit-learn's loader, which keeps a copy of each."""

import socket
import warnings
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError

from harness.disk import writing
from harness.errors import HarnessError, one_line
from harness.options import DatasetOptions

DOWNLOADS = Path("outputs/openml")
_TIMEOUT_SECONDS = 30


def fetch(options: DatasetOptions) -> tuple[Any, list[str]]:
    """Return scikit-learn's Bunch, and its warnings as notices."""
    from sklearn.datasets import fetch_openml

    if options.id is not None and options.version is None:
        query: dict[str, Any] = {"data_id": options.id}
    elif options.id is None and options.name:
        version = "active" if options.version is None else options.version
        query = {"name": options.name, "version": version}
    else:
        raise HarnessError(
            "dataset=openml needs either an id, or a name with an optional version.",
            "Set dataset.id=31, or dataset.name=credit-g dataset.version=1",
        )
    what = f"OpenML data set {options.name if options.id is None else options.id}"
    with writing(DOWNLOADS):
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
    # The loader takes no timeout, and would wait for ever behind a firewall that drops packets.
    previous_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            bunch = fetch_openml(**query, data_home=str(DOWNLOADS), n_retries=1, delay=0.5)
    except (HTTPError, ValueError, KeyError) as error:
        raise HarnessError(
            f"cannot load {what}: {one_line(error)}",
            "Check dataset.id, or dataset.name and dataset.version, on openml.org.",
        ) from error
    except (OSError, HTTPException, EOFError) as error:
        reason = error.reason if isinstance(error, URLError) else one_line(error)
        raise HarnessError(
            f"cannot reach OpenML ({reason}), and {DOWNLOADS} holds no copy of {what}.",
            "Connect once, or download the ARFF file and use dataset=file dataset.path=FILE",
        ) from error
    finally:
        socket.setdefaulttimeout(previous_timeout)
    messages = (str(warning.message) for warning in caught if warning.category is UserWarning)
    return bunch, [f"OpenML: {text.splitlines()[0]}" for text in messages if "Retrying" not in text]
