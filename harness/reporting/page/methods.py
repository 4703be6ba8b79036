"""A paragraph for a paper, made from what ran."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness.options import Options
from harness.partition import Partition
from harness.reporting import decisions, outline
from harness.reporting.leaderboard import corrections, deciding
from harness.results import Entry, Panel, Results
from harness.text import clip_text, format_count, format_level, join_words

INTERVALS = {
    "record": "a record-level variance estimate that allows for rows being reused across splits "
    "or grouped (this tool's own method, calibrated by simulation and not published)",
    "wilson": "Wilson's score method",
    "delong": "DeLong's method",
    "bootstrap": "a percentile bootstrap over the test records",
    "t": "Student's t over the splits, which takes them to be independent",
    "corrected_t": "Student's t over the splits with Nadeau and Bengio's correction",
}
TESTS = {
    "corrected_t": "Nadeau and Bengio's corrected resampled t-test",
    "paired_t": "the paired t-test over splits, which takes them to be independent",
    "record": "a test on record-level variance (this tool's own method)",
    "mcnemar": "McNemar's exact test",
    "delong": "DeLong's paired test",
    "bootstrap": "a paired bootstrap over the test records",
    "five_by_two_t": "Dietterich's 5x2cv t-test",
    "five_by_two_f": "Alpaydin's combined 5x2cv F-test",
    "bayes": "Corani and Benavoli's Bayesian correlated t-test, with the p-value of Nadeau and "
    "Bengio's corrected t-test",
}
_NAMED_AT_MOST = 12


def methods(results: Results) -> str:
    options, panels = results.options, results.panels
    sentences = [
        *_design(results),
        *_tuning(panels),
        *_decisions(panels),
        *_estimates(panels, options),
        *_tests(panels, options),
        *_ranks(results),
        _software(results),
    ]
    return " ".join(sentences)


def _each(texts: Iterable[str]) -> str:
    return join_words(dict.fromkeys(texts), _NAMED_AT_MOST)


def _design(results: Results) -> Iterator[str]:
    if not (panels := results.panels):
        return
    configured = results.config.get("classifiers", {})
    entries = [(name, entry) for panel in panels for name, entry in panel.entries.items()]
    classifiers = _each([_classifier(n, e, configured.get(n, {})) for n, e in entries])
    verb = "compared" if len(dict(entries)) > 1 else "evaluated"
    if panels[0].partition is None:
        yield f"We {verb} {classifiers} from their scores on the splits of {panels[0].protocol}."
        return
    yield f"We {verb} {classifiers} on {_datasets(panels)}."
    partitions = [panel.partition for panel in panels if panel.partition]
    shared = ", with the same splits for all that were compared" * (verb == "compared")
    yield f"The evaluation used {_each(_protocol(one) for one in partitions)}{shared}."
    if any(entry.estimator for _, entry in entries):
        if any(key.startswith("preprocess.") for _, entry in entries for key in entry.params):
            yield "Preprocessing was fitted on the training rows of each split only."
    else:
        yield "The predictions were made elsewhere and scored as given."
    if failed := [failure.classifier for panel in panels for failure in panel.failures]:
        fits = format_count(len(failed), "fit")
        yield f"Because {fits} failed, we left {_each(failed)} out of the ranks and tests there."


def _classifier(name: str, entry: Entry, configured: dict[str, Any]) -> str:
    """Name the arguments that the config set; the report lists all others below the paragraph."""
    estimator = configured.get("estimator", entry.estimator)
    if isinstance(estimator, dict):
        tuned = (configured.get("tune") or {}).get("space", {})
        keys = [k for k in estimator if k not in tuned and entry.params.get(k, "None") != "None"]
        estimator = f"{entry.estimator}({', '.join(f'{k}={entry.params[k]}' for k in keys)})"
    parts = [clip_text(str(estimator).removesuffix("()"), 160)] if estimator else []
    if (scale := entry.params.get("preprocess.scale", "none")) != "none":
        parts.append(f"{scale} scaling")
    if (scheme := entry.params.get("multiclass")) in ("ovr", "ovo"):
        parts.append("one-vs-rest" if scheme == "ovr" else "one-vs-one")
    if entry.settings:
        name = entry.classifier
        parts.append(f"swept over {join_words(entry.settings)}")
    return f"{name} ({'; '.join(parts)})" if parts else name


def _datasets(panels: Sequence[Panel]) -> str:
    rows = {panel.dataset: panel.source.rows for panel in panels}
    if len(rows) <= 4:
        return _each(_data(panel) for panel in panels)
    sizes = " to ".join(f"{n:,}" for n in sorted({min(rows.values()), max(rows.values())}))
    return f"{len(rows)} data sets of {sizes} rows ({_each(rows)})"


def _data(panel: Panel) -> str:
    return f"{panel.dataset} ({outline.facts(panel)})"


def _protocol(partition: Partition) -> str:
    kind = "cross-validation" if partition.scheme in ("folds", "loo") else ""
    splits = format_count(len(partition.splits), "split")
    grouped = "; groups of rows as the unit" * (partition.problem.groups is not None)
    return f"{' '.join(filter(None, [partition.description, kind]))} ({splits}{grouped})"


def _tuning(panels: Sequence[Panel]) -> Iterator[str]:
    def search(entry: Entry, rank_by: str) -> str:
        trials, metric = entry.params["tune.trials"], entry.params["tune.metric"]
        how = "a grid search" if trials == "None" else f"a random search ({trials} trials)"
        return (
            f"{entry.classifier} by {how} over {clip_text(entry.params['tune.space'], 200)} "
            f"for {rank_by if metric == 'None' else metric} with {entry.params['tune.folds']} "
            "inner folds"
        )

    entries = [(entry, panel.rank_by) for panel in panels for entry in panel.entries.values()]
    if tuned := [search(*pair) for pair in entries if "tune.space" in pair[0].params]:
        yield f"Within each training set we tuned {_each(tuned)}."


def _decisions(panels: Sequence[Panel]) -> Iterator[str]:
    given = [one for panel in panels for one in panel.predictions.values()]
    if any(one.y_pred is not None and one.rule.kind != "given" for one in given):
        yield f"The decision rule was {decisions.rules(panels)}."
    problems = [panel.partition.problem for panel in panels if panel.partition]
    costs = [
        f"{problem.costs[p, 1 - p]:g} for a false negative and "
        f"{problem.costs[1 - p, p]:g} for a false positive"
        if (p := problem.positive) is not None and not problem.costs.diagonal().any()
        else "given by a matrix of actual and predicted classes"
        for problem in problems
        if problem.costs is not None
    ]
    if costs:
        yield f"Costs were {'; or '.join(dict.fromkeys(costs))}."


def _estimates(panels: Sequence[Panel], options: Options) -> Iterator[str]:
    if not (panels := [panel for panel in panels if panel.ranked]):
        return
    yield f"The primary metric was {_each(panel.rank_by for panel in panels)}."
    schemes = {panel.partition.scheme for panel in panels if panel.partition}
    if "folds" in schemes:
        yield (
            "In cross-validation, ROC AUC and average precision were averaged over folds; the "
            "other built-in metrics were pooled over the folds of a repeat, then averaged."
        )
    if "resampled" in schemes:
        yield "Under repeated holdout or the bootstrap, scores are means over the test sets."
    used = {panel.estimate(name, panel.rank_by).method for panel in panels for name in panel.ranked}
    if named := [words for method, words in INTERVALS.items() if method in used]:
        level = format_level(options.level)
        yield f"The primary metric's {level} confidence intervals come from {_each(named)}."
    added = {key for panel in panels for key in corrections(panel)}
    if "b632" in added:
        kinds = (
            "The .632 and .632+ estimates are" if "b632plus" in added else "The .632 estimate is"
        )
        yield f"{kinds} reported too, but out-of-bag scores rank and decide."
    if "bbc_cv" in added:
        yield "The best score was also corrected for selection (BBC-CV; Tsamardinos et al.)."


def _tests(panels: Sequence[Panel], options: Options) -> Iterator[str]:
    used = {test for panel in panels for test in deciding(panel).dropna(subset="p").test}
    if not (named := [words for test, words in TESTS.items() if test in used]):
        if any(len(panel.entries) > 1 for panel in panels):
            yield "No valid test of the differences was available."
        return
    baseline = next((panel.baseline for panel in panels if panel.baseline), None)
    pairs = f"Each classifier was compared with {baseline}" if baseline else "Pairs were compared"
    several = any(deciding(panel).p.count() > 1 for panel in panels)
    yield f"{pairs} by {_each(named)}, {_at_level(options, several)}."
    if used & {"corrected_t", "bayes"} and any(panel.partition for panel in panels):
        yield f"A win is called fragile unless {TESTS['record']} confirms it."
    if margin := options.compare.margin:
        yield f"A pair is called equivalent if its difference's interval lies within ±{margin:g}."


def _at_level(options: Options, several: bool) -> str:
    sided = "two-sided" if options.compare.alternative == "two-sided" else "one-sided"
    adjusted = "with Holm's" if options.compare.adjust == "holm" else "without"
    return (
        f"{sided} at alpha = {options.alpha:g}"
        + f", {adjusted} correction for the number of pairs" * several
    )


def _ranks(results: Results) -> Iterator[str]:
    if rankings := results.rankings:
        over = _each(
            f"{one.scores.shape[1]} classifiers by {one.metric} on {len(one.scores)} data sets"
            for one in rankings
        )
        several = any(len(one.comparisons) > 1 for one in rankings)
        yield (
            f"We ranked {over}, and tested the ranks with Friedman's test and the pairs with "
            f"Wilcoxon's signed-rank test, {_at_level(results.options, several)}."
        )


def _software(results: Results) -> str:
    versions = (f"{name} {v}" for name, v in results.versions.items() if name != "git_commit")
    seeds = [job.overrides["seed"] for job in results.jobs if "seed" in job.overrides]
    seeds = list(dict.fromkeys(seeds or [str(results.options.seed)]))
    # Runs that are compared afterwards were drawn from seeds of their own.
    drawn = results.kind != "compare" and bool(results.panels)
    seeded = f", with {'seeds' if len(seeds) > 1 else 'seed'} {_each(seeds)}" * drawn
    return f"The analysis used {join_words(versions, most=30)}{seeded}."
