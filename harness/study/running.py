"""A study: Dataset -> Partition -> Predictions -> Results."""

import pickle
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness import protocols
from harness.cautions import Caution
from harness.data import Dataset
from harness.errors import HarnessError
from harness.fitting.decisions import Rule
from harness.fitting.final import FinalModel
from harness.fitting.plan import Plan
from harness.fitting.runner import Runner, tasks_for, whole
from harness.options import Classifier, Options
from harness.partition import Partition
from harness.results import Results
from harness.results.config import plain
from harness.study import contenders, provenance
from harness.study.analysis import Contest, analyse
from harness.study.choices import Chosen, check_methods, check_names


def run_study(
    dataset: Dataset,
    classifiers: Mapping[str, Classifier],
    options: Options,
    runner: Runner,
    splitter: Any = None,
) -> Results:
    start, problem = time.perf_counter(), dataset.problem
    chosen = Chosen.of(options, problem)
    plans = {
        name: Plan.of(name, one, dataset, options, chosen.entry)
        for name, one in classifiers.items()
    }
    partition = protocols.draw_partition(dataset, options, splitter)
    _check(plans, partition, chosen, options)

    splits = [*partition.splits, *[whole(dataset)] * (partition.protocol == "bootstrap")]
    fits = runner.run(dataset, tasks_for(plans, splits, partition, options))
    contest = Contest(
        dataset=dataset.name,
        protocol=partition.protocol,
        source=provenance.source(problem, dataset),
        partition=partition,
        contenders={
            name: contenders.contender(
                contenders.entry(name, classifiers[name], plan),
                fits.of(name),
                partition,
                chosen,
                options,
            )
            for name, plan in plans.items()
        },
    )
    found = analyse(contest, chosen, options)

    wanted = found.panel.ranked[: {"none": 0, "best": 1, "all": None}[options.final_model]]
    finalists = {name: plans[name] for name in wanted}
    models, failed = _final_models(finalists, dataset, partition, options, runner)
    warned = [caution for name in plans for caution in contenders.warnings(name, fits.of(name))]
    identities = fits.identities.items()
    unstored = [name for name, identity in identities if runner.store and not identity.digest]
    return Results(
        kind="study",
        options=options,
        config=plain(options) | {"classifiers": plain(classifiers)},
        panels=(found.panel,),
        cautions=(*dataset.cautions, *found.cautions, *failed, *warned),
        notices=(
            *dataset.notices,
            *protocols.protocol_notices(dataset, partition, options.protocol),
            *chosen.notices,
            *(
                f"{name} holds code that is in no module's file, so its fits are not stored"
                for name in unstored
            ),
        ),
        gate=found.gate,
        fit_counts=fits.counts | {"failed": fits.counts["failed"] + len(failed)},
        versions=provenance.versions(
            {k: v for _, one in identities for k, v in one.sources.versions.items()}
        ),
        seconds=time.perf_counter() - start,
        models=models,
    )


def _check(
    plans: Mapping[str, Plan], partition: Partition, chosen: Chosen, options: Options
) -> None:
    """All that can be refused is refused before the first fit."""
    if not plans:
        raise HarnessError("there are no classifiers.", "Name some: 'classifiers=[logistic,tree]'")
    if not any(plan.gives(chosen.rank_by.needs) for plan in plans.values()):
        raise HarnessError(
            f"{chosen.rank_by.name} needs {chosen.rank_by.needs}, which no classifier here gives.",
            "Set another rank_by.",
        )
    rule = Rule.of(options.threshold, partition.problem)
    rule.check_scale(any(plan.gives("probabilities") for plan in plans.values()))
    check_names(options, plans)
    check_methods(options, partition, chosen.rank_by)
    per_split = sum(plan.fits_per_split for plan in plans.values())
    protocols.check_fit_limit(len(partition.splits) * per_split, options)


def _final_models(
    plans: Mapping[str, Plan],
    dataset: Dataset,
    partition: Partition,
    options: Options,
    runner: Runner,
) -> tuple[dict[str, FinalModel], list[Caution]]:
    """Refit on every row, tuning and threshold included."""
    if not plans:
        return {}, []
    tasks = tasks_for(plans, [whole(dataset)], partition, options)
    fits = runner.run(dataset, [replace(task, also="none", final=True) for task in tasks])
    rule, models, failed = Rule.of(options.threshold, dataset.problem), {}, []
    for task, fit in fits.outcomes.items():
        if isinstance(fit, str) or fit.model is None:
            failed.append(
                Caution(
                    "failed_fits",
                    f"{task.name} failed on all rows, so it has no final model: {fit}",
                )
            )
            continue
        transformer, model = pickle.loads(fit.model)
        as_given = task.plan.preprocess is None and dataset.raw is not None
        models[task.name] = FinalModel(
            reader=None if as_given else dataset.reader,
            transformer=transformer,
            model=model,
            rule=rule,
            cut=rule.cut(fit.inner, dataset.problem.y_true),
            classes=dataset.problem.classes,
            labels=dataset.labels,
            sources=fits.identities[task.name].sources,
        )
    return models, failed
