import gzip
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn import datasets
from sklearn.datasets import _openml

from harness.data import load_dataset
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

CONF = Path(__file__).parents[2] / "conf" / "dataset"


@pytest.mark.parametrize("name", ["breast_cancer", "iris", "wine", "digits"])
def test_a_builtin_is_scikit_learns_with_named_classes(load, name):
    dataset = load(**yaml.safe_load((CONF / f"{name}.yaml").read_text()))
    bunch = getattr(datasets, f"load_{name}")()
    np.testing.assert_array_equal(dataset.features, bunch.data)
    assert (
        dataset.labels[dataset.problem.y_true].tolist() == bunch.target_names[bunch.target].tolist()
    )
    assert not dataset.cautions
    assert dataset.problem.positive == (1 if name == "breast_cancer" else None)


def test_only_the_users_own_data_has_its_columns_described(load):
    assert load(source="builtin", name="iris", drop=0).notices == (
        "Dropped: sepal length (cm) (dataset.drop).",
    )
    assert load(source="loader", loader=datasets.load_iris).notices == (
        'The target is "target" (dataset.target).',
        "Features: 4 numeric (dataset.numeric, .categorical, .date, .text).",
    )


@pytest.mark.parametrize("informative", [0, 3])
def test_synthetic_data_follows_its_keys(load, informative):
    keys = {"rows": 200, "features": 4, "weights": 0.1, "noise": 0, "informative": informative}
    dataset = load(source="synthetic", **keys)
    assert dataset.features.shape == (200, 4)
    assert dataset.problem.class_counts.tolist() == [180, 20]


def test_synthetic_data_follows_the_seed():
    options = DatasetOptions(source="synthetic", classes=3)
    one, same, other = (load_dataset(options, Limits(), seed).fingerprint for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"source": "builtin", "name": "iris", "path": "a.csv"}, "dataset=file"),
        ({"source": "builtin", "name": "iris", "positive": "setosa"}, "3 classes"),
        ({"source": "builtin", "name": "irs"}, 'Did you mean "iris"'),
        ({"source": "file", "rows": 5}, "dataset=synthetic"),
        ({"source": "file"}, "needs a path"),
        ({"source": "openml"}, "needs either an id"),
        ({"source": "loader"}, "needs a function"),
        ({"source": "loader", "loader": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"source": "loader", "loader": lambda: 3}, "returned"),
        ({"source": "synthetic", "informative": 50}, "informative"),
        ({"source": "synthetic", "weights": [0.5, 0.9]}, "weights"),
        ({"source": "synthetic", "rows": 10**12}, "megabytes"),
    ],
)
def test_keys_that_make_no_data_set_are_refused(load, keys, cause):
    with pytest.raises(HarnessError, match=cause):
        load(**keys)


@pytest.mark.parametrize(
    "loader",
    [
        datasets.load_iris,
        lambda: datasets.load_iris(as_frame=True),
        lambda: datasets.load_iris(return_X_y=True),
        lambda: datasets.load_iris(as_frame=True).frame,
    ],
)
def test_a_loader_may_return_a_bunch_a_pair_or_a_frame(load, loader):
    dataset = load(source="loader", loader=loader)
    assert dataset.features.shape == (150, 4)
    assert dataset.problem.class_counts.tolist() == [50, 50, 50]


ARFF = b"@relation toy\n@attribute x numeric\n@attribute out {a,b}\n@data\n1.5,a\n2,b\n4,a\n3,b\n"


