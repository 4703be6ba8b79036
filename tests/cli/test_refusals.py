"""Bad config fails before any fit, in a few lines, with exit status 2."""

import subprocess
import sys

import pytest

from tests.command import INLINE, run

REFUSALS = [
    ("levle=0.9", 'Did you mean "level"'),
    ("+levle=0.9", 'Did you mean "level"'),
    ("protocol.fold=3", 'Did you mean "protocol.folds"'),
    ("protocol.folds=many", "a whole number"),
    ("level=95", "a share like 0.95"),
    ("compare.test=t", "paired_t"),
    ("classifiers=[logistic,forrest]", 'Did you mean "forest"'),
    ("classifiers=[]", "no classifiers"),
    ("classifiers=logistic,tree", "Add -m"),
    ("classifiers=[custom]", "classifiers.custom.estimator._target_"),
    ("classifiers.svm.estimator.C=1", "classifiers=[svm]"),
    ("classifiers.forest.estimator.max_dept=2", 'Did you mean "max_depth"'),
    ("classifiers.forest.estimator.max_depth=deep", "'max_depth' parameter"),
    ("classifiers.forest.preprocess.scael=none", "preprocess.scale"),
    ("classifiers.knn.tune.space.k=[1,3]", "n_neighbors"),
    ("classifiers.knn.tune.space.n_neighbors=[0,3]", "tune.space"),
    ("classifiers.x.estimator._target_=nowhere.Model", 'cannot import "nowhere.Model"'),
    ("classifiers.x.estimator._target_=sklearn.svm.SVR", "regressor"),
    ("classifiers.x.estimator={_target_:lightgbm.LGBMClassifier,n_estimator:5}", '"n_estimators"'),
    ("dataset=irs", 'Did you mean "iris"'),
    ("dataset=file", "dataset.path"),
    ("experiment=textbok", 'Did you mean "textbook"'),
    ("metrics=[acuracy]", 'Did you mean "accuracy"'),
    ("metrics=[scores.mine]", "cannot import the metric"),
    ("rank_by=cost", "needs costs"),
    ("compare.baseline=tre", 'Did you mean "tree"'),
    ("compare.gate=tree", "compare.baseline"),
    ("compare.test=five_by_two_t", "protocol=five_by_two"),
    ("compare.test=mcnemar", "tested once"),
    ("protocol=loo rank_by=roc_auc", "leave-one-out"),
    ("limits.fits=100", "125 fits"),
    ("scoer a.csv", 'Did you mean "score"'),
    ("score --truht y", "harness score --help"),
    ("score missing.csv --truth y", "missing.csv"),
    ("compare", "--folds"),
    ("compare nowhere", "no finished run"),
    ("-m levle=1,2", 'Did you mean "level"'),
    ("-m level=2,3", "every job failed"),
]


@pytest.mark.parametrize(("arguments", "hint"), REFUSALS)
def test_refusal(arguments, hint, tmp_path):
    ran = run(tmp_path, *arguments.split(), status=2)
    message = ran.err[ran.err.index("error: ") :]
    assert hint in message
    assert len(message.splitlines()) <= 3
    assert ran.out == ""
    assert not (tmp_path / "outputs/cache").exists()


def test_a_refused_study_leaves_nothing_behind(tmp_path):
    run(tmp_path, "metrics=[acuracy]", status=2)
    assert list(tmp_path.glob("outputs/*")) == []


def test_control_characters_in_a_message_are_spelled_out(tmp_path):
    ran = run(tmp_path, "red\x1b[31m\u202e", status=2)
    assert ran.err.splitlines() == [
        r'error: unknown command "red\x1b[31m\u202e".',
        "  Choose from: score, compare, predict, ui, sync, list, cache, examples",
    ]


@pytest.mark.parametrize("flag", ["--help", "--version", "score --help"])
def test_help_imports_no_heavy_library(flag):
    command = [sys.executable, "-X", "importtime", "-m", "harness", *flag.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "harness" in done.stdout
    assert not {"numpy", "pandas", "sklearn", "mlflow", "hydra"} & {
        line.split()[-1] for line in done.stderr.splitlines()
    }


@pytest.mark.parametrize("arguments", [["level=95"], ["-m", "level=95,0.9"], ["x=1"]])
def test_credentials_reach_neither_the_terminal_nor_a_file(tmp_path, arguments):
    small = ["classifiers=[tree]", "protocol=holdout", "tracking.uri=http://ann:sesame@127.0.0.1:1"]
    ran = run(tmp_path, *arguments, *small, INLINE, status=1 if "-m" in arguments else 2)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert b"sesame" not in b"".join([ran.out.encode(), ran.err.encode(), *files])
