"""The part of Methods that describes the classifiers: their arguments and their preprocessing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.benchmark import Benchmark, ClassifierInfo
from harness.text import clip_text, join_words, name_column

_STEPS = {
    ("impute", "median"): "median imputation of missing values",
    ("impute", "mean"): "mean imputation of missing values",
    ("impute", "most_frequent"): "imputation of missing values by the most frequent",
    ("encode", "onehot"): "one-hot encoding of categories",
    ("encode", "ordinal"): "ordinal encoding of categories",
    ("encode", "native"): "the estimator's own handling of categories",
}


def describe_classifiers(benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    """Describe each classifier. The settings of a swept one share a description."""
    variants, features = defaultdict(list), {}
    for benchmark in benchmarks:
        for name, result in benchmark.classifiers.items():
            key = result.info.name if result.info.settings else name
            variants[key].append(result.info)
            features[key] = benchmark.dataset.feature_names
    for name, infos in variants.items():
        parts = [*_describe_shared(infos, features[name]), *_describe_swept(infos)]
        yield f"{name} ({'; '.join(parts)})" if parts else name


def _describe_shared(infos: Sequence[ClassifierInfo], features: Sequence[str]) -> Iterator[str]:
    """Name what was set, and is the same in all settings. The report lists every other argument."""
    first = infos[0]

    def is_shared(field: str) -> bool:
        return all(getattr(info, field) == getattr(first, field) for info in infos)

    if first.estimator and is_shared("estimator"):
        arguments = ", ".join(
            f"{key}={first.params[key]}"
            for key in first.set_arguments
            if all(info.params.get(key) == first.params[key] for info in infos)
        )
        yield clip_text(f"{first.estimator}({arguments})".removesuffix("()"), 240)
    if first.scale not in (None, "none") and is_shared("scale"):
        yield f"{first.scale} scaling"
    if first.multiclass in ("ovr", "ovo") and is_shared("multiclass"):
        yield "one-vs-rest" if first.multiclass == "ovr" else "one-vs-one"
    if first.columns and is_shared("columns"):
        yield _describe_columns(first.columns, features)
    if first.calibration and is_shared("calibration"):
        yield f"{first.calibration} calibration on scores cross-validated in the training set"


def _describe_swept(infos: Sequence[ClassifierInfo]) -> Iterator[str]:
    for key in dict.fromkeys(key for info in infos for key in info.settings):
        values = dict.fromkeys(info.settings[key] for info in infos if key in info.settings)
        yield f"{key} swept over {join_words(values, most=12)}"


def _describe_columns(columns: Sequence[str], features: Sequence[str]) -> str:
    """List the features that a classifier got, or those that it did not if they are fewer."""
    others = sorted(set(features) - set(columns), key=features.index)
    if 0 < len(others) < len(columns):
        return f"without {join_words(map(name_column, others))}"
    return f"given only {join_words(map(name_column, columns))}"


def describe_preprocessing(benchmarks: Sequence[Benchmark]) -> str:
    """Name the imputation and the encoding, with their classifiers if not all share them."""
    users, everyone = defaultdict(list), set()
    for benchmark in benchmarks:
        has_categories = "categorical" in benchmark.dataset.columns.values()
        for info in (one.info for one in benchmark.classifiers.values() if not one.info.is_dummy):
            everyone.add(info.name)
            for (key, value), step in _STEPS.items():
                is_used = info.params.get(f"preprocess.{key}") == value
                if is_used and (has_categories or key != "encode"):
                    users[step].append(info.name)
    steps = [
        step if {*names} == everyone else f"{step} for {join_words(dict.fromkeys(names))}"
        for step, names in users.items()
    ]
    listed = f" ({'; '.join(steps)})" if steps else ""
    return f"Preprocessing{listed} was fitted on the training rows of each split only."