class StandIn(BaseHTTPRequestHandler):
    """Answers as OpenML does, for the one data set 7."""

    def do_GET(self):
        about = {"id": "7", "did": 7, "name": "toy", "version": "1", "status": "active"}
        about |= {"format": "ARFF", "file_id": "7", "md5_checksum": hashlib.md5(ARFF).hexdigest()}
        about["url"] = f"http://127.0.0.1:{self.server.server_port}/toy.arff"
        about |= {"description": "", "default_target_attribute": "out"}
        flags = {"is_ignore": "false", "is_row_identifier": "false"}
        flags["number_of_missing_values"] = "0"
        features = [
            {"index": "0", "name": "x", "data_type": "numeric", "is_target": "false", **flags},
            {"index": "1", "name": "out", "data_type": "nominal", "is_target": "true", **flags},
        ]
        answers = {
            "/_SEARCH_NAME/toy/limit/2/data_version/1": {"data": {"dataset": [about]}},
            "/_DATA_INFO/7": {"data_set_description": about},
            "/_DATA_FEATURES/7": {"data_features": {"feature": features}},
            "/_DATA_QUALITIES/7": {"data_qualities": {"quality": []}},
        }
        if self.path not in (*answers, "/toy.arff"):
            self.send_error(412)
            return
        self.send_response(200)
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        body = json.dumps(answers[self.path]).encode() if self.path in answers else ARFF
        self.wfile.write(gzip.compress(body))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def openml(monkeypatch, tmp_path):
    server = HTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in ("_SEARCH_NAME", "_DATA_INFO", "_DATA_FEATURES", "_DATA_QUALITIES"):
        address = f"http://127.0.0.1:{server.server_port}/{name}/{{}}"
        if name == "_SEARCH_NAME":
            address += "/limit/2"
        monkeypatch.setattr(_openml, name, address)
    if hasattr(_openml, "_OPENML_PREFIX"):  # Older versions put the host before each address.
        monkeypatch.setattr(_openml, "_OPENML_PREFIX", "")
        monkeypatch.setattr(
            _openml, "_DATA_FILE", f"http://127.0.0.1:{server.server_port}/toy.arff"
        )
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **keywords):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("keys", [{"id": 7}, {"name": "toy", "version": 1}])
def test_openml_is_read_once_and_then_from_the_cache(load, openml, keys):
    dataset = load(source="openml", **keys)
    assert (dataset.name, dataset.problem.classes) == ("toy", ("a", "b"))
    assert dataset.features["x"].tolist() == [1.5, 2, 4, 3]
    openml.shutdown()
    openml.server_close()
    assert load(source="openml", **keys).fingerprint == dataset.fingerprint
    assert any(Path("outputs/openml").iterdir())


def test_openml_tells_an_unknown_id_from_being_offline(load, openml, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # scikit-learn waits between tries.
    with pytest.raises(HarnessError, match="cannot load OpenML data set 8"):
        load(source="openml", id=8)
    openml.shutdown()
    openml.server_close()
    with pytest.raises(HarnessError, match="cannot reach OpenML"):
        load(source="openml", id=7)


@pytest.mark.parametrize(
    ("name", "target", "shape", "counts", "cautions"),
    [
        ("credit-g.arff", None, (1000, 20), [300, 700], []),
        ("adult.data", 14, (32561, 14), [24720, 7841], []),
        ("bank.csv", None, (4521, 16), [4000, 521], ["imbalance"]),
        ("titanic.csv", "Survived", (891, 10), [549, 342], []),
        ("glass.arff", None, (214, 9), [70, 76, 13, 29, 9, 17], ["imbalance"]),
        ("parkinsons.data", "status", (195, 22), [48, 147], ["hidden_groups"]),
        ("emotions.arff", None, (593, 72), [173, 166, 264, 148, 168, 189], []),
        ("heart_scale", None, (270, 13), [150, 120], []),
        ("SMSSpamCollection", 0, (5574, 1), [4827, 747], ["duplicates", "imbalance"]),
        ("Raisin_Dataset.xlsx", None, (900, 7), [450, 450], []),
    ],
)
def test_public_files_load_with_their_known_counts(
    load, shared, name, target, shape, counts, cautions
):
    dataset = load(shared / "data" / name, target=target)
    assert dataset.features.shape == shape
    assert dataset.problem.class_counts.tolist() == counts
    assert [caution.code for caution in dataset.cautions] == cautions


def test_the_suggested_pattern_finds_the_subjects(load, shared):
    path = shared / "data" / "parkinsons.data"
    assert "group_pattern='(.+)_'" in load(path, target="status").cautions[0].message
    dataset = load(path, target="status", group="name", group_pattern="(.+)_")
    assert len(set(dataset.problem.groups)) == 32
