"""Names for the entries and leaderboards of a sweep: the overrides that set them apart."""

from collections.abc import Collection, Iterable, Mapping

Overrides = Mapping[str, str]

NAME_A_DATA_SET = ("dataset", "dataset.name", "dataset.path", "dataset.id")
ANALYSIS = ("metrics", "rank_by", "level", "interval", "compare")
_NO_EFFECT_ON_PREDICTIONS = (
    *ANALYSIS,
    "name",
    "train_scores",
    "final_model",
    "executor",
    "tracking",
    "cache",
    "limits",
    "protocol",
)


def group_of(key: str) -> str:
    return key.partition(".")[0]


def varying(jobs: Collection[Overrides]) -> list[str]:
    keys = dict.fromkeys(key for job in jobs for key in job)
    return [key for key in keys if len({job.get(key) for job in jobs}) > 1]


def entry_keys(classifier: str, everywhere: Iterable[str], here: Iterable[str]) -> list[str]:
    """Return its own swept keys, and those that vary on this leaderboard and concern all."""
    own = [key for key in everywhere if key.startswith(f"classifiers.{classifier}.")]
    return own + [k for k in here if group_of(k) not in (*_NO_EFFECT_ON_PREDICTIONS, "classifiers")]


def settings(job: Overrides, keys: Collection[str]) -> dict[str, str]:
    """Pick keys from a job's overrides, each by its last part where that is unambiguous."""
    lasts = [key.rpartition(".")[2] for key in keys]
    short = {
        key: last if lasts.count(last) == 1 else key for key, last in zip(keys, lasts, strict=True)
    }
    return {short[key]: job[key] for key in keys if key in job}


def labelled(name: str, settings: Overrides) -> str:
    """Name something after its settings.

    >>> labelled("forest", {"max_depth": "2"})
    'forest (max_depth=2)'
    """
    return f"{name} ({', '.join(f'{k}={v}' for k, v in settings.items())})" if settings else name


def unused(name: str, taken: Collection[str]) -> str:
    candidates = (name if count == 1 else f"{name} #{count}" for count in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
