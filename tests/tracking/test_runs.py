"""What is logged, read back from one real store."""

import html
import json
import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import harness
from harness.tracking.descriptions import describe_parent
from harness.tracking.links import Links
from harness.tracking.payload import Receipt, read_payload
from tests.tracking.helpers import FailsOnOneFold, children, log, saved, study

AWKWARD = [">50K", "<=50K", "a/b", "<b>x</b>", "[red]", "$x$", "${y}", "=1+1", "a|b", "../x"]


class FailsOnAllRows(LogisticRegression):
    """A bootstrap sample has copies, so only the extra fit for .632 sees each row once."""

    def fit(self, X, y):
        if len(np.unique(X, axis=0)) == len(y):
            raise RuntimeError("too many rows")
        return super().fit(X, y)


def kinds():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=60)
    scores = pd.DataFrame(rng.uniform(0.6, 0.9, (len(AWKWARD), 3)), columns=["a", "b", "c"])
    return {
        "study": study(
            {"guess": DummyClassifier(), "logistic": LogisticRegression(C=3), "svm": LinearSVC()}
        ),
        "bootstrap": study(protocol={"name": "bootstrap", "repeats": 60}, rank_by="brier"),
        "failed": study({"flaky": FailsOnOneFold(), "guess": DummyClassifier()}),
        "refit": study(
            {"logistic": FailsOnAllRows(), "guess": DummyClassifier()},
            protocol={"name": "bootstrap", "repeats": 5},
        ),
        "awkward": study({name: DummyClassifier() for name in AWKWARD}, metrics=["accuracy"]),
        "score": harness.score(
            pd.DataFrame({"truth": truth, "a": truth, "b": rng.permutation(truth)}),
            truth="truth",
            prediction=["a", "b"],
        ),
        "folds": harness.compare(folds=scores),
        "datasets": harness.compare(datasets=scores.set_axis(AWKWARD).eval("a = a - 0.4")),
        "protocols": harness.compare(study(), study(protocol="holdout")),
    }


@pytest.fixture(scope="module")
def logged(tmp_path_factory, new_database):
    home = tmp_path_factory.mktemp("runs")
    uri = f"sqlite:///{new_database(home / 'mlflow.db')}"
    results = {name: saved(one, home / name) for name, one in kinds().items()}
    (home / "study/private.csv").write_text("not ours")
    outcomes = log(uri, *results.values())
    assert [(one.folder, one.error) for one in outcomes] == [(home / n, None) for n in results]
    client = MlflowClient(uri)
    return {
        name: SimpleNamespace(
            results=results[name],
            client=client,
            parent=client.get_run(one.run_id),
            children=children(client, one.run_id),
        )
        for name, one in zip(results, outcomes, strict=True)
    }


def list_saved_view(run):
    """The runs that the saved view selects, in its order."""
    info = run.parent.info
    tags = run.client.get_experiment(info.experiment_id).tags
    view = json.loads(json.loads(tags[f"mlflow.sharedViewState.{info.run_id}"])["state"])
    order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
    rows = run.client.search_runs([info.experiment_id], view["searchFilter"], order_by=[order])
    return [row.info.run_name for row in rows]


def test_the_parent_holds_verdict_headline_config_and_provenance(logged):
    run = logged["study"]
    (leaderboard,), data = run.results.leaderboards, run.parent.data
    best = leaderboard.estimate(leaderboard.ranked[0], "accuracy")
    assert run.parent.info.status == "FINISHED"
    assert run.results.verdict in html.unescape(data.tags["mlflow.note.content"])
    assert f"{run.parent.info.run_id}/artifacts/report.html" in data.tags["mlflow.note.content"]
    bounds = [data.metrics[f"accuracy{part}"] for part in ("", ".low", ".high")]
    assert bounds == [best.value, best.low, best.high]
    assert (data.params["protocol.folds"], data.params["level"]) == ("3", "0.95")
    assert data.tags["fingerprint.data"] == leaderboard.benchmark.dataset.fingerprint
    assert data.tags["fingerprint.partition"] == leaderboard.benchmark.partition.fingerprint
    assert data.tags["version.numpy"] == np.__version__
    assert data.tags.get("mlflow.source.git.commit") == run.results.versions.get("git_commit")
    (given,) = run.parent.inputs.dataset_inputs
    assert leaderboard.benchmark.dataset.fingerprint.startswith(given.dataset.digest)


def test_the_artifacts_are_the_runs_files_and_no_others(logged, tmp_path):
    run = logged["study"]
    copy = Path(run.client.download_artifacts(run.parent.info.run_id, "", str(tmp_path)))
    left_out = {p.name for p in run.results.folder.iterdir()} - {p.name for p in copy.iterdir()}
    assert left_out == {"private.csv", "errors.csv", ".mlflow", ".written"}
    pd.testing.assert_frame_equal(harness.load(copy).estimates, run.results.estimates)


