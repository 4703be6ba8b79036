"""The whole product, by its installed command, against values that are worked out without it.

`make test` runs these with the locked versions, `make test-lowest` with the lowest ones, and
`make test-spawned` with processes that start as they do on macOS and Windows.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import harness
from tests.command import UNTRACKED
from tests.environments.customers import N_ROWS, Y, predict_yes, to_frame, write_csv

FORKS = sys.platform == "linux" and not os.environ.get("TEST_PLATFORM")
# loky's workers are new programs, which older versions of it start by fork and then exec at once.
STARTS_A_PROGRAM = "joblib.externals.loky.backend.fork_exec"
DATA = ["dataset=file", "dataset.path=churn.csv", "dataset.target=churned", "dataset.positive=yes"]
DESIGN = ["protocol=kfold", "protocol.folds=3", "executor.workers=2"]
METRICS = "metrics=[accuracy,roc_auc,log_loss]"
EXPERIMENT = """
classifiers:
  tuned:
    estimator: {_target_: sklearn.linear_model.LogisticRegression}
    preprocess: {impute: median, scale: standard}
    tune:
      space: {tol: [1000.0, 0.001]}
"""
WITNESS = """
import psutil
from sklearn.dummy import DummyClassifier

class Witness(DummyClassifier):
    '''Answers no in a forked worker, which has the arguments of the command, and else yes.'''

    def predict(self, X):
        worker = psutil.Process()
        assert "dataset=file" in worker.parent().cmdline()
        return self.classes_[[int("dataset=file" not in worker.cmdline())] * X.shape[0]]
