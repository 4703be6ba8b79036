"""Descriptions of the public surface, made only by using it.

Run as a module, this records them for the version that is checked out. `test_surface.py` makes
them again with today's code and looks for everything that a release recorded.
"""

import inspect
import json
import math
import re
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from sklearn.datasets import make_multilabel_classification
from sklearn.tree import DecisionTreeClassifier

import harness
from harness import inference, metrics
from tests.command import run

MODULES = [harness, metrics, inference]
COMMANDS = ["score", "compare", "ui", "sync", "list", "cache", "predict", "examples"]

# The attributes that docs/python.md names. It declares all others of Results private.
RESULTS_TABLES = [
    *("estimates", "comparisons", "folds", "classes", "thresholds", "fits", "ranks"),
    *("predictions", "splits", "slices", "learning_curve", "final_test", "errors"),
]
RESULTS_ATTRIBUTES = [
    *RESULTS_TABLES,
    *("verdict", "cautions", "notices", "failures", "complete", "gate", "fit_counts", "folder"),
    *("models", "fitted_on"),
]

A = [0.62, 0.47, 0.70, 0.72, 0.69, 0.66, 0.58, 0.71, 0.64, 0.68]
B = [0.57, 0.57, 0.63, 0.53, 0.72, 0.60, 0.59, 0.62, 0.56, 0.64]
RIGHT_A = [[1, 1, 1, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0, 1, 0]]
RIGHT_B = [[1, 1, 0, 1, 0, 1, 0, 1], [1, 0, 0, 1, 1, 0, 0, 0]]
TRUTH, SCORES = [1, 1, 0, 1, 0, 0], [0.9, 0.7, 0.7, 0.4, 0.3, 0.1]
EXAMPLES = {
    "average_precision": lambda: metrics.average_precision(TRUTH, SCORES),
    "curve": lambda: metrics.curve(TRUTH, SCORES),
    "curve.at": lambda: metrics.curve(TRUTH, SCORES).at(np.array([0.5])),
    "curve.cost": lambda: metrics.curve(TRUTH, SCORES).cost(np.array([[0, 1], [5, 0]]), 1),
    "from_confusion": lambda: metrics.from_confusion(
        [[8, 1, 1], [2, 6, 2], [0, 3, 7]], costs=1 - np.eye(3)
    ),
    "from_counts": lambda: metrics.from_counts(tp=20, fn=5, fp=10, tn=1000),
    "roc_auc": lambda: metrics.roc_auc(TRUTH, SCORES),
    "b632": lambda: inference.b632(0.3, 0.1),
    "b632plus": lambda: inference.b632plus(0.3, 0.1, 0.5),
    "bayes": lambda: inference.bayes(A, B, test_to_train=1 / 9, margin=0.01),
    "corrected_t": lambda: inference.corrected_t(A, B, test_to_train=1 / 9),
    "critical_t": lambda: inference.critical_t(4),
    "distinct_share": lambda: inference.distinct_share(100),
    "five_by_two_f": lambda: inference.five_by_two_f(*np.reshape([A, B], (2, 5, 2))),
    "five_by_two_t": lambda: inference.five_by_two_t(*np.reshape([A, B], (2, 5, 2))),
    "friedman": lambda: inference.friedman(np.column_stack([A, B, B[::-1]])),
    "holm": lambda: inference.holm([0.01, 0.04, 0.03]),
    "mcnemar": lambda: inference.mcnemar(12, 4, 100),
    "paired_t": lambda: inference.paired_t(A, B),
    "paired_t.greater": lambda: inference.paired_t(A, B, alternative="greater"),
    "paired_t.less": lambda: inference.paired_t(A, B, alternative="less"),
    "record_interval": lambda: inference.record_interval(RIGHT_A),
    "record_test": lambda: inference.record_test(RIGHT_A, RIGHT_B),
    "record_variance": lambda: inference.record_variance(RIGHT_A),
    "t_interval": lambda: inference.t_interval(A),
    "wilcoxon": lambda: inference.wilcoxon(A, B),
    "wilson": lambda: inference.wilson(0.8, 100),
}


def recorded_path(version):
    return Path(__file__).with_name(f"surface-{version}.json")


def exported_names():
    return {module.__name__: sorted(module.__all__) for module in MODULES}


def signatures():
    """Return each public callable's parameters. Only harness itself constructs a Results."""
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in MODULES
        for name in module.__all__
        if callable(getattr(module, name)) and name != "Results"
    }
    for method in ("at", "cost"):
        found[f"harness.metrics.Curve.{method}"] = getattr(metrics.Curve, method)
    for method in ("fit", "predict", "predict_proba"):
        found[f"harness.NaiveBayes.{method}"] = getattr(harness.NaiveBayes, method)
    return {name: parameters_of(function) for name, function in found.items()}


def parameters_of(function):
    """Return texts such as "keyword-only = 0.95", by parameter name."""
    described = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        text = parameter.kind.description
        if parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD):
            text += f" at {position}"
        if parameter.default is not parameter.empty:
            text += f" = {parameter.default!r}"
        described[parameter.name] = text
    return described


def example_results():
    return {name: as_json(example()) for name, example in EXAMPLES.items()}


