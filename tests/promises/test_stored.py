"""What a release stored opens whole today: run folders, final models, MLflow runs and the cache.

The release's own code, taken from git, stores it all once. The tests share one file so that
`make test` does that on one worker only.
"""

import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import harness
from tests.command import run
from tests.promises.releases import RELEASES

HERE = Path(__file__).parent
RUNS = ["study", "parameter_sweep", "parameter_sweep/1", "dataset_sweep", "score", "fold_table"]
MODELS = [
    "command-best",
    "costs-as_given",
    "costs-majority",
    "costs-one_vs_one",
    "costs-own_module",
    "messy-logistic",
    "messy-naive_bayes",
    "messy-svm",
    "multilabel-native",
    "multilabel-one_vs_rest",
    "pickled-final_model",
    "pickled-naive_bayes",
    "sparse-naive_bayes",
    "sparse-scaled",
    "texts-pipeline",
]
CSV_TABLES = ["estimates", "comparisons", "folds", "classes", "thresholds", "fits", "ranks"]
VERSION_WARNING = r"harness \S+ loads a model saved by \S+\."

pytestmark = [
    # MLflow's own imports raise these two.
    pytest.mark.filterwarnings("ignore:.*Any type hint is inferred"),
    pytest.mark.filterwarnings("ignore:The ``noload`` loader strategy is deprecated"),
]

# For each table, the columns that identify a row, and those that must come out the same again.
NUMBERS = {
    "estimates": (["dataset", "classifier", "metric"], ["value", "low", "high"]),
    "comparisons": (
        ["dataset", "metric", "a", "b", "test"],
        ["difference", "low", "high", "statistic", "p", "p_adjusted", "verdict"],
    ),
    "folds": (["dataset", "classifier", "repeat", "fold", "metric"], ["value"]),
    "ranks": (["classifier"], ["mean_rank", "wins", "ties", "losses"]),
}


def run_script(name, *arguments, source, cwd):
    """Run a script of this folder with the harness package that is in `source`."""
    environment = os.environ | {"PYTHONPATH": f"{source}{os.pathsep}{os.environ['PYTHONPATH']}"}
    command = [sys.executable, "-P", HERE / name, *arguments]
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr


def extract_source(commit, folder):
    archive = folder / "source.zip"
    command = ["git", "archive", "--format=zip", f"--output={archive}", commit]
    try:
        subprocess.run(command, cwd=HERE.parents[1], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        reason = f"git cannot find the released commit {commit}; try git fetch --unshallow"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    with zipfile.ZipFile(archive) as files:
        files.extractall(folder)


@pytest.fixture(scope="session", params=RELEASES)
def stored(request, tmp_path_factory):
    """The working folder of someone who has used the release."""
    source, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("stored")
    extract_source(RELEASES[request.param], source)
    with socket.socket() as closed:
        # A port that is bound but not listened on refuses connections, and nobody else can take it.
        closed.bind(("127.0.0.1", 0))
        server = f"http://127.0.0.1:{closed.getsockname()[1]}"
        run_script("store_with_release.py", source, server, source=source, cwd=folder)
    return folder


@pytest.fixture
def with_inputs(stored, tmp_path):
    """A new working folder that has only the data and the module that the stored configs name."""
    for name in ("churn.csv", "own_estimators.py"):
        shutil.copy(stored / name, tmp_path)
    return tmp_path


def read_index(folder):
    return json.loads((folder / "results.json").read_text())


def baseline_of(folder):
    """`compare` and `score` take over a run's other options, but not its baseline."""
    return {"baseline": read_index(folder)["config"]["compare"]["baseline"]}


def read_tables(folder):
    """Read a run's tables without harness. Arrow reads a float back exactly as it was written."""
    tables = {
        name: pd.read_csv(path, dtype={"class": str}, engine="pyarrow")
        for name in CSV_TABLES
        if (path := folder / f"{name}.csv").exists()
    }
    return tables | {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}


def cells(frame):
    """Return a table's cells by column. A missing value and an empty text are both None."""
    return {
        name: [None if pd.isna(cell) or cell == "" else cell for cell in column]
        for name, column in frame.items()
    }


def assert_holds(found, expected, path="results.json"):
    """Assert that two JSON values are equal, except that `found` may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{path} has lost {key}"
            assert_holds(found[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), path
        for position, value in enumerate(expected):
            assert_holds(found[position], value, f"{path}[{position}]")
    else:
        assert found == expected, path


def assert_same_numbers(results, folder):
    """Assert that each row of the folder's main tables comes out again. Rows may be added."""
    for name, table in read_tables(folder).items():
        if name not in NUMBERS or table.empty:
            continue
        keys, columns = NUMBERS[name]
        today = as_released(results) if name == "comparisons" else getattr(results, name)
        again = table[keys].merge(today, on=keys, how="left")
        for column in columns:
            kept = ~is_corrected(table, results) | (column in ("value", "difference"))
            found, expected = (cells(one[kept][[column]])[column] for one in (again, table))
            assert found == pytest.approx(expected, abs=1e-9), name


def is_corrected(table, results):
    """Mark the rows of the `record` variance with repeats, which the release put too low."""
    methods = table.filter(["method", "test"])
    return methods.eq("record").any(axis=1) & (results.folds.repeat.nunique() > 1)


def as_released(results):
    """Return the comparisons, asking for the release's methods where `auto` has changed.

    Under resampling the corrected t decided, and McNemar's test had Bonett and Price's interval.
    """
    table, keys = results.comparisons, NUMBERS["comparisons"][0]
    listed = (table.test == "corrected_t") & ~table.deciding
    if listed.any():
        compare = results.config["compare"] | {"test": "corrected_t"}
        asked = harness.compare(results, compare=compare).comparisons
        table.loc[listed, "verdict"] = table[listed][keys].merge(asked, on=keys).verdict.to_numpy()
    for row in table.query("test == 'mcnemar' and verdict != 'identical'").itertuples():
        only_a, only_b = map(int, re.findall(r"\d+", row.note))
        n_rows = results.predictions.row.nunique()
        test = harness.inference.mcnemar(only_a, only_b, n_rows, level=results.options.level)
        table.loc[row.Index, ["low", "high"]] = test.low, test.high
    return table


def assert_same_fits(results, folder):
    """Assert that the same rows were drawn, and that each fit predicted and chose the same."""
    tables = read_tables(folder)
    tables["fits"] = tables["fits"].drop(columns="seconds")
    for name in ("splits", "predictions", "fits"):
        found = cells(getattr(results, name))
        for column, expected in cells(tables[name]).items():
            assert found[column] == pytest.approx(expected, abs=1e-9), f"{name}.{column}"


# Run folders


@pytest.mark.parametrize("name", RUNS)
def test_every_table_loads_whole(stored, name):
    folder = stored / "outputs" / name
    results, tables = harness.load(folder), read_tables(folder)
    tables.pop("records", None)  # It is no attribute of Results. Saving again checks it.
    assert len(tables["estimates"]) > 0
    for table, expected in tables.items():
        assert cells(getattr(results, table)[expected.columns]) == cells(expected), table


def test_a_column_without_values_loads_too(stored):
    """Iman and Davenport's F is undefined where all data sets rank the classifiers alike."""
    folder = stored / "outputs/unanimous"
    expected = read_tables(folder)["ranks"]
    assert expected.iman_davenport_f.isna().all()
    assert cells(harness.load(folder).ranks[expected.columns]) == cells(expected)


@pytest.mark.parametrize("name", RUNS)
def test_the_findings_load_as_they_were_stored(stored, name):
    folder = stored / "outputs" / name
    results, index = harness.load(folder), read_index(folder)
    assert results.verdict == index["verdict"]
    assert list(results.notices) == index["notices"]
    assert results.folder == folder
    assert_holds(results.fit_counts, index["fits"])
    for kind in ("cautions", "failures"):
        for found, expected in zip(getattr(results, kind), index[kind], strict=True):
            assert {key: getattr(found, key) for key in expected} == expected
    if index["gate"] is None:
        assert results.gate is None
    else:
        assert {key: getattr(results.gate, key) for key in index["gate"]} == index["gate"]
    assert results.complete == (name != "study")


def test_the_stored_study_has_a_failed_gate_some_failed_fits_and_tuned_arguments(stored):
    results = harness.load(stored / "outputs/study")
    assert results.gate.passed is False
    assert {(failure.classifier, failure.cause) for failure in results.failures} == {
        ("flaky", "RuntimeError: not today")
    }
    assert "flaky" in set(results.predictions.classifier)
    assert "failed_fits" in [caution.code for caution in results.cautions]
    chosen = results.fits.query("classifier == 'tree'").chosen
    assert {json.loads(arguments)["max_depth"] for arguments in chosen} <= {1, 3}
    assert results.estimates.query("metric == 'cost'").b632plus.notna().any()


@pytest.mark.parametrize("name", RUNS)
def test_it_prints_its_verdict_and_classifiers(stored, name):
    folder = stored / "outputs" / name
    printed = " ".join(str(harness.load(folder)).split())
    assert " ".join(read_index(folder)["verdict"].split()) in printed
    for classifier in read_tables(folder)["estimates"].classifier.unique():
        assert classifier in printed


@pytest.mark.parametrize("name", RUNS)
def test_saving_it_again_loses_nothing(stored, name, tmp_path):
    folder, copy = stored / "outputs" / name, tmp_path / "copy"
    harness.save(harness.load(folder), copy)
    saved = read_tables(copy)
    for table, expected in read_tables(folder).items():
        assert cells(saved[table][expected.columns]) == cells(expected), table
    index = read_index(folder)
    del index["digest"]  # It identifies equal results within one version only.
    assert_holds(read_index(copy), index)
    assert "<table" in (copy / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in RUNS if name != "fold_table"])
