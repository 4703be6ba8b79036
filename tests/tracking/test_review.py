"""What a colleague finds in a store with one run of each kind: by MLflow's API, and in its UI."""

import html
import json
import re
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlencode

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.reporting import describe_standing
from harness.tracking import sync
from harness.tracking.links import Links
from harness.tracking.payload import read_payload, read_receipt, write_payload
from harness.tracking.views import make_leaderboard
from tests.builders import evaluate, signal
from tests.command import INLINE, run
from tests.promises.test_released_values import fragile_win
from tests.tracking.browser import expect, new_page, open_browser, read_table
from tests.tracking.helpers import children, log, logging_in_process, saved, small_study, using
from tests.tracking.services import mlflow_server

NOTE = "mlflow.note.content"
MARKUP = "<=50K <b>x</b> $5 & @ann :smile: *y* a\\b"
DEPTH = "classifiers.tree.estimator.max_depth"
PAIR = ["dataset=iris", "classifiers=[tree,logistic]", "protocol=kfold", "protocol.folds=3"]
PAIR += ["metrics=[accuracy]", INLINE]
DATASETS = ["iris", "wine", "moons"]
pytestmark = pytest.mark.figures


def tune(estimator, space):
    return {"estimator": estimator, "tune": {"space": space}}


def to_be_registered(results):
    tracking = replace(results.options.tracking, register="churn")
    return replace(results, options=replace(results.options, tracking=tracking))


def kinds():
    X, y = signal(91)
    knn = tune(KNeighborsClassifier(), {"n_neighbors": [11, 21]})
    scores = np.random.default_rng(0).uniform(0.6, 0.9, (3, 3))
    return {
        "study": small_study(),
        "other level": small_study(level=0.9),
        "gate": small_study(compare={"gate": "guess", "baseline": "logistic"}),
        "fragile": fragile_win(),
        "tuned": evaluate(
            pd.DataFrame(X, columns=["age", "<b>spend</b>", "calls", "plan"]),
            y,
            {"knn": knn},
            protocol={"name": "kfold", "folds": 3},
            metrics=["accuracy"],
            final_model="best",
        ),
        "markup": small_study(classifiers={MARKUP: LogisticRegression(), "b": DummyClassifier()}),
        "datasets": harness.compare(
            datasets=pd.DataFrame(scores, DATASETS, ["a", "b", "c"]), compare={"baseline": "b"}
        ),
    }


@pytest.fixture(scope="module")
def store(server, tmp_path_factory):
    home, client = tmp_path_factory.mktemp("review"), MlflowClient(server.url)
    results = kinds()
    results["tuned"] = to_be_registered(results["tuned"])
    results = {kind: saved(one, home / kind) for kind, one in results.items()}
    with logging_in_process():
        assert [one.error for one in log(server.url, *results.values())] == [None] * len(results)
        sweep = ["-m", *PAIR, f"{DEPTH}=1,2,3,-1", f"tracking.uri={server.url}"]
        results["sweep"] = harness.load(run(home, *sweep, status=1, tracked=True).folder)
    found = {}
    for kind, own in results.items():
        receipt = read_receipt(own.folder)
        links = Links(receipt.experiment_id)
        found[kind] = SimpleNamespace(
            results=own,
            run=client.get_run(receipt.run_id),
            children=children(client, receipt.run_id),
            page=f"{server.url}/{links.to_run(receipt.run_id)}",
            leaderboard=f"{server.url}/{links.to_runs(receipt.run_id)}",
        )
    jobs = [client.get_run(read_receipt(results["sweep"].folder / n).run_id) for n in "012"]
    return SimpleNamespace(url=server.url, client=client, links=links, jobs=jobs, kinds=found)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        yield opened


@pytest.fixture
def visit(browser):
    pages = []

    def open_page(url):
        pages.append(new_page(browser, url))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()


def tree_scores(store):
    (leaderboard,) = store.kinds["sweep"].results.leaderboards
    return [leaderboard.estimate(f"tree (max_depth={depth})").value for depth in (1, 2, 3)]


# By the API


def test_names_open_with_the_winner_and_its_score_and_differ(store):
    names = {kind: one.run.info.run_name for kind, one in store.kinds.items()}
    score = store.kinds["study"].run.data.metrics["accuracy"]
    for kind in ("study", "other level", "gate"):
        assert names[kind].startswith(f"logistic {score:.3f} accuracy")
    assert len(set(names.values())) == len(names)
    assert "over max_depth" in names["sweep"]
    assert re.match(r"\w \d\.\d\d mean rank: compare of 3 data sets", names["datasets"])


