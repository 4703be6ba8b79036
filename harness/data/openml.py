"""Data sets from OpenML, through scikit-learn's loader and its cache."""

import socket
import warnings
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError

from harness.disk import writing
from harness.errors import HarnessError, one_line
from harness.options import DatasetOptions

CACHE = Path("outputs/openml")
_PATIENCE = 30


def fetch(options: DatasetOptions) -> tuple[Any, list[str]]:
    """Return scikit-learn's Bunch, and what it warned of."""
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
    with writing(CACHE):
        CACHE.mkdir(parents=True, exist_ok=True)
    # The loader takes no timeout, and would wait for ever behind a firewall that drops packets.
    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            bunch = fetch_openml(**query, data_home=str(CACHE), n_retries=1, delay=0.5)
    except (HTTPError, ValueError, KeyError) as error:
        raise HarnessError(
            f"cannot load {what}: {one_line(error)}",
            "Check dataset.id, or dataset.name and dataset.version, on openml.org.",
        ) from error
    except (OSError, HTTPException, EOFError) as error:
        reason = error.reason if isinstance(error, URLError) else one_line(error)
        raise HarnessError(
            f"cannot reach OpenML ({reason}), and {CACHE} holds no copy of {what}.",
            "Connect once, or download the ARFF file and use dataset=file dataset.path=FILE",
        ) from error
    finally:
        socket.setdefaulttimeout(usual)
    said = (str(warning.message) for warning in caught if warning.category is UserWarning)
    return bunch, [f"OpenML: {text.splitlines()[0]}" for text in said if "Retrying" not in text]
