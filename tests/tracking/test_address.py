import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from harness import HarnessError
from harness.credentials import without_credentials
from harness.options import TrackingOptions
from harness.tracking import Tracker, model_folder
from harness.tracking.address import resolve
from harness.tracking.names import make_key


def test_the_option_wins_over_the_environment_which_wins_over_the_default(here, monkeypatch):
    assert resolve(None).file == here / "outputs/mlflow.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1/")
    assert resolve(None).public == "http://127.0.0.1:1"
    assert resolve("sqlite:///a%3Fb/c.db").file == here / "a?b/c.db"


def test_a_link_from_the_browser_names_its_server():
    assert resolve("https://127.0.0.1/ml/#/experiments/1?x=y").public == "https://127.0.0.1/ml"


@pytest.mark.parametrize(
    "uri",
    [
        "mlruns",
        "file:///mlruns",
        "localhost:5000",
        "ann:s3cret@localhost:5000",
        "htp://ann:s3cret@localhost",
        "http://",
        "http://ann:s3cret@localhost:port",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite:///.",
    ],
)
def test_a_uri_that_can_never_work_is_refused_at_once(uri):
    with pytest.raises(HarnessError, match=r"tracking\.uri") as refusal:
        Tracker(TrackingOptions(uri=uri))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("uri", "public"),
    [
        ("http://ann:s3cret@127.0.0.1:1", "http://127.0.0.1:1"),
        ("http://ann:a/b@s3cret@127.0.0.1:1", "http://127.0.0.1:1"),
        ("postgresql://ann:s3cre%74@127.0.0.1/db", "postgresql://127.0.0.1/db"),
        ("mysql+pymysql://127.0.0.1/db?password=s3cret", "mysql+pymysql://127.0.0.1/db"),
    ],
)
def test_credentials_are_in_nothing_that_is_shown(uri, public):
    address = resolve(uri)
    assert address.public == public
    assert "s3cre" not in f"{address} {address!r} {address.scrub(f'{uri} refused s3cret')}"


@pytest.mark.parametrize(
    ("uri", "public", "login"),
    [
        ("https://ml.test/ann@corp.test/mlflow", "https://ml.test/ann@corp.test/mlflow", None),
        ("http://mlflow/@team", "http://mlflow/@team", None),
        ("http://127.0.0.1:1/team@x", "http://127.0.0.1:1/team@x", None),
        ("http://[::1]:1/team@x", "http://[::1]:1/team@x", None),
        ("http://ml.test:1/ann@corp.test", "http://ml.test:1/ann@corp.test", None),
        ("http://ann:pw@localhost/ann@corp.test", "http://localhost/ann@corp.test", ("ann", "pw")),
        ("https://ann:p@$$/word@ml.test", "https://ml.test", ("ann", "p@$$/word")),
        ("https://ann:p@/word@ml.test", "https://ml.test", ("ann", "p@/word")),
        ("https://ann:12!/word@ml.test", "https://ml.test", ("ann", "12!/word")),
        ("https://ann:12/word@ml.test:1", "https://ml.test:1", ("ann", "12/word")),
        ("postgresql://ann:my word@db/mlflow", "postgresql://db/mlflow", ("ann", "my word")),
        ("postgresql://ann:pw@db/x?role=a@b", "postgresql://db/x?role=a@b", ("ann", "pw")),
        ("http://a@b.test:p/w@mlflow:1/c@d", "http://mlflow:1/c@d", ("a@b.test", "p/w")),
        ("http://ann:p@ss/word@127.0.0.1:1", "http://127.0.0.1:1", ("ann", "p@ss/word")),
        ("postgresql://ann:12/b@db/mlflow", "postgresql://db/mlflow", ("ann", "12/b")),
        ("postgresql://db/mlflow?user=a@b", "postgresql://db/mlflow?user=a@b", None),
    ],
)
def test_an_at_sign_in_the_path_is_not_the_end_of_a_login(uri, public, login):
    address = resolve(uri)
    assert (address.public, address.login) == (public, login)
    assert without_credentials(f"[{uri},{uri}] or '{uri}'") == f"[{public},{public}] or '{public}'"


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:s3cret@mlflow/ann@corp.test",
        "https://ann:p@ss.test/s3cret@ml.test",
        "https://ann:12/s3cret@ml.test",
        "https://ann:12#s3cret@ml.test",
        "https://ann@corp.test:12/s3cret@ml.test",
    ],
)
def test_a_uri_that_could_name_two_hosts_is_refused(uri):
    with pytest.raises(HarnessError, match="%40") as refusal:
        resolve(uri)
    assert "s3cret" not in f"{refusal.value} {without_credentials(uri)}"


def test_an_odbc_connection_string_is_a_secret():
    uri = "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Ds3cret"
    assert "s3cret" not in f"{resolve(uri)} {without_credentials(uri)}"


def test_a_message_keeps_the_words_between_a_uri_and_an_at_sign():
    message = "http://ml.test:5000 refused the user ann@corp.test"
    assert without_credentials(message) == message


@settings(max_examples=50)
@given(st.lists(st.lists(st.text(max_size=90), min_size=1, max_size=5).map(tuple), unique=True))
def test_any_names_make_distinct_keys_that_mlflow_takes(names):
    keys = {make_key(*parts) for parts in names}
    assert len(keys) == len(names)
    for one in keys:
        _validate_metric_name(one)


def test_model_folders_are_distinct_and_safe_on_any_file_system():
    names = ["forest", "Forest", "a/b", "a_b", "a|b", "..", "", "con", "é", "x" * 300, "x" * 301]
    folders = [model_folder(name) for name in names]
    assert folders[0] == "forest"
    assert len({folder.lower() for folder in folders} - {"con"}) == len(names)
    assert all(f.isascii() and f.replace("-", "").replace("_", "").isalnum() for f in folders)


def test_a_tracker_that_logs_nothing_imports_and_writes_nothing(here):
    program = """
import sys
from harness.options import TrackingOptions
from harness.tracking import Tracker
with Tracker(TrackingOptions()) as tracker:
    print(tracker.finish(), {"mlflow", "pandas", "sklearn"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[] set()\n"
    assert not list(here.iterdir())