def test_a_fragile_win_is_called_fragile(store):
    fragile = store.kinds["fragile"]
    winner, loser = fragile.results.leaderboards[0].ranked
    data = fragile.children[loser].data
    assert "worse, fragile" in str(fragile.results)
    assert data.tags["verdict"] == f"fragile: worse than {winner}"
    assert data.tags["verdict"] in data.tags[NOTE]
    assert data.metrics["versus.fragile"] == 1
    assert "fragile" in fragile.run.data.tags["verdict"]
    assert store.kinds["study"].children["guess"].data.metrics["versus.fragile"] == 0


def test_a_standing_over_data_sets_is_against_the_baseline_as_in_the_terminal(store):
    (ranking,) = store.kinds["datasets"].results.rankings
    standings = [describe_standing(ranking, name) for name in "abc"]
    assert standings == ["can't tell from b", "baseline", "can't tell from b"]


def test_a_failed_gate_names_its_classifier_wherever_it_is_told(store):
    gate = store.kinds["gate"]
    tags = gate.run.data.tags
    assert (tags["best"], tags["harness.gate"]) == ("logistic", "failed")
    assert "gate failed for guess" in gate.run.info.run_name
    assert tags[NOTE].startswith("**Gate failed for guess.**")
    assert "guess" in tags["gate.reason"]
    assert " ".join(tags["gate.reason"].split()) in " ".join(str(gate.results).split())
    assert tags["gate.reason"] in html.unescape(gate.children["guess"].data.tags[NOTE])
    outcomes = {name: child.data.tags.get("gate") for name, child in gate.children.items()}
    assert outcomes == {"guess": "failed", "logistic": None}


def test_a_tuned_argument_has_the_values_that_were_chosen(store):
    tuned = store.kinds["tuned"]
    counts = tuned.results.fits.chosen.map(lambda text: json.loads(text)["n_neighbors"])
    counts = counts.value_counts().to_dict()
    shown = tuned.children["knn"].data.params["n_neighbors"]
    found = re.findall(r"(\d+)(?: \((\d) fits?\))?", shown)
    assert {int(value): int(n or 3) for value, n in found} == counts
    (model,) = store.client.search_logged_models([store.links.experiment_id])
    fitted = tuned.results.models["knn"].model.estimator
    assert model.params["n_neighbors"] == str(fitted.n_neighbors)


def test_neither_the_config_nor_the_report_lists_the_value_that_tuning_replaced(database, here):
    keys = ["classifiers=[knn]", "+classifiers.knn.tune.space.n_neighbors=[11]"]
    with logging_in_process():
        folder = run(here, PAIR[0], *PAIR[2:], *keys, tracked=True).folder
    assert read_payload(folder).parent.params["classifiers.knn.estimator.n_neighbors"] == "11"
    assert "n_neighbors=5" not in (folder / "report.html").read_text(encoding="utf-8")


def test_a_tuned_step_and_a_seed_hide_the_values_that_they_replace():
    pipeline = Pipeline([("model", SVC(C=7))])
    classifiers = {
        "steps": tune(pipeline, {"model": [LogisticRegression(), KNeighborsClassifier()]}),
        "tree": DecisionTreeClassifier(),
        "seeded": DecisionTreeClassifier(random_state=3),
    }
    results = small_study(classifiers=classifiers).benchmarks[0].classifiers
    params = {name: result.info.params for name, result in results.items()}
    assert (params["steps"]["model"], params["steps"]["model__C"]) == ("tuned", "tuned")
    assert (params["tree"]["random_state"], params["tree"]["max_depth"]) == ("from seed", "None")
    assert params["seeded"]["random_state"] == "3"


def test_a_job_has_its_swept_value_and_the_swept_classifiers_score(store):
    (leaderboard,) = store.kinds["sweep"].results.leaderboards
    assert [job.data.params["swept.max_depth"] for job in store.jobs] == ["1", "2", "3"]
    assert [job.data.metrics["accuracy"] for job in store.jobs] == tree_scores(store)
    first, score = store.jobs[0], tree_scores(store)[0]
    assert first.info.run_name.startswith(f"max_depth=1: tree {score:.3f} accuracy")
    assert (first.data.tags["best"], first.data.tags["scores_of"]) == ("logistic", "tree")
    logistic = leaderboard.estimate("logistic").value
    assert first.data.metrics["classifiers/logistic/accuracy"] == logistic > score
    assert "metrics are those of tree" in first.data.tags[NOTE]
    assert store.links.to_report(store.kinds["sweep"].run.info.run_id) in first.data.tags[NOTE]