"""


class Project:
    """A user's folder, in which programs run with their forks written down."""

    def __init__(self, folder):
        self.folder = folder
        self.fork_log = folder / "forks.log"
        self.fork_log.touch()

    def python(self, *arguments, interpreter=sys.executable):
        startup = str(Path(__file__).with_name("startup"))
        environment = os.environ | {"PYTHONPATH": startup, "FORK_LOG": str(self.fork_log)}
        done = subprocess.run(
            [interpreter, *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        if not FORKS:
            assert self.list_forks() == []
        return done

    def harness(self, *arguments, interpreter=sys.executable):
        """Run the command, and return the folder of its results."""
        done = self.python("-m", "harness", *arguments, interpreter=interpreter)
        assert "Warning" not in done.stderr, done.stderr
        (line,) = (line for line in done.stdout.splitlines() if line.startswith("Report"))
        return (self.folder / line.split(maxsplit=1)[1]).parent

    def list_forks(self):
        return [name for name in self.fork_log.read_text().splitlines() if name != STARTS_A_PROGRAM]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_csv(folder / "churn.csv")
    (folder / "experiments").mkdir()
    (folder / "experiments/churn.yaml").write_text(EXPERIMENT)
    (folder / "witness.py").write_text(WITNESS)
    return Project(folder)


@pytest.fixture(scope="module")
def study(project):
    chosen = ["experiment=churn", "classifiers=[logistic,knn,tuned]", "final_model=all"]
    return harness.load(project.harness(*DATA, *DESIGN, METRICS, *chosen))


@pytest.fixture(scope="module")
def splits(study):
    return [
        (rows.query("role == 'train'").row.to_numpy(), rows.query("role == 'test'").row.to_numpy())
        for _, rows in study.splits.groupby("fold")
    ]


def score_folds(estimator, splits):
    """Return scikit-learn's own scores, with a row for each split."""
    scores = []
    for train, test in splits:
        actual, yes = Y[test] == "yes", predict_yes(estimator, train, test)
        scores.append(
            {
                "accuracy": accuracy_score(actual, yes > 0.5),
                "roc_auc": roc_auc_score(actual, yes),
                "log_loss": log_loss(actual, yes),
            }
        )
    return pd.DataFrame(scores)


def get_folds(results, classifier, metric):
    folds = results.folds
    return folds.value[(folds.classifier == classifier) & (folds.metric == metric)].tolist()


def get_estimate(results, classifier, metric):
    return results.estimates.set_index(["classifier", "metric"]).loc[classifier, metric]


def test_the_columns_are_typed(study):
    found = json.loads((study.folder / "results.json").read_text())["dataset"]
    assert found["columns"] == {
        "plan": "categorical",
        "spend": "numeric",
        "signup": "date",
        "note": "text",
        "churned": "target",
    }
    assert found["classes"] == {"no": (Y == "no").sum(), "yes": (Y == "yes").sum()}


def test_each_row_gets_scikit_learns_probability(study, splits):
    found = study.predictions.query("classifier == 'logistic'").set_index("row").score_yes
    assert sorted(found.index) == list(range(N_ROWS))
    for train, test in splits:
        right = predict_yes(LogisticRegression(), train, test)
        assert found[test].to_numpy() == approx(right, abs=1e-6)


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss"])
def test_the_scores_are_scikit_learns(study, splits, metric):
    right = score_folds(LogisticRegression(), splits)[metric]
    assert get_folds(study, "logistic", metric) == approx(right.tolist(), abs=1e-6)
    estimate = get_estimate(study, "logistic", metric)
    assert estimate.low < estimate.value == approx(right.mean(), abs=1e-6)
    assert estimate.value < estimate.high


def test_tuning_chooses_the_setting_that_can_learn(study, splits):
    chosen = study.fits.query("classifier == 'tuned'").chosen.map(json.loads).tolist()
    assert chosen == [{"tol": 0.001}] * 3
    right = score_folds(LogisticRegression(tol=0.001), splits).log_loss.tolist()
    assert get_folds(study, "tuned", "log_loss") == approx(right, abs=1e-6)


def test_the_report_shows_the_estimates_and_its_figures(study, splits):
    page = (study.folder / "report.html").read_text(encoding="utf-8")
    assert f"{score_folds(LogisticRegression(), splits).roc_auc.mean():.3f}" in page
    figures = [path.read_text(encoding="utf-8") for path in study.folder.glob("figures/*.svg")]
    assert sum(">logistic" in figure and "<path" in figure for figure in figures) >= 2


def test_mlflow_holds_the_estimates_and_the_final_model_predicts(project, study, splits):
    script = """
import json, mlflow, pandas
mlflow.set_tracking_uri("sqlite:///outputs/mlflow.db")
runs = mlflow.search_runs(search_all_experiments=True, output_format="list")
scores = {run.info.run_name: run.data.metrics.get("log_loss") for run in runs}
model = mlflow.pyfunc.load_model(%r)
answers = model.predict(pandas.read_csv("churn.csv").drop(columns="churned"))
print(json.dumps([scores, answers.prediction.tolist(), answers.score_yes.tolist()]))
"""
    done = project.python("-c", script % str(study.folder / "models/logistic"))
    scores, labels, yes = json.loads(done.stdout.splitlines()[-1])
    right = score_folds(LogisticRegression(), splits).log_loss.mean()
    assert scores["logistic"] == approx(right, abs=1e-6)
    right = predict_yes(LogisticRegression(), np.arange(N_ROWS), np.arange(N_ROWS))
    assert yes == approx(right, abs=1e-6)
    assert labels == np.where(right > 0.5, "yes", "no").tolist()


def test_a_sweep_of_a_stata_file_scores_each_setting(project, splits):
    frame = to_frame().assign(signup=lambda frame: frame.signup.map(str).replace("NaT", ""))
    frame.to_stata(project.folder / "churn.dta", write_index=False, version=118)
    swept = ["classifiers=[knn]", "classifiers.knn.estimator.n_neighbors=3,9"]
    folder = project.harness("-m", *DATA, "dataset.path=churn.dta", *DESIGN, *swept, UNTRACKED)
    for k in (3, 9):
        right = score_folds(KNeighborsClassifier(k), splits).accuracy.tolist()
        assert get_folds(harness.load(folder), f"knn (n_neighbors={k})", "accuracy") == right


def test_outside_predictions_are_scored_and_compared(project, study, splits):
    rival = KNeighborsClassifier(15)
    lines = ["fold,row,truth,prediction"] + [
        f"{fold},{row},{Y[row]},{'yes' if yes > 0.5 else 'no'}"
        for fold, (train, test) in enumerate(splits)
        for row, yes in zip(test, predict_yes(rival, train, test), strict=True)
    ]
    (project.folder / "rival.csv").write_text("\n".join(lines))
    scored = project.harness("score", "rival.csv", UNTRACKED)
    theirs = score_folds(rival, splits).accuracy
    assert get_folds(harness.load(scored), "rival", "accuracy") == approx(theirs.tolist())

    options = ["metrics=[accuracy]", "compare.test=paired_t", UNTRACKED]
    tests = harness.load(project.harness("compare", study.folder, scored, *options)).comparisons
    (test,) = tests.query("deciding and a == 'logistic' and b == 'rival'").itertuples()
    ours = score_folds(LogisticRegression(), splits).accuracy
    assert test.difference == approx((ours - theirs).mean())
    assert test.p == approx(stats.ttest_rel(ours, theirs).pvalue)


def test_a_script_without_a_main_guard_runs_once(project, splits):
    to_frame().to_pickle(project.folder / "churn.pickle")
    (project.folder / "script.py").write_text(
        """
import harness, pandas
from sklearn.linear_model import LogisticRegression
frame = pandas.read_pickle("churn.pickle")
model = {"estimator": LogisticRegression(), "preprocess": {"scale": "standard"}}
results = harness.evaluate(
    frame.drop(columns="churned"), frame.churned, {"mine": model}, metrics=["log_loss"],
    protocol={"name": "kfold", "folds": 3}, executor={"name": "local", "workers": 2},
)
print(results.folds.query("classifier == 'mine' and metric == 'log_loss'").value.tolist())
"""
    )
    (printed,) = project.python("script.py").stdout.splitlines()
    right = score_folds(LogisticRegression(), splits).log_loss.tolist()
    assert json.loads(printed) == approx(right, abs=1e-6)


def test_workers_are_forked_only_on_linux(project):
    """On Linux, this also shows that a fork would be noticed where there must be none."""
    witness = ["classifiers=[custom]", "classifiers.custom.estimator._target_=witness.Witness"]
    project.fork_log.write_text("")
    folder = project.harness(*DATA, *DESIGN, *witness, "metrics=[accuracy]", UNTRACKED)
    assert set(harness.load(folder).predictions.prediction) == {"no" if FORKS else "yes"}
    assert bool(project.list_forks()) == FORKS


@pytest.mark.skipif("OTHER_PYTHON" not in os.environ, reason="make test-lowest runs this")
def test_runs_pass_between_environments(project, study):
    other = os.environ["OTHER_PYTHON"]
    arguments = [*DATA, *DESIGN, METRICS, "classifiers=[logistic]", UNTRACKED]
    theirs = harness.load(project.harness(*arguments, interpreter=other))
    assert theirs.versions["pandas"] != study.versions["pandas"]
    indexes = [json.loads((run.folder / "results.json").read_text()) for run in (study, theirs)]
    for key in ("dataset", "partition"):
        assert indexes[0][key] == indexes[1][key]
    for metric in ("accuracy", "roc_auc", "log_loss"):
        here, there = (get_estimate(run, "logistic", metric) for run in (study, theirs))
        bounds = ["value", "low", "high"]
        assert here[bounds].tolist() == approx(there[bounds].tolist(), abs=1e-4)

    read_there = project.harness("compare", study.folder, UNTRACKED, interpreter=other)
    pd.testing.assert_frame_equal(harness.load(read_there).folds, study.folds)
