"""Labels for a sweep's classifiers and leaderboards, from the overrides that set them apart."""

from collections.abc import Collection, Iterable, Mapping

Overrides = Mapping[str, str]

DATASET_NAME_KEYS = ("dataset", "dataset.name", "dataset.path", "dataset.id")
"""The keys that choose a data set, as opposed to a setting of one."""

ANALYSIS_KEYS = ("metrics", "rank_by", "level", "interval", "compare")

OWN_SPLITS_KEYS = ("conservative_z", "nested_cv")
"""The groups of keys that set the splits which a published method draws for itself."""

_KEYS_WITHOUT_EFFECT_ON_PREDICTIONS = (
    *ANALYSIS_KEYS,
    *OWN_SPLITS_KEYS,
    "name",
    "train_scores",
    "race",
    "final_model",
    "final_test",
    "slices",
    "learning_curve",
    "errors",
    "executor",
    "tracking",
    "cache",
    "limits",
    "protocol",
)


def top_key(key: str) -> str:
    """Return the first part of a dotted key."""
    return key.partition(".")[0]


def varying_keys(jobs: Collection[Overrides]) -> list[str]:
    """Return the keys whose value is not the same in all jobs."""
    keys = dict.fromkeys(key for job in jobs for key in job)
    return [key for key in keys if len({job.get(key) for job in jobs}) > 1]


def swept_classifiers(swept: Iterable[str]) -> set[str]:
    """Return the classifiers that have one of these keys as their own."""
    return {key.split(".")[1] for key in swept if key.startswith("classifiers.")}


def classifier_keys(
    classifier: str, swept: Iterable[str], varying_here: Iterable[str]
) -> list[str]:
    """Return a classifier's own swept keys, and those that vary on its leaderboard for all."""
    own = [key for key in swept if key.startswith(f"classifiers.{classifier}.")]
    ignored = (*_KEYS_WITHOUT_EFFECT_ON_PREDICTIONS, "classifiers")
    return own + [key for key in varying_here if top_key(key) not in ignored]


def pick_settings(job: Overrides, keys: Collection[str]) -> dict[str, str]:
    """Pick keys from a job's overrides, each by its last part where that is unambiguous."""
    last_parts = [key.rpartition(".")[2] for key in keys]
    return {
        last if last_parts.count(last) == 1 else key: job[key]
        for key, last in zip(keys, last_parts, strict=True)
        if key in job
    }


def with_settings(name: str, settings: Overrides) -> str:
    """Name something after its settings.

    >>> with_settings("forest", {"max_depth": "2"})
    'forest (max_depth=2)'
    """
    return f"{name} ({', '.join(f'{k}={v}' for k, v in settings.items())})" if settings else name


def make_unique(name: str, taken: Collection[str]) -> str:
    """Number a name if it is taken.

    >>> make_unique("tree", ["tree", "tree #2"])
    'tree #3'
    """
    candidates = (name if count == 1 else f"{name} #{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