def test_a_job_is_reused_only_by_a_sweep_over_the_same_keys_and_links_the_latest(database, here):
    def sweep(folder, *keys):
        run(here, "-m", *PAIR, *keys, f"hydra.sweep.dir={folder}", tracked=True)
        return read_receipt(here / folder).run_id, read_receipt(here / folder / "0").run_id

    strength = "classifiers.logistic.estimator.C"
    with logging_in_process():
        _, job = sweep("a", f"{DEPTH}=1,2", f"{strength}=1")
        wider, same_job = sweep("b", f"{DEPTH}=1,2,3", f"{strength}=1")
        _, other_job = sweep("c", f"{DEPTH}=1", f"{strength}=1,2")
    client = MlflowClient(f"sqlite:///{database}")
    assert job == same_job != other_job
    assert client.get_run(other_job).data.tags["scores_of"] == "logistic"
    assert set(re.findall(r"\b[0-9a-f]{32}\b", client.get_run(job).data.tags[NOTE])) == {wider}


def test_the_jobs_of_a_sweep_that_is_logged_later_have_their_swept_values_too(database, here):
    folder = run(here, "-m", *PAIR, f"{DEPTH}=1,2").folder
    with logging_in_process():
        first, *_ = sync(None, [folder])
    data = MlflowClient(f"sqlite:///{database}").get_run(first.run_id).data
    assert (data.params["swept.max_depth"], data.tags["scores_of"]) == ("1", "tree")


def test_each_setting_of_a_sweep_has_its_own_outcome_of_the_gate(database, here):
    gate = ["compare.gate=tree", "compare.at_least={accuracy: 0.8}"]
    with logging_in_process():
        ran = run(here, "-m", *PAIR, f"{DEPTH}=1,3", *gate, status=3, tracked=True)
    rows = children(MlflowClient(f"sqlite:///{database}"), read_receipt(ran.folder).run_id)
    assert {name: row.data.tags.get("gate") for name, row in rows.items()} == {
        "logistic": None,
        "tree (max_depth=1)": "failed",
        "tree (max_depth=3)": "passed",
    }
    assert "Gate failed" not in rows["tree (max_depth=3)"].data.tags[NOTE]


def test_a_failed_job_is_a_failed_run_under_its_sweep(store):
    job = store.kinds["sweep"].children["job 3 (max_depth=-1)"]
    assert (job.info.status, job.data.tags["harness.role"]) == ("FAILED", "job")
    assert "max_depth" in job.data.tags["failure"]
    assert job.data.params == {"swept.max_depth": "-1"}


def test_each_classifier_links_the_report(store):
    for one in store.kinds.values():
        for child in one.children.values():
            assert store.links.to_report(one.run.info.run_id) in child.data.tags[NOTE]


def test_a_view_of_very_many_data_sets_keeps_its_first_columns_within_a_tags_length(store):
    payload = read_payload(store.kinds["datasets"].results.folder)
    columns = ["mean_rank", *(f"accuracy/data set {number}" for number in range(300))]
    _, view = make_leaderboard(replace(payload, view=replace(payload.view, metrics=columns)), "r")
    assert len(view) <= 5000
    assert json.loads(view)["selectedColumns"][:2] == ["tags.`verdict`", "metrics.`mean_rank`"]


def test_a_description_of_nothing_but_markup_fits_its_tag(database, here):
    results = saved(small_study(), here / "1")
    with logging_in_process():
        log(None, results)
        payload = replace(read_payload(results.folder), verdict="\\<" * 2500, experiment="long")
        write_payload(results.folder, payload)
        (logged,) = sync(None, [results.folder])
    note = MlflowClient(f"sqlite:///{database}").get_run(logged.run_id).data.tags[NOTE]
    assert (len(note) < 8000, "Open the report" in note) == (True, True)


@pytest.mark.parametrize("through_server", [True, False])
def test_a_registered_model_lists_its_version_once(store, database, here, through_server):
    client = store.client
    if not through_server:
        results = to_be_registered(small_study(final_model="best"))
        with logging_in_process():
            log(None, saved(results, here / "1"))
        client = MlflowClient(f"sqlite:///{database}")
    (model,) = client.search_logged_models(["1"])
    (listed,) = json.loads(model.tags["mlflow.modelVersions"])
    assert (listed["name"], str(listed["version"])) == ("churn", "1")


# In the UI


def test_the_plain_address_leads_to_the_studies_and_their_winners(store, visit):
    page = visit(store.url)
    expect(page.get_by_text('Choose "Model training"')).to_be_attached()
    page.get_by_text("Model training", exact=True).click()
    page.get_by_role("link", name="demo", exact=True).click()
    link = page.get_by_role("link", name="all studies")
    expect(link).to_be_visible()
    table = read_table(visit(f"{store.url}/{link.get_attribute('href')}"), "gate failed for guess")
    assert sorted(table["Run Name"]) == sorted(
        one.run.info.run_name for one in store.kinds.values()
    )
    assert table["harness.gate"].count("failed") == 1


