import numpy as np
import pandas as pd
from pytest import approx

import harness
from harness.cli.locations import find_choices
from tests.builders import signal
from tests.command import INLINE, run, run_installed

QUICK = ["protocol=kfold", "protocol.folds=3", INLINE]


def test_the_default_study_and_what_can_be_done_with_its_folder(tmp_path):
    ran = run_installed(tmp_path)
    assert "logistic leads" in ran.out
    assert ran.index["format"] == 1
    assert ran.index["fits"] == {"computed": 125, "reused": 0, "failed": 0}
    assert ran.index["dataset"]["classes"] == {"benign": 357, "malignant": 212}
    assert np.sum(ran.index["confusion"]["tree"]) == 5 * 569
    for name in ("report.html", "summary.md", "figures", "folds.csv", "classes.csv"):
        assert (ran.folder / name).exists()
    estimates = ran.table("estimates")
    assert (estimates.low < estimates.high).equals(estimates.value.notna())
    assert estimates[estimates.value.isna()].note.str.startswith("undefined").all()
    assert estimates.query("classifier == 'tree' and metric == 'accuracy'").train.item() == 1
    splits = pd.read_parquet(ran.folder / "splits.parquet")
    assert splits.role.value_counts().to_dict() == {"train": 20 * 569, "test": 5 * 569}

    again = run(tmp_path, "--config-dir", ran.folder)
    assert again.index["fits"] == {"computed": 0, "reused": 125, "failed": 0}
    assert again.table("estimates").equals(estimates)
    scored = run(tmp_path, "score", ran.folder / "predictions.parquet")
    assert scored.table("estimates").equals(estimates)
    assert scored.table("comparisons").equals(ran.table("comparisons"))


def test_every_preset_on_awkward_columns_and_names(tmp_path):
    X, y = signal(150, strength=2)
    frame = pd.DataFrame({"âge": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 2] > 0, "x", None)})
    frame["leak (€)"], frame["résultat"] = y, np.array(["<=50K", "${y}"])[y]
    frame.to_csv(tmp_path / "données, v=2.csv", index=False)
    presets = ",".join(name for name in find_choices("classifiers") if name != "custom")
    ran = run(
        tmp_path,
        "dataset=file",
        "dataset.path=données, v=2.csv",
        "dataset.target=résultat",
        "dataset.positive=${y}",
        "dataset.drop=[leak (€)]",
        f"classifiers=[{presets}]",
        "name=../a/b",
        "classifiers.forest.estimator.n_estimators=20",
        "metrics=[accuracy,roc_auc]",
        *QUICK,
    )
    assert ran.index["dataset"]["positive"] == "${y}"
    assert ran.folder.parent.parent == tmp_path / "outputs"
    assert (
        ran.table("estimates")
        .query("metric == 'accuracy' and classifier != 'majority'")
        .value.between(0.8, 0.99)
        .all()
    )
    again = run(tmp_path, "--config-path", ran.folder, "cache.dir=empty")
    assert again.index["fits"] == {"computed": 36, "reused": 0, "failed": 0}
    assert again.table("estimates").equals(ran.table("estimates"))
    assert run(tmp_path, "--config-path", ran.folder).index["digest"] == ran.index["digest"]


def test_the_users_configs_win_and_a_list_replaces_an_experiments(tmp_path):
    files = {
        "conf/dataset/iris.yaml": "source: builtin\nname: wine\n",
        "conf/classifiers/words.yaml": "words:\n  estimator:\n"
        "    _target_: sklearn.pipeline.make_pipeline\n"
        "    _args_: [{_target_: sklearn.decomposition.PCA}, {_target_: sklearn.svm.SVC}]\n",
        "experiments/textbook.yaml": "defaults: [{override /dataset: iris}]\nclassifiers:\n"
        "  a: {estimator: {_target_: sklearn.naive_bayes.GaussianNB}}\n"
        "  b: {estimator: {_target_: sklearn.naive_bayes.GaussianNB}}\n",
        "scores.py": "def hits(y_true, y_pred):\n    return (y_true == y_pred).mean()\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    ran = run(
        tmp_path,
        "experiment=textbook",
        "classifiers=[words,b]",
        "metrics=[accuracy,scores.hits]",
        *QUICK,
    )
    values = ran.table("estimates").pivot(index="classifier", columns="metric", values="value")
    assert (ran.index["dataset"]["rows"], list(values.index)) == (178, ["b", "words"])
    assert values.hits.tolist() == approx(values.accuracy.tolist())
    assert "words" in run(tmp_path, "list").out


def test_a_gate_sets_the_exit_status(tmp_path):
    study = ["classifiers=[majority,logistic]", "metrics=[accuracy]", *QUICK]
    passed = run(tmp_path, *study, "compare.gate=logistic", "compare.baseline=majority")
    assert passed.index["gate"]["passed"]
    broken = (
        "classifiers.x.estimator._target_=sklearn.naive_bayes.CategoricalNB",
        "classifiers.x.preprocess.scale=standard",
    )
    failed = run(
        tmp_path, *study, *broken, "compare.gate=majority", "compare.baseline=logistic", status=3
    )
    assert failed.index["fits"]["failed"] == 3

    runs = ["compare", passed.folder, passed.folder, "--names", "old,new"]
    gate = ["compare.gate=logistic@new", "compare.baseline=logistic@old"]
    run(tmp_path, *runs, *gate, status=3)
    run(tmp_path, *runs, *gate, "compare.margin=0.01", "--out", "gated")
    assert harness.load(tmp_path / "gated").gate.passed


def test_the_textbook_example_from_a_table(tmp_path):
    (tmp_path / "s.csv").write_text(
        "fold;a;b\n1;0,62;0,57\n2;0,47;0,57\n3;0,70;0,63\n4;0,72;0,53\n5;0,69;0,72\n"
    )
    ran = run(
        tmp_path, "compare", "--folds", "s.csv", "compare.test=paired_t", "compare.working=true"
    )
    assert ran.table("comparisons").p.item() == approx(0.502854, abs=1e-6)
    assert "2.776" in ran.out
    assert "5-fold" in ran.err
