"""What `score` and `compare` share: analysing finished runs again, under their own options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.analysis.custom_scores import find_saved_metric
from harness.analysis.gates import without_gate
from harness.benchmark import Benchmark
from harness.errors import HarnessError
from harness.metrics.catalogue import is_custom
from harness.metrics.custom import CustomMetric
from harness.options import Options, parse
from harness.partition import IMPORTED
from harness.plain import plain
from harness.results.labels import ANALYSIS_KEYS, OWN_SPLITS_KEYS
from harness.text import join_words

_KEYS_OF_A_STUDY = (
    "protocol.",
    *OWN_SPLITS_KEYS,
    "executor",
    "final_model",
    "final_test",
    "learning_curve",
    "race",
    "tracking.register",
    "dataset.drop",
    "dataset.time",
    "dataset.test_path",
    "dataset.row_id",
)
_KEYS_OF_ROWS = ("slices", "dataset.sample_weight", "dataset.prevalence")
_KEYS_OF_DECISIONS = ("threshold", "dataset.costs", "dataset.positive")


def inherit_options(
    runs: Sequence[tuple[Options, Sequence[Benchmark]]], given: Mapping[str, Any]
) -> tuple[Options, list[str]]:
    """Return the first run's options for the analysis, overridden by the given keys.

    The gate and the baseline are not inherited. A notice names the keys on which the runs
    disagree, because for those the order of the runs matters.
    """
    settings = [_analysis_settings(options) for options, _ in runs]
    given_compare = given.get("compare", {})
    is_mapping = isinstance(given_compare, Mapping)
    # The seed draws bootstrap resamples. So that the order of the runs cannot change them, it is
    # the lowest among the studies, or among all runs if none is a study.
    drawn = [o for o, some in runs if any(one.partition.protocol != IMPORTED for one in some)]
    config = {
        **settings[0],
        "name": runs[0][0].name,
        "seed": min(options.seed for options in drawn or [options for options, _ in runs]),
        "train_scores": any(options.train_scores for options, _ in runs),
        **given,
        "compare": settings[0]["compare"] | given_compare if is_mapping else given_compare,
    }
    options = parse(Options, config)
    flat = [_flatten(plain(one)) for one in settings]
    differing = [key for key in flat[0] if any(one[key] != flat[0][key] for one in flat)]
    # `plain` gives every lambda the same text, so the functions themselves are compared too.
    functions = [found for one in settings if (found := _list_functions(one["metrics"]))]
    if "metrics" not in differing and any(found != functions[0] for found in functions):
        differing.append("metrics")
    if not (differing := [key for key in differing if key not in _flatten(plain(given))]):
        return options, []
    return options, [f"the runs differ in {join_words(differing)}, so the first run's is used"]


def _analysis_settings(options: Options) -> dict[str, Any]:
    settings = {key: getattr(options, key) for key in ANALYSIS_KEYS}
    return settings | {"compare": vars(without_gate(options).compare) | {"baseline": None}}


def _list_functions(metrics: Sequence[Any] | None) -> list[Any]:
    entries = (CustomMetric.of(entry).function for entry in metrics or () if is_custom(entry))
    return [function for function in entries if callable(function)]


def _flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    of_compare = {f"compare.{key}": value for key, value in settings.get("compare", {}).items()}
    return {key: value for key, value in settings.items() if key != "compare"} | of_compare


def drop_lost_metrics(
    options: Options, given: Mapping[str, Any], benchmarks: Sequence[Benchmark]
) -> tuple[Options, list[str]]:
    """Leave out an inherited metric that cannot be imported, unless its saved scores still hold."""
    if "metrics" in given or not options.metrics:
        return options, []
    kept, notices = [], []
    for entry in options.metrics:
        if (
            not is_custom(entry)
            or _can_import(entry)
            or all(
                find_saved_metric(entry, benchmark.classifiers.values()) for benchmark in benchmarks
            )
        ):
            kept.append(entry)
            continue
        custom = CustomMetric.of(entry)
        name = custom.name or str(custom.function).rpartition(".")[2]
        if options.rank_by in (name, entry):
            raise HarnessError(
                f"{name} cannot be imported, and the scores that were saved for it do not hold "
                "for every classifier here.",
                "Give the function in metrics=, or set another rank_by.",
            )
        notices.append(f"{name} is left out, since it cannot be imported; give it in metrics=")
    return replace(options, metrics=tuple(kept) or None), notices


def _can_import(entry: Any) -> bool:
    try:
        CustomMetric.of(entry).load()
    except HarnessError:
        return False
    return True


def unused_key_notices(
    given: Mapping[str, Any], used: Sequence[str] = (), *, has_rows: bool = True
) -> list[str]:
    """Say which of the given keys concern only a study's own splits and fits.

    Without `has_rows`, as for a table of scores, keys that would change the scores are refused.
    """
    groups = ("dataset", "protocol", "tracking")
    nested = {f"{group}.{key}": x for group in groups for key, x in given.get(group, {}).items()}
    keys = [key for key, value in {**given, **nested}.items() if value is not None]
    if not has_rows and (key := next((key for key in keys if key in _KEYS_OF_ROWS), None)):
        raise HarnessError(
            f"{key} needs predictions, and a table of scores has none.", "Leave it out."
        )
    unused = [key for key in keys if key.startswith(_KEYS_OF_A_STUDY) and key not in used]
    idle = [] if has_rows else [key for key in keys if key in _KEYS_OF_DECISIONS]
    return [
        *(f"{key} has no effect, since nothing is split or fitted here" for key in unused),
        *(f"{key} has no effect, since a table of scores has no predictions" for key in idle),
    ]
