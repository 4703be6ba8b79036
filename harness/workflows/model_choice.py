"""Finding the final model that `predict` is to use, with what its run knows about the data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, listing, unknown
from harness.fitting.final_model import FinalModel
from harness.inference.gate import Gate, find_outcomes
from harness.options import Options
from harness.results import RUN_FILES, Results
from harness.results.folder import (
    FINAL_TEST,
    INDEX,
    ROW_VALUE_FILES,
    read_gate,
    read_options,
    reading_index,
)
from harness.tracking import model_folder
from harness.tracking.models import open_model
from harness.tracking.payload import MLMODEL
from harness.workflows.arguments import PathLike, as_path

_KINDS_THAT_FIT = ("study", "sweep")


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenModel:
    """A final model that is ready to predict.

    Attributes:
        predictor: What to call `predict` on: the model itself, or its loader's wrapper.
        options, roles: The run's options, and the role of each column of its data.
        own_files: The run's data, tables and models, which predictions must not replace.
    """

    classifier: str
    model: FinalModel
    predictor: Any
    fitted_on: str
    options: Options
    roles: Mapping[str, str]
    own_files: Sequence[Path]
    notices: Sequence[str]
    warnings: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class _FinishedRun:
    """What is needed of a run. Its predictions, which can be large, are not read."""

    options: Options = field(default_factory=Options)
    kind: str = "study"
    folder: Path | None = None
    classifiers: Sequence[str] = ()
    roles: Mapping[str, str] = field(default_factory=dict)
    n_rows: int | None = None
    jobs: Sequence[str] = ()
    gate: Gate | None = None
    models: Mapping[str, FinalModel] = field(default_factory=dict)

    def locate(self, classifier: str) -> Path | None:
        """Return the folder of a classifier's saved model, if it has one."""
        folder = self.folder and self.folder / "models" / model_folder(classifier)
        return folder if folder and (folder / MLMODEL).is_file() else None


@contextmanager
def choose_model(given: Results | PathLike, classifier: str | None) -> Iterator[ChosenModel]:
    """Open a classifier's final model, by default the best one's, of a run or a model folder."""
    if isinstance(given, Results):
        run = _describe_results(given)
    elif ((folder := as_path(given, "Results")) / MLMODEL).is_file():
        above = folder.resolve().parents[1]
        is_in_run = folder.resolve().parent.name == "models" and (above / INDEX).is_file()
        with open_model(folder) as (name, model, predictor):
            if classifier not in (None, name):
                raise unknown("final model", str(classifier), [name])
            chosen = _choose(
                _read_run(above) if is_in_run else _FinishedRun(), name, model, predictor
            )
            yield replace(chosen, own_files=[folder, *chosen.own_files])
        return
    else:
        run = _read_run(folder)
    names = [name for name in run.classifiers if name in run.models or run.locate(name)]
    name = _choose_classifier(run, names, classifier)
    notices = []
    if classifier is None and (len(names) > 1 or name != run.classifiers[0]):
        notices = [
            f"{name} ranks first among the final models ({listing(names)}). "
            "--classifier chooses another."
        ]
    if saved := None if name in run.models else run.locate(name):
        with open_model(saved) as (_, model, predictor):
            yield _choose(run, name, model, predictor, notices)
    else:
        yield _choose(run, name, run.models[name], run.models[name], notices)


def _choose_classifier(run: _FinishedRun, names: Sequence[str], wanted: str | None) -> str:
    place = run.folder or "the run"
    if run.kind == "sweep" and not names:
        job = Path(run.folder or "SWEEP", next(iter(run.jobs), "0"))
        raise HarnessError(
            f"{place} is a sweep, which has no final model of its own.",
            f"Give the folder of one job, such as {job}. "
            "A sweep with one leaderboard saves its winner with final_model=best.",
        )
    if run.kind not in _KINDS_THAT_FIT:
        raise HarnessError(
            f"{place} comes from harness {run.kind}, which fits no model.",
            "Give the folder of a study that ran with final_model=best.",
        )
    if not names and run.options.final_model != "none":
        raise HarnessError(
            f"{place} has no final model, though it was to save one.",
            "Its cautions and notes say why. Mend that, and run the study again.",
        )
    if not names:
        raise HarnessError(
            f"{place} has no final model.", "Run the study again with final_model=best."
        )
    if wanted is None or wanted in names:
        return wanted or names[0]
    if wanted in run.classifiers:
        raise HarnessError(
            f"{place} has no final model of {wanted}, only of {listing(names)}.",
            "Give the folder of its job."
            if run.kind == "sweep"
            else "Run the study again with final_model=all.",
        )
    raise unknown("final model", wanted, names)


def _choose(
    run: _FinishedRun, name: str, model: FinalModel, predictor: Any, notices: Sequence[str] = ()
) -> ChosenModel:
    dataset = run.options.dataset
    own_files = [
        Path(p) for p in (dataset.path, dataset.test_path, run.options.final_test.path) if p
    ]
    if run.folder:
        names = (*RUN_FILES, *ROW_VALUE_FILES, FINAL_TEST, "models")
        own_files += [run.folder / name for name in names]
    warnings = []
    if (gate := run.gate) and not gate.passed and find_outcomes(gate).get(name) is False:
        warnings.append(f"{name} failed the gate of its run: {gate.reason}.")
    # Release 1.0 did not say, and always fitted on every row.
    all_rows = "all rows of its study" if run.n_rows is None else f"all {run.n_rows:,} rows"
    return ChosenModel(
        classifier=name,
        model=model,
        predictor=predictor,
        fitted_on=model.fitted_on or all_rows,
        options=run.options,
        roles=run.roles,
        own_files=own_files,
        notices=notices,
        warnings=warnings,
    )


def _describe_results(results: Results) -> _FinishedRun:
    jobs = [job.folder for job in results.jobs if not job.error]
    run = _FinishedRun(options=results.options, kind=results.kind, folder=results.folder, jobs=jobs)
    if results.kind not in _KINDS_THAT_FIT or len(results.leaderboards) != 1:
        return run
    leaderboard = results.leaderboards[0]
    return replace(
        run,
        classifiers=leaderboard.order,
        roles=leaderboard.benchmark.dataset.columns or {},
        n_rows=leaderboard.benchmark.dataset.n_rows,
        gate=results.gate,
        models=results.models,
    )


def _read_run(folder: Path) -> _FinishedRun:
    if not (folder / INDEX).is_file():
        raise HarnessError(
            f"{folder} holds no finished run: it has no {INDEX}.",
            "Give the folder that a study printed, and then the file of new rows.",
        )
    if folder.name == FINAL_TEST and (folder.parent / f"{FINAL_TEST}.csv").is_file():
        raise HarnessError(
            f"{folder} is the final test of {folder.parent}, and holds no model.",
            f"Give {folder.parent} itself.",
        )
    with reading_index(folder) as index:
        jobs = [job["folder"] for job in index["jobs"] if not job["error"]]
        options = read_options(index["config"])
        run = _FinishedRun(options=options, kind=index["kind"], folder=folder, jobs=jobs)
        if run.kind not in _KINDS_THAT_FIT or len(index["panels"]) != 1:
            return run
        leaderboard, gate = index["panels"][0], index["gate"]
        return replace(
            run,
            classifiers=list(dict.fromkeys([*leaderboard["ranked"], *leaderboard["entries"]])),
            roles=leaderboard["dataset"]["columns"],
            n_rows=leaderboard["dataset"]["rows"],
            gate=gate and read_gate(gate),
        )