def test_comparing_it_gives_the_stored_numbers(stored, name):
    folder = stored / "outputs" / name
    assert_same_numbers(harness.compare(folder, compare=baseline_of(folder)), folder)


def test_the_fold_table_gives_the_stored_numbers(stored):
    results = harness.compare(folds=stored / "fold_scores.csv")
    assert_same_numbers(results, stored / "outputs/fold_table")


@pytest.mark.parametrize("name", ["study", "parameter_sweep", "score"])
def test_scoring_its_predictions_gives_the_stored_numbers(stored, name):
    folder = stored / "outputs" / name
    results = harness.score(folder / "predictions.parquet", compare=baseline_of(folder))
    assert_same_numbers(results, folder)


@pytest.mark.parametrize(("name", "status"), [("study", 3), ("parameter_sweep", 0)])
def test_its_config_runs_again_to_the_same_numbers(stored, with_inputs, name, status):
    folder = stored / "outputs" / name
    again = harness.load(run(with_inputs, "--config-dir", folder, status=status).folder)
    assert_same_fits(again, folder)
    assert_same_numbers(again, folder)


def test_a_study_on_the_old_cache_gives_the_numbers_of_a_fresh_one(stored, with_inputs):
    """The cached fits may be reused or made again. The test above makes the study without them."""
    folder = stored / "outputs/study"
    cache = shutil.copytree(stored / "outputs/cache", with_inputs / "outputs/cache")
    assert any(path.is_file() for path in cache.rglob("*"))
    again = harness.load(run(with_inputs, "--config-dir", folder, status=3).folder)
    assert_same_fits(again, folder)
    assert_same_numbers(again, folder)


# Final models


@pytest.fixture(scope="session")
def model_cases(stored):
    """By name, each model's path, some inputs, and what the release predicted for them."""
    return pickle.loads((stored / "model_cases.pkl").read_bytes())


@pytest.fixture(scope="session")
def model_outcomes(stored, tmp_path_factory):
    """What each model predicts in an empty folder, in a process that can import today's harness."""
    folder = tmp_path_factory.mktemp("service")
    files = stored / "model_cases.pkl", folder / "outcomes.pkl"
    run_script(
        "predict_with_models.py", *files, source=Path(harness.__file__).parents[1], cwd=folder
    )
    return pickle.loads(files[1].read_bytes())


def test_every_stored_model_is_tested(model_cases):
    assert sorted(model_cases) == MODELS


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_exactly_what_it_did(model_cases, model_outcomes, name):
    outcome = model_outcomes[name]
    assert outcome["error"] is None, outcome["error"]
    assert outcome["harness"] == harness.__file__
    assert [text for text in outcome["warnings"] if not re.fullmatch(VERSION_WARNING, text)] == []
    for found, expected in zip(outcome["predictions"], model_cases[name]["expected"], strict=True):
        if isinstance(expected, pd.DataFrame):
            pd.testing.assert_frame_equal(found, expected, check_exact=True)
        else:
            np.testing.assert_array_equal(found, expected, strict=True)


# MLflow


@pytest.fixture(scope="session")
def store_uri(stored):
    return f"sqlite:///{stored / 'outputs/mlflow.db'}"


@pytest.fixture(scope="session")
def old_runs(stored):
    """By run id, all that the release had logged."""
    return json.loads((stored / "logged_runs.json").read_text())


@pytest.fixture(scope="session")
def client(stored, store_uri):
    """A client of the release's store, after today's harness has synced and logged a study to it.

    The second sync has nothing left to do. The third names runs that the store already holds.
    """
    for folders in ([], [], ["outputs/pending", "outputs/study", "outputs/parameter_sweep"]):
        run(stored, "sync", *folders, f"tracking.uri={store_uri}", tracked=True)
    rerun = ["--config-dir", "outputs/study", "level=0.9", "hydra.run.dir=outputs/today"]
    run(stored, *rerun, tracked=True, status=3)
    return MlflowClient(store_uri)


def runs_in(client, experiment):
    """Return an experiment's runs, deleted ones included."""
    experiment_id = client.get_experiment_by_name(experiment).experiment_id
    return client.search_runs([experiment_id], run_view_type=mlflow.entities.ViewType.ALL)


def family_of(runs, level):
    """By name, the study's run at this confidence level, as "study", and its classifiers' runs."""
    (parent,) = (
        one
        for one in runs
        if one.data.tags["harness.role"] == "study" and one.data.params["level"] == level
    )
    children = (
        one for one in runs if one.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    )
    return {"study": parent} | {child.info.run_name: child for child in children}