@pytest.mark.parametrize("kind", ["study", "bootstrap", "awkward", "score", "folds"])
def test_each_child_has_exactly_the_defined_figures_of_its_estimates(logged, kind):
    run = logged[kind]
    figures = run.results.estimates.set_index(["classifier", "metric"]).select_dtypes("number")
    for (name, metric), row in figures.drop(columns="splits").iterrows():
        for column, value in row.items():
            found = run.children[name].data.metrics.get(f"{metric}.{column}".removesuffix(".value"))
            assert found == (value if math.isfinite(value) else None)
    assert list_saved_view(run) == list(run.results.leaderboards[0].ranked)


def test_a_child_has_its_params_and_says_why_a_metric_is_undefined(logged):
    runs = logged["study"].children
    assert runs["logistic"].data.params["C"] == "3"
    assert "log_loss" not in runs["svm"].data.metrics
    assert "probabilit" in runs["svm"].data.tags["note.log_loss"]
    assert "accuracy.b632plus" in logged["bootstrap"].children["logistic"].data.metrics


def test_fold_scores_are_series_of_their_own(logged):
    run = logged["study"]
    history = run.client.get_metric_history(run.children["logistic"].info.run_id, "folds/f1")
    scores = run.results.folds.query("classifier == 'logistic' and metric == 'f1'").value
    assert {point.step: point.value for point in history} == dict(enumerate(scores))
    many = logged["bootstrap"].children["logistic"].data.metrics
    assert [name for name in many if name.startswith("folds/")] == ["folds/brier"]


def test_a_classifier_with_a_failed_fit_does_not_sort_by_its_partial_score(logged):
    run = logged["failed"]
    flaky = run.children["flaky"]
    assert flaky.data.metrics["incomplete/accuracy"] > run.parent.data.metrics["accuracy"]
    assert "accuracy" not in flaky.data.metrics
    assert list_saved_view(run) == ["guess", "flaky"]
    assert (flaky.info.status, run.parent.data.tags["harness.complete"]) == ("FAILED", "false")
    assert flaky.data.tags["verdict"] == "not ranked: fits failed"
    assert "out of luck" in flaky.data.tags["failure"]


def test_a_classifier_whose_only_failure_is_the_bootstraps_refit_is_ranked(logged):
    run = logged["refit"]
    child, estimate = run.children["logistic"], run.results.leaderboards[0].estimate("logistic")
    assert "logistic leads" in str(run.results)
    assert (child.data.tags["verdict"], child.info.status) == ("leads", "FINISHED")
    assert list_saved_view(run) == ["logistic", "guess"]
    assert child.data.metrics["accuracy"] == estimate.value == run.parent.data.metrics["accuracy"]
    assert [key for key in child.data.metrics if "incomplete" in key or "b632plus" in key] == []
    assert child.data.metrics["fits.failed"] == 1
    assert child.data.tags["failure"] == "RuntimeError: too many rows"


def test_a_bootstraps_auxiliary_predictions_are_among_the_artifacts(logged, tmp_path):
    run = logged["bootstrap"]
    copy = Path(run.client.download_artifacts(run.parent.info.run_id, "", str(tmp_path)))
    name = "auxiliary.parquet"
    assert (copy / name).read_bytes() == (run.results.folder / name).read_bytes()


def test_awkward_names_stay_distinct_text(logged):
    assert set(logged["awkward"].children) == set(AWKWARD)
    assert logged["awkward"].children["$x$"].data.tags["verdict"] == "shares the lead"
    description = logged["awkward"].parent.data.tags["mlflow.note.content"]
    assert "&#60;=50K" in description
    assert "<b>" not in description
    metrics = logged["datasets"].children["a"].data.metrics
    scores = logged["datasets"].results.rankings[0].scores["a"]
    assert sorted(value for name, value in metrics.items() if "/" in name) == sorted(scores)


def test_ranks_over_data_sets_are_the_leaderboard(logged):
    run = logged["datasets"]
    (ranking,) = run.results.rankings
    assert list_saved_view(run) == run.results.ranks.classifier.tolist()
    assert run.parent.data.metrics["friedman.p"] == ranking.friedman.p
    best, second, worst = ranking.ranked
    assert run.children[worst].data.tags["verdict"] == f"worse than {best}"
    assert run.children[second].data.tags["verdict"] == f"can't tell from {best}"


def test_several_leaderboards_give_no_single_headline(logged):
    run = logged["protocols"]
    assert "accuracy" not in run.parent.data.metrics
    assert len(run.children) == 4
    for leaderboard in run.results.leaderboards:
        found = run.parent.data.metrics[f"{leaderboard.dataset}/{leaderboard.protocol}/accuracy"]
        assert found == leaderboard.estimate(leaderboard.ranked[0], "accuracy").value


def test_a_long_description_is_cut_between_links(logged):
    labels = {str(job): f"job {job}" for job in range(500)}
    payload = replace(read_payload(logged["study"].results.folder), jobs=labels)
    text = describe_parent(
        payload, Links("1"), "r", dict.fromkeys(labels, Receipt("", "", "1", "0" * 32)), {}
    )
    assert len(text) < 8000
    assert text.endswith(f")\n- and {500 - text.count('Job [')} more")
