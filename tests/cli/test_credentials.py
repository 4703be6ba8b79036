"""A URI's password reaches the jobs, and neither the screen nor the disk."""

import os
from contextlib import closing
from unittest import mock

import pytest
import yaml

import harness
from harness.cli.hidden_uris import hide, hide_in_override, reveal
from harness.cli.hydra_internals import parse_override
from harness.cli.overrides import quote_for_hydra
from harness.errors import HarnessError
from tests.command import INLINE, run
from tests.tracking.services import PASSWORD, Postgres

URI = f"postgresql://ann:{PASSWORD}@127.0.0.1/mlflow"
TINY = ["protocol=holdout", "metrics=[accuracy]", "classifiers=[tree]", INLINE]
LOADER = """
from sklearn.datasets import make_classification

def load(url):
    password = url.partition("ann:")[2].partition("@")[0]
    return make_classification(n_samples=10 * len(password), random_state=0)
"""


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


def give_uri(way, key, uri, cwd, monkeypatch):
    """Return the arguments that set a key to a URI in one of the ways that there are."""
    if way == "override":
        return [f"{key}={uri}"]
    if way == "environment":
        monkeypatch.setenv("MY_URI", uri)
        return [f"{key}=${{oc.env:MY_URI}}"]
    content = uri
    for part in reversed(key.split(".")):
        content = {part: content}
    folder = cwd / ("experiments" if way == "experiment" else "conf")
    folder.mkdir(exist_ok=True)
    if way == "experiment":
        (folder / "mine.yaml").write_text(yaml.dump(content))
        return ["experiment=mine"]
    (folder / "config.yaml").write_text(yaml.dump({"defaults": ["base", "_self_"], **content}))
    return []


def find_password(ran):
    """Return the places that show the password: the screen, and any file that the command wrote."""
    files = [path for path in (ran.cwd / "outputs").rglob("*") if path.is_file()]
    shown = ["the screen"] if PASSWORD in ran.out + ran.err else []
    return shown + [path for path in files if PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize("way", ["override", "environment", "experiment", "config"])
@pytest.mark.parametrize(
    "flags", ["--cfg job", "-c all", "--cfg=job --resolve", "--cfg job -p tracking", "--info"]
)
def test_a_config_is_shown_without_the_password(tmp_path, monkeypatch, way, flags):
    ran = run(tmp_path, *give_uri(way, "tracking.uri", URI, tmp_path, monkeypatch), *flags.split())
    assert find_password(ran) == []
    is_resolved = way != "environment" or "--resolve" in flags
    assert ("uri: postgresql://127.0.0.1/mlflow" if is_resolved else "MY_URI") in ran.out


def test_hydras_settings_are_shown_without_the_password(tmp_path):
    variable = f"+hydra.job.env_set.MLFLOW_TRACKING_URI={URI}"
    ran = run(tmp_path, f"tracking.uri={URI}", variable, "--cfg", "hydra", "--resolve")
    assert find_password(ran) == []
    assert "- tracking.uri=postgresql://127.0.0.1/mlflow" in ran.out


@pytest.mark.parametrize("way", ["experiment", "config"])
def test_submitit_gives_jobs_the_password_and_leaves_it_nowhere(tmp_path, monkeypatch, way):
    (tmp_path / "mine.py").write_text(LOADER)
    given = give_uri(way, "dataset.loader.url", URI, tmp_path, monkeypatch)
    loader = ["dataset.loader._target_=mine.load"]
    launch = ["hydra/launcher=submitit_local", "hydra.output_subdir=.hydra"]
    ran = run(tmp_path, "-m", "dataset=loader", *given, *loader, *TINY, *launch)
    assert len(list(ran.folder.rglob("*.pkl"))) == 2
    assert len(list(ran.folder.rglob(".hydra/*.yaml"))) == 3
    assert find_password(ran) == []
    assert harness.load(ran.folder).splits.row.nunique() == 10 * len(PASSWORD)


def test_submitits_jobs_log_to_a_database_that_needs_the_password(tmp_path):
    with closing(Postgres()) as postgres:
        launch = ["hydra/launcher=submitit_local", f"tracking.uri={postgres.create('team')}"]
        ran = run(tmp_path, "-m", "dataset=iris", *TINY, *launch, tracked=True)
        logged = postgres.query("team", "SELECT value FROM latest_metrics WHERE key = 'accuracy'")
    assert len(list(ran.folder.rglob("*.pkl"))) == 2
    assert find_password(ran) == []
    # One run of the classifier is the job's, and one is the sweep's.
    assert logged.count((harness.load(ran.folder).estimates.value.item(),)) >= 2


@pytest.mark.parametrize(
    "value",
    [
        URI,
        f"https://127.0.0.1/data?token={PASSWORD}&page=2",
        f"http://ann:it's(é){PASSWORD}@127.0.0.1",
        f"{URI},{URI}2,sqlite:///plain.db",
        f"[{URI},{URI}2]",
    ],
)
def test_an_override_comes_back_as_it_was_given(value):
    word = quote_for_hydra(f"key={value}", is_sweep=True)
    hidden = hide_in_override(word)
    assert PASSWORD not in hidden
    found = parse_override(hidden).value
    revealed = reveal(found) if isinstance(found, str) else list(map(reveal, found))
    assert revealed == parse_override(word).value


def test_a_job_that_lacks_the_commands_environment_says_so():
    stand_in = hide(URI)
    os.environ.clear()
    with pytest.raises(HarnessError, match="postgresql://127.0.0.1/mlflow did not reach this job"):
        reveal(stand_in)


def test_overrides_may_stand_on_both_sides_of_a_flag(tmp_path):
    shown = run(tmp_path, "seed=3", "--cfg", "job", "level=0.8")
    assert [yaml.safe_load(shown.out)[key] for key in ("seed", "level")] == [3, 0.8]
