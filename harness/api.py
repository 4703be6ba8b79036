"""The Python API. The command line runs the same workflows."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from harness.data import InvalidPolicy, PredictionColumns, from_arrays
from harness.data.keys import refuse_final_path
from harness.errors import HarnessError
from harness.fitting.configured import build_preset
from harness.options import Classifier, Options, parse
from harness.options.parsing import require
from harness.plain import plain
from harness.reporting import progress_bar
from harness.results import Results
from harness.tracking import check_names, explain_unregistered
from harness.workflows.arguments import PathLike, TableOrPath
from harness.workflows.compare import compare_sources
from harness.workflows.evaluate import run_study
from harness.workflows.predict import predict_rows
from harness.workflows.run_folder import check_folder, new_folder, save_run
from harness.workflows.score import name_sources, score_sources
from harness.workflows.session import Session

_DATASET_KEYWORDS = ("positive", "costs", "prevalence", "sample_weight", "row_id")


def evaluate(
    X: Any,
    y: Any,
    classifiers: Mapping[str, Any] | Sequence[str],
    *,
    groups: Any = None,
    time: Any = None,
    folds: Any = None,
    sample_weight: Any = None,
    progress: bool = False,
    out: PathLike | None = None,
    **options: Any,
) -> Results:
    """Fit the classifiers on shared splits, and compare them.

    Args:
        X: A DataFrame, an array, a sparse matrix or a list of texts.
        y: The labels, a 0/1 table of several labels, or the name of a column of X.
        classifiers: A list of presets' names, such as `["logistic", "lightgbm"]`, or a mapping
            from names to classifiers. Each is an estimator, a preset's name, or a mapping with
            either as `estimator` and any other key of a classifier, such as `tune` or `drop`.
        groups, time, folds: For each row, its group, its time, or its fold for protocol "given".
        sample_weight: Each row's sampling weight, or the name of a column of X that holds it.
        progress: Whether to show a progress bar.
        out: A folder for the tables and the report. Without it nothing is written.
        **options: Keys of the config, such as `level=0.99` or `compare={"margin": 0.01}`.
            `protocol` is a name, a mapping or a scikit-learn splitter. `positive`, `costs`,
            `prevalence` and `row_id` are short for those of `dataset`. `cache` and `tracking` are
            off unless given.
    """
    splitter = options["protocol"] if _is_splitter(options.get("protocol")) else None
    if splitter is not None:
        options["protocol"] = plain(splitter)
    settings = parse(Options, _as_config(options))
    named = {
        str(name): _as_classifier(str(name), given)
        for name, given in _name_classifiers(classifiers).items()
    }
    check_names(settings.tracking)
    refuse_final_path(settings.final_test.path, "data given in Python")
    vectors = {"groups": groups, "time": time, "folds": folds, "sample_weight": sample_weight}
    dataset = from_arrays(X, y, settings.dataset, settings.limits, **vectors)
    if out is not None:
        check_folder(Path(out))
    with Session(keep_workers=True) as session:
        with progress_bar(shown=progress) as advance:
            results = run_study(
                dataset, named, settings, session.runner(settings, advance), splitter
            )
        return _save_and_log(results, out, session)


def score(
    predictions: TableOrPath | Sequence[TableOrPath] | Mapping[str, TableOrPath],
    *,
    truth: str | None = None,
    prediction: str | Sequence[str] = (),
    score: str | Sequence[str] = (),
    score_prefix: str | None = None,
    row: str | None = None,
    fold: str | None = None,
    repeat: str | None = None,
    seed_column: str | None = None,
    group: str | None = None,
    classifier: str | Sequence[str] = (),
    confidence: str | None = None,
    truth_file: TableOrPath | None = None,
    invalid: Literal["wrong", "drop"] | None = None,
    missing: Literal["wrong", "drop"] | None = None,
    out: PathLike | None = None,
    **options: Any,
) -> Results:
    """Score and compare predictions that were made elsewhere.

    Args:
        predictions: A frame or a file, several of them, or a mapping that names them.
        truth, prediction, score, score_prefix, row, fold, repeat, group: The columns. `score`
            is for the positive class; `score_prefix` starts one column per class. Several
            `prediction` or `score` columns make a classifier each.
        seed_column: The column that tells apart a classifier's training runs on one test set.
            Intervals and tests then count the variance between them. This is `--seed`, since
            `seed` is the option that seeds harness's own resampling.
        classifier: The column, or columns, that name each row's classifier in a long table.
        confidence: The column with the probability of the predicted class, for two classes.
        truth_file: A frame or a file with the truth, which is joined by `row`.
        invalid: Whether empty predictions and labels outside the classes count as wrong, or
            their rows are dropped for every classifier. By default they are refused.
        missing: The same for the rows that a classifier lacks.
        out, **options: As for `evaluate`. `sample_weight` and `slices` name columns.
    """
    columns = PredictionColumns(
        truth=truth,
        prediction=(prediction,) if isinstance(prediction, str) else tuple(prediction),
        score=(score,) if isinstance(score, str) else tuple(score),
        score_prefix=score_prefix,
        row=row,
        fold=fold,
        repeat=repeat,
        seed=seed_column,
        group=group,
        classifier=(classifier,) if isinstance(classifier, str) else tuple(classifier),
        confidence=confidence,
    )
    sources, policy = name_sources(predictions), InvalidPolicy(invalid, missing)
    results = score_sources(sources, columns, _as_config(options), truth_file, policy)
    with Session() as session:
        return _save_and_log(results, out, session)


def compare(
    *runs: Results | PathLike,
    folds: TableOrPath | None = None,
    datasets: TableOrPath | None = None,
    names: Sequence[str] | None = None,
    out: PathLike | None = None,
    **options: Any,
) -> Results:
    """Compare finished runs, or the columns of a table of scores.

    Args:
        *runs: Results, or their folders. Those that share a partition get paired tests.
        folds: A table of scores by split, with a column per classifier or in long form.
        datasets: The same, by data set.
        names: A name for each run, or for each classifier of a table.
        out, **options: As for `evaluate`. What is not given is as in the first run.
    """
    results = compare_sources(runs, folds, datasets, names, _as_config(options))
    with Session() as session:
        return _save_and_log(results, out, session)


def predict(
    run: Results | PathLike,
    X: Any,
    *,
    classifier: str | None = None,
    out: PathLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return `id` or `row`, `prediction` and `score_<class>` for new rows, from a final model.

    Categories that the model never saw raise a warning. The frame's `attrs` hold `classifier`,
    `fitted_on`, `notices`, and in `unseen` the number of rows with such a category by column.

    Args:
        run: Results with a final model, their folder, or the folder of one saved model.
        X: A file, or rows in any form that `evaluate` takes.
        classifier: Whose final model to use. By default, that of the best one.
        out: A .csv or .parquet file to write the frame to.
        **options: `dataset` with the keys of a file's layout, `row_id`, and `limits`.
    """
    scored = predict_rows(run, X, classifier, out, _with_dataset_keywords(options))
    for message in scored.warnings:
        warnings.warn(message, stacklevel=2)
    scored.frame.attrs = {
        "classifier": scored.classifier,
        "fitted_on": scored.fitted_on,
        "unseen": scored.unseen,
        "notices": scored.notices,
    }
    return scored.frame


