"""What a run says about how a classifier is fitted: its description, notices and cautions."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import clone

from harness.benchmark import TUNED, ClassifierInfo, TuningInfo
from harness.cautions import Caution
from harness.data.dataset import Dataset
from harness.errors import listing, nearest
from harness.fitting import arguments, column_references, early_stopping, estimators
from harness.fitting.input_choice import list_id_columns
from harness.fitting.preprocessor import columns_by_role, is_numeric
from harness.fitting.set_arguments import list_set_arguments
from harness.fitting.spec import ClassifierSpec
from harness.options import Preprocess
from harness.plain import plain

_STAND_IN_SEED = 1_234_567_891
"""Shows which arguments harness seeds. Each split has a seed of its own."""


def describe_classifier(spec: ClassifierSpec, name: str) -> ClassifierInfo:
    """Return the description that is kept with the results."""
    params = _describe_arguments(spec)
    keys: dict[str, Any] = {
        "preprocess": spec.preprocess or "none",
        "multiclass": spec.multiclass,
    }
    if spec.columns:
        keys["columns"] = ", ".join(spec.columns)
    if spec.calibrate:
        keys["calibrate"] = spec.calibrate
    if spec.wants_weights:
        keys["weighted"] = spec.takes_weights
    tuning = None
    if spec.search:
        keys["tune"] = tune = spec.search.tune
        space = str(plain(tune.space))
        tuning = TuningInfo(space=space, trials=tune.trials, folds=tune.folds, metric=tune.metric)
    for key, value in plain(keys).items():
        if isinstance(value, dict):
            params |= {f"{key}.{part}": str(item) for part, item in value.items()}
        else:
            params[key] = str(value)
    return ClassifierInfo(
        name=name,
        estimator=type(spec.estimator).__name__,
        params=params,
        set_arguments=[key for key in list_set_arguments(spec.estimator) if key in params],
        scale=spec.preprocess.scale if isinstance(spec.preprocess, Preprocess) else None,
        multiclass=spec.multiclass,
        tuning=tuning,
        columns=None if spec.columns is None else list(spec.columns),
        calibration=spec.calibrate,
        weighted=spec.is_weighted,
        takes_weights=spec.takes_weights,
    )


def _describe_arguments(spec: ClassifierSpec) -> dict[str, str]:
    """Return the estimator's arguments, without any value that its fits replace."""
    given = spec.estimator.get_params(deep=True)
    built = arguments.set_defaults(arguments.clone_with(spec.estimator, {}), _STAND_IN_SEED)
    for key, value in built.get_params(deep=True).items():
        if key in given and given[key] is None:
            is_seed = isinstance(value, int) and value == _STAND_IN_SEED
            given[key] = "from seed" if is_seed else value
    steps = {key: type(step).__name__ for key, step in given.items() if hasattr(step, "fit")}
    values = {key: v for key, v in given.items() if key not in steps and key != "steps"}
    params = {key: str(value) for key, value in plain(steps | values).items()}
    for searched in spec.search.space if spec.search else ():
        names = arguments.list_names(spec.estimator, searched)
        # If a whole step is tuned, the arguments of the step that it replaces are not used either.
        parts = [key for key in params if key.startswith(f"{searched}__")]
        params |= dict.fromkeys([*names, *parts], TUNED)
    return params


def list_notices(spec: ClassifierSpec, name: str, dataset: Dataset) -> Iterator[str]:
    """Say where the fits differ from what the estimator may lead its user to expect."""
    dataset = spec.view(dataset)
    if spec.wants_weights and not spec.takes_weights:
        yield (
            f"{name} cannot be given sample weights, so it is fitted without them. Its "
            f"{'calibration and scores' if spec.calibrate else 'scores'} are weighted."
        )
    if estimators.count_fitted(spec.estimator) > estimators.count_fitted(clone(spec.estimator)):
        yield (
            f"{name} is fitted already, and a fresh copy is fitted on each split. To test the "
            "fitted model itself on rows that it has not seen, wrap it in "
            "sklearn.frozen.FrozenEstimator."
        )
    if _encodes(spec, dataset.features) and column_references.lists_columns(spec.estimator):
        yield (
            f"{name} refers to columns by position, and gets the numbers first and the encoded "
            "categories after them. Set preprocess=none to keep the columns as they are."
        )
    if any(map(spec.gets_validation_rows, spec.list_variants())):
        yield (
            f"{name} stops early, on one of {early_stopping.N_VALIDATION_FOLDS} inner folds of "
            "each training set, and is fitted on the others."
        )
    if _has_unreachable_booster(spec):
        yield (
            f"{name} asks for early stopping inside another estimator, where harness cannot "
            "give it validation rows. Unless that estimator does, LightGBM and XGBoost fail "
            "and CatBoost trains to the end. Use the booster alone or at the end of a "
            "pipeline, with tune in place of a search."
        )
    for booster, _ in arguments.list_boosters(spec.estimator):
        if booster.get_params().get("enable_categorical") and _encodes(spec, dataset.features):
            yield (
                f"{name} sets enable_categorical, but its categories are encoded first. "
                "Set preprocess.encode=native to keep them."
            )


def list_cautions(spec: ClassifierSpec, name: str, dataset: Dataset) -> Iterator[Caution]:
    """Say why the scores may not be those of the model that the user had in mind."""
    dataset = spec.view(dataset)
    if ids := [
        str(column)
        for column in (list_id_columns(dataset) if spec.preprocess is None else [])
        if column not in spec.blank_columns
        if column_references.may_learn_from_unnamed(spec.estimator, column)
    ]:
        yield Caution(
            "id_column",
            f"{name} gets X as it is, so it may learn from IDs: {listing(ids)}. List them in "
            "dataset.drop, or in dataset.numeric or .categorical if they are features.",
        )
    for booster, library in arguments.list_boosters(spec.estimator):
        known = library.list_arguments(type(booster)) or []
        for argument in library.find_ignored_arguments(booster):
            reason = "It prefers the same argument by another name."
            if argument not in known:
                guess = nearest(argument, known)
                reason = f'Did you mean "{guess[0]}"?' if guess else "It has no such argument."
            message = f'{library.module} ignores "{argument}" in {name}. {reason}'
            yield Caution("ignored_argument", message)


def _has_unreachable_booster(spec: ClassifierSpec) -> bool:
    """Whether a booster asks to stop early where harness cannot give it validation rows."""
    return any(
        not (spec.gets_validation_rows(variant) and booster is estimators.last_step(variant))
        for variant in spec.list_variants()
        for booster, _ in arguments.list_boosters(variant)
        if early_stopping.stops_early(booster)
    )


def _encodes(spec: ClassifierSpec, features: Any) -> bool:
    """Whether preprocessing turns some categories into numbers."""
    if not isinstance(spec.preprocess, Preprocess) or spec.has_native_categories:
        return False
    return not is_numeric(features) and bool(columns_by_role(features)["categorical"])