def assert_artifacts_match(client, run_id, folder, download_to):
    """Assert that the run's artifacts hold each file of the folder, byte for byte."""
    downloaded = Path(client.download_artifacts(run_id, "", str(download_to)))
    names = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    names = [name for name in names if name.parts[0][0] != "." and name.suffix != ".pyc"]
    assert {"results.json", "report.html", "model.pkl"} <= {name.name for name in names}
    for name in names:
        assert (downloaded / name).read_bytes() == (folder / name).read_bytes(), name


def test_sync_logs_the_pending_run_once_with_its_metrics_and_artifacts(stored, client, tmp_path):
    folder, runs = stored / "outputs/pending", runs_in(client, "offline")
    assert [one.info.status for one in runs] == ["FINISHED"] * 3
    family, tables = family_of(runs, "0.95"), read_tables(folder)
    assert sorted(family) == ["knn", "logistic", "study"]
    assert family["study"].data.tags["verdict"] == read_index(folder)["verdict"]
    for row in tables["estimates"].dropna(subset=["value", "low", "high"]).itertuples():
        metrics = family[row.classifier].data.metrics
        logged = [metrics[f"{row.metric}{suffix}"] for suffix in ("", ".low", ".high")]
        assert logged == pytest.approx([row.value, row.low, row.high], abs=1e-12)
    series = client.get_metric_history(family["knn"].info.run_id, "folds/accuracy")
    folds = tables["folds"].query("classifier == 'knn' and metric == 'accuracy'")
    by_step = [point.value for point in sorted(series, key=lambda point: point.step)]
    assert by_step == pytest.approx(folds.value.tolist(), abs=1e-12)
    assert_artifacts_match(client, family["study"].info.run_id, folder, tmp_path)


def test_the_pending_runs_model_is_listed_under_models(client):
    study = family_of(runs_in(client, "offline"), "0.95")["study"]
    (model,) = client.search_logged_models([study.info.experiment_id])
    assert (model.source_run_id, model.status) == (study.info.run_id, "READY")
    assert "MLmodel" in [file.path for file in client.list_logged_model_artifacts(model.model_id)]


def test_the_store_is_known_for_harness_own_and_so_follows_a_copy(stored, old_runs, tmp_path):
    copy = shutil.copytree(stored, tmp_path / "copy")
    run(copy, "sync", "outputs/study", "tracking.uri=sqlite:///outputs/mlflow.db", tracked=True)
    client = MlflowClient(f"sqlite:///{copy / 'outputs/mlflow.db'}")
    study = family_of(runs_in(client, "demo"), "0.95")["study"]
    assert study.info.run_id in old_runs
    assert study.info.artifact_uri.startswith(copy.as_uri())


def test_the_old_runs_are_unchanged_and_none_is_logged_again(client, old_runs):
    runs = runs_in(client, "demo")
    found = {one.info.run_id: one.to_dictionary() for one in runs}
    assert {run_id: found[run_id] for run_id in old_runs} == old_runs
    todays = {one.info.run_id for one in family_of(runs, "0.9").values()}
    assert set(found) - set(old_runs) == todays


def test_a_study_is_logged_to_the_old_store_under_the_same_keys(client):
    runs = runs_in(client, "demo")
    old, new = family_of(runs, "0.95"), family_of(runs, "0.9")
    assert sorted(new) == sorted(old) == ["flaky", "logistic", "study", "tree"]
    for name in old:
        assert new[name].info.status == old[name].info.status
        for kind in ("metrics", "params", "tags"):
            lost = set(getattr(old[name].data, kind)) - set(getattr(new[name].data, kind))
            assert lost == set(), f"{kind} of {name}"
    for name in ("logistic", "tree"):
        assert new[name].data.metrics["cost"] == pytest.approx(old[name].data.metrics["cost"])
        assert new[name].data.metrics["cost.high"] < old[name].data.metrics["cost.high"]


def test_the_old_artifacts_can_be_downloaded(stored, client, tmp_path):
    study = family_of(runs_in(client, "demo"), "0.95")["study"]
    assert_artifacts_match(client, study.info.run_id, stored / "outputs/study", tmp_path)


@pytest.mark.filterwarnings(f"ignore:{VERSION_WARNING}")
def test_an_old_model_loads_by_its_address_in_the_store(
    client, store_uri, model_cases, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store_uri)
    monkeypatch.setattr(sys, "path", [*sys.path])  # MLflow puts the model's code on the path.
    study, case = family_of(runs_in(client, "demo"), "0.95")["study"], model_cases["command-best"]
    model = mlflow.pyfunc.load_model(f"runs:/{study.info.run_id}/models/{case['path'].name}")
    found = model.predict(case["inputs"][0])
    pd.testing.assert_frame_equal(found, case["expected"][0], check_exact=True)