def as_json(value):
    """Return numbers and containers as JSON values, and an object as its public attributes."""
    if isinstance(value, np.ndarray | np.generic):
        return as_json(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [as_json(item) for item in value]
    described = {name: as_json(getattr(value, name)) for name in attributes_of(value)}
    if isinstance(value, tuple):
        described["unpacks to"] = as_json(tuple(value))
    return described | {"type": type(value).__name__}


def attributes_of(value):
    return [name for name in dir(value) if name[0] != "_" and not callable(getattr(value, name))]


def flags(cwd):
    """Return the flags that the help of the command, and of each subcommand, names."""
    helps = {command: run(cwd, command, "--help").out for command in COMMANDS}
    helps["harness"] = run(cwd, "--help").out
    pattern = r"(?<![\w-])--?[a-z][a-z-]*"
    return {command: sorted(set(re.findall(pattern, text))) for command, text in helps.items()}


def composed_config(cwd, *overrides):
    """`tracked` keeps the test helper from overriding a default. Nothing is run or logged."""
    return yaml.safe_load(run(cwd, *overrides, "--cfg", "job", tracked=True).out)


def listed_choices(cwd):
    """Return the choices of each config group, from `harness list`."""
    choices = {}
    for line in run(cwd, "list").out.splitlines():
        if heading := re.fullmatch(r"(\w+)=", line.strip()):
            names = choices[heading[1]] = []
        elif entry := re.match(r" {1,4}(\w+)", line):
            names.append(entry[1])
    choices.pop("metrics", None)
    return choices


def chosen_configs(cwd, choices):
    """Return the keys that each choice sets. One command tries a choice of every group."""
    groups = ["dataset", "protocol", "executor"]
    configs = {group: {} for group in groups}
    every_classifier = f"classifiers=[{','.join(choices['classifiers'])}]"
    for names in zip_longest(*(choices[group] for group in groups)):
        chosen = {group: name for group, name in zip(groups, names, strict=True) if name}
        overrides = [f"{group}={name}" for group, name in chosen.items()]
        if "classifiers" not in configs:
            overrides.append(every_classifier)
        config = composed_config(cwd, *overrides)
        configs.setdefault("classifiers", config["classifiers"])
        for group, name in chosen.items():
            keys = config[group].items()
            configs[group][name] = {key: value for key, value in keys if value not in (None, [])}
    return configs


def make_runs(cwd):
    """Make runs that between them write every file, column and key. Return their folders."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    labels = np.where(x + rng.normal(size=60) > 0.5, "yes", "no")
    table = pd.DataFrame({"x": x, "site": np.arange(60) // 2, "label": labels})
    table.to_csv(cwd / "data.csv", index=False)
    study = run(
        cwd,
        *("dataset=file", "dataset.path=data.csv", "dataset.target=label", "dataset.group=site"),
        *("dataset.costs={fn: 5, fp: 1}", "protocol=bootstrap", "protocol.repeats=3"),
        "classifiers=[majority,logistic,knn]",
        "classifiers.knn.estimator.n_neighbors=1000",  # There are too few rows, so its fits fail.
        *("compare.test=bayes", "compare.margin=0.01"),
        *("compare.gate=majority", "compare.baseline=logistic", "executor=inline"),
        status=3,
    )
    sweep = run(
        cwd,
        *("-m", "dataset=iris,wine", "protocol=kfold", "protocol.folds=3", "metrics=[accuracy]"),
        *("classifiers=[majority,tree]", "executor=inline"),
        "classifiers.tree.estimator.max_depth=1,2,-1",  # The jobs with a depth of -1 fail.
        status=1,
    )
    X, Y = make_multilabel_classification(40, 4, n_classes=3, random_state=0)
    multilabel = harness.evaluate(
        X,
        pd.DataFrame(Y, columns=["red", "green", "blue"]),
        {"tree": DecisionTreeClassifier(max_depth=2)},
        protocol="holdout",
        metrics=["accuracy"],
        executor="inline",
        out=cwd / "multilabel",
    )
    return {"study": study.folder, "sweep": sweep.folder, "multilabel": multilabel.folder}


def layout_of(folder):
    """Return a run's files, the columns of its tables, and the keys of its results.json."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    columns = {path.name: list(pd.read_csv(path)) for path in folder.glob("*.csv")}
    columns |= {path.name: list(pd.read_parquet(path)) for path in folder.glob("*.parquet")}
    results = harness.load(folder)
    columns |= {f"Results.{name}": list(getattr(results, name)) for name in RESULTS_TABLES}
    index = json.loads((folder / "results.json").read_text())
    index["versions"].pop("git_commit", None)  # It is there only in a git repository.
    return {
        # Hidden files are harness's own notes. Of a sweep's jobs, the first stands for all.
        "files": sorted(name for name in names if not re.search(r"(^|/)\.|^[1-9]/", name)),
        "columns": dict(sorted(columns.items())),
        "keys": sorted(set(key_paths(index))),
    }


def key_paths(value, prefix=""):
    """Yield paths such as "cautions.code". The keys of `params` are scikit-learn's, not ours."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, prefix)
    elif isinstance(value, dict) and not prefix.endswith(".params."):
        for key, item in value.items():
            yield prefix + key
            yield from key_paths(item, f"{prefix}{key}.")


def results_attributes(results):
    """Return the public attributes of a Results that has a caution, a failure and a gate."""
    return {
        "Results": [name for name in RESULTS_ATTRIBUTES if hasattr(results, name)],
        "caution": attributes_of(results.cautions[0]),
        "failure": attributes_of(results.failures[0]),
        "gate": attributes_of(results.gate),
        "fit_counts": list(results.fit_counts),
    }


def record(cwd, version):
    folders, choices = make_runs(cwd), listed_choices(cwd)
    surface = {
        "names": exported_names(),
        "signatures": signatures(),
        "examples": example_results(),
        "attributes": results_attributes(harness.load(folders["study"])),
        "flags": flags(cwd),
        "defaults": composed_config(cwd),
        "choices": choices,
        "chosen_configs": chosen_configs(cwd, choices),
        "layouts": {name: layout_of(folder) for name, folder in folders.items()},
    }
    with recorded_path(version).open("x") as file:  # A record is never replaced.
        print(json.dumps(surface, indent=1), file=file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch), sys.argv[1])