def save(results: Results, folder: PathLike) -> Results:
    """Write the tables, the report and any final models. `load` reads the folder back."""
    return save_run(results, Path(folder))


def _save_and_log(results: Results, out: PathLike | None, session: Session) -> Results:
    options = results.options
    if out is not None or options.tracking.enabled:
        results = save(results, new_folder(options.name) if out is None else out)
    if options.tracking.enabled:
        session.tracker(options).submit(results)
        if reason := explain_unregistered(results):
            warnings.warn(f"No model is registered, since {reason}.", stacklevel=3)
    for logged in session.logged():
        if logged.error:
            warnings.warn(f"{logged.error} Log it later with: harness sync", stacklevel=3)
    return results


def _name_classifiers(classifiers: Any) -> Mapping[Any, Any]:
    """Let each preset in a list go by its own name."""
    if isinstance(classifiers, Mapping):
        return classifiers
    names = [classifiers] if isinstance(classifiers, str) else classifiers
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise HarnessError(
            "the classifiers need names.",
            'Give a dict, as in {"lr": LogisticRegression()}, or presets, as in ["logistic"].',
        )
    if repeated := [name for name in names if names.count(name) > 1]:
        raise HarnessError(f'"{repeated[0]}" is listed twice.', "List each classifier once.")
    return {name: name for name in names}


def _as_classifier(name: str, given: Any) -> Classifier:
    if isinstance(given, Classifier):
        return given
    keys = dict(given) if isinstance(given, Mapping) else {"estimator": given}
    if isinstance(keys.get("estimator"), str):
        return build_preset(name, keys.pop("estimator"), keys)
    return parse(Classifier, keys, f"classifiers.{name}.")


def _is_splitter(protocol: Any) -> bool:
    return hasattr(protocol, "split") and not isinstance(protocol, str)


def _as_config(keywords: dict[str, Any]) -> dict[str, Any]:
    """Spell out the short forms that Python allows."""
    config: dict[str, Any] = {"cache": False, "tracking": False} | keywords
    for key, place in (("cache", "dir"), ("tracking", "uri")):
        if isinstance(config[key], bool):
            config[key] = {"enabled": config[key]}
        elif isinstance(config[key], str | os.PathLike):
            config[key] = {place: config[key]}
    for key in ("protocol", "executor"):
        if isinstance(config.get(key), str):
            config[key] = {"name": config[key]}
    return _with_dataset_keywords(config)


def _with_dataset_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    config = dict(keywords)
    if short := {key: config.pop(key) for key in _DATASET_KEYWORDS if key in config}:
        dataset = config.get("dataset", {})
        require(isinstance(dataset, Mapping), "dataset", dataset, "a mapping of its keys")
        config["dataset"] = {**dataset, **short}
    return config