def test_a_leaderboard_shows_the_verdict_and_the_gate_and_no_row_for_the_study(store, visit):
    table = read_table(visit(store.kinds["gate"].leaderboard), "baseline")
    assert table["Run Name"] == ["logistic", "guess"]
    assert table["verdict"] == ["baseline", "can't tell from logistic"]
    assert table["gate"] == ["-", "failed"]
    assert {"accuracy", "accuracy.low", "accuracy.high"} <= set(table)


def test_a_leaderboard_of_ranks_has_a_column_for_each_data_set(store, visit):
    (ranking,) = store.kinds["datasets"].results.rankings
    table = read_table(visit(store.kinds["datasets"].leaderboard), "baseline")
    assert table["Run Name"] == list(ranking.ranked)
    for place, dataset in enumerate(DATASETS):
        scores = [ranking.scores[name][place] for name in ranking.ranked]
        assert list(map(float, table[f"{ranking.metric}/{dataset}"])) == pytest.approx(scores)


def read_points(page):
    """Return the points of the first scatter plot, from left to right."""
    plot = page.locator(".js-plotly-plot:has(.xtitle)").first
    expect(plot).to_be_visible()
    traces = plot.evaluate("plot => plot.data.map(trace => [trace.x, trace.y])")
    points = (point for xs, ys in traces for point in zip(xs, ys, strict=True))
    return sorted((float(x), float(y)) for x, y in points)


def test_the_chart_of_a_sweeps_leaderboard_plots_the_score_against_the_swept_value(store, visit):
    page = visit(f"{store.kinds['sweep'].leaderboard}&compareRunsMode=CHART")
    assert read_points(page) == list(zip([1, 2, 3], tree_scores(store), strict=True))


def test_comparing_the_jobs_plots_the_swept_classifiers_curve(store, visit):
    query = {"runs": json.dumps([job.info.run_id for job in store.jobs]), "experiments": '["1"]'}
    page = visit(f"{store.url}/#/compare-runs?{urlencode(query)}")
    page.get_by_role("tab", name="Scatter Plot").click()
    for axis, key in (("x", "swept.max_depth"), ("y", "accuracy")):
        page.locator(f"#{axis}-axis-selector").click()
        page.get_by_role("option", name=key, exact=True).click()
    expect(page.locator(".xtitle", has_text="swept.max_depth")).to_be_visible()
    expect(page.locator(".ytitle", has_text=re.compile("^accuracy$"))).to_be_visible()
    assert read_points(page) == list(zip([1, 2, 3], tree_scores(store), strict=True))


def test_a_users_text_shows_as_it_is_in_a_description(store, visit):
    markup = store.kinds["markup"]
    for url in (
        markup.page,
        f"{store.url}/{store.links.to_run(markup.children[MARKUP].info.run_id)}",
    ):
        page = visit(url)
        link = page.get_by_role("link", name="Open the report")
        expect(page.locator("p", has=link).locator("..")).to_contain_text(MARKUP)


def test_a_models_page_says_how_to_load_it_and_its_version_has_the_signature(store, visit):
    tuned = store.kinds["tuned"]
    page = visit(tuned.page)
    page = visit(f"{store.url}/{page.locator('p a:has(code)').get_attribute('href')}")
    code = page.locator("code", has_text="load_model")
    expect(page.locator("p", has=code)).to_contain_text("takes age, <b>spend</b>, calls and plan")
    expect(page.get_by_role("button", name="Register model")).to_be_visible()
    with using(store.url):
        exec(code.inner_text(), namespace := {"mlflow": mlflow})
    X = pd.DataFrame(signal(5)[0], columns=["age", "<b>spend</b>", "calls", "plan"])
    expected = tuned.results.models["knn"].predict(X)
    pd.testing.assert_frame_equal(namespace["model"].predict(X), expected)

    page.get_by_role("link", name=re.compile("churn")).click()
    expect(page.get_by_text("Inputs (4)")).to_be_visible()


def test_the_link_to_an_older_server_opens_the_leaderboard(older_mlflow, here, visit):
    (here / "server").mkdir()
    database = here / "server/mlflow.db"
    with mlflow_server(older_mlflow.python, database, **older_mlflow.settings) as url:
        with logging_in_process():
            (logged,) = log(url, saved(small_study(), here / "1"))
        page = visit(logged.url)
        expect(page.locator(".ag-cell", has_text="can't tell from logistic")).to_be_attached()
        assert read_table(page, "guess")["Run Name"] == ["logistic", "guess"]
