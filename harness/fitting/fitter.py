"""Makes the fits of a study, batch by batch, and collects them into a benchmark."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.benchmark import TRAIN, Benchmark, ClassifierResult, DatasetInfo, FitFailure, FitRecord
from harness.cautions import Caution
from harness.data.dataset import Dataset
from harness.decisions import DecisionPolicy
from harness.fitting.final_model import FinalModel
from harness.fitting.fit_queue import FitQueue, StudyFits
from harness.fitting.job import FailedFit, Fit, FitJob
from harness.fitting.runner import Runner, StudyRunner
from harness.fitting.schedule import Batch
from harness.fitting.spec import ClassifierSpec
from harness.fitting.spec_notes import describe_classifier
from harness.fitting.tuning import run_jobs
from harness.options import Options
from harness.partition import Partition, Split, resubstitution
from harness.predictions import ModelOutput, Predictions


class Fitter:
    """The fits that one study has made so far.

    Attributes:
        counts: How many of them were `computed`, `reused` from the cache, and `failed`.
        study_runner: Stands for this study in a queue.
    """

    def __init__(
        self,
        dataset: Dataset,
        partition: Partition,
        specs: Mapping[str, ClassifierSpec],
        options: Options,
        runner: Runner,
        *,
        time_ordered: bool = False,
    ) -> None:
        """With `time_ordered`, inner splits keep time order under any protocol."""
        self._time_ordered = time_ordered or partition.scheme == "forward"
        self.counts = {"computed": 0, "reused": 0, "failed": 0}
        self._dataset, self._specs = dataset, specs
        # Workers get a copy of the data set, without the parts that no fit reads.
        sent = replace(dataset, ids=None, left_out=None, reader=replace(dataset.reader, parsers=()))
        self.study_runner = StudyRunner(runner, sent, specs)
        self._seed = options.seed
        self._policy = DecisionPolicy.of(options.threshold, dataset.problem)
        # Partitions are named as in a FitRequest, where None is the main one.
        self._partitions: dict[str | None, Partition] = {None: partition}
        self._fits: dict[tuple[str, str | None], dict[Split, Fit | FailedFit]] = defaultdict(dict)

    def fit(self, batch: Batch) -> None:
        """Make the fits of a batch. Those that an earlier batch made are not made again."""
        Fitter.fit_together({self: batch}, FitQueue())

    @staticmethod
    def fit_together(batches: Mapping["Fitter", Batch], queue: FitQueue, n_later: int = 0) -> None:
        """Make a batch of each of several studies. `n_later` is how many fits may follow."""
        listed = {fitter: fitter._list_jobs(batch) for fitter, batch in batches.items()}
        found = run_jobs(
            {fitter.study_runner: [*own] for fitter, own in listed.items()}, queue, n_later
        )
        for fitter, jobs in listed.items():
            fitter._record(jobs, found[fitter.study_runner])

    def _list_jobs(self, batch: Batch) -> dict[FitJob, str | None]:
        """Return the jobs that are still to be done, each with the name of its partition."""
        partition_of: dict[FitJob, str | None] = {}
        for request in batch:
            splits = self._partitions.setdefault(request.auxiliary, request.partition).splits
            for split in splits if request.splits is None else [splits[i] for i in request.splits]:
                for name in request.classifiers:
                    if split not in self._fits[name, request.auxiliary]:
                        job = replace(
                            self._job(name, split),
                            predict_train=request.predict_train,
                            keep_model=request.keep_model,
                        )
                        partition_of[job] = request.auxiliary
        return partition_of

    def _record(self, partition_of: Mapping[FitJob, str | None], found: StudyFits) -> None:
        for job, auxiliary in partition_of.items():
            self._fits[job.classifier, auxiliary][job.split] = found.fits[job]
        n_failed = sum(isinstance(fit, FailedFit) for fit in found.fits.values())
        self.counts["computed"] += len(found.fits) - len(found.reused) - n_failed
        self.counts["reused"] += len(found.reused)
        self.counts["failed"] += n_failed

    def has_failed(self, classifier: str) -> bool:
        """Whether any of a classifier's fits on the main partition has failed so far."""
        return any(isinstance(fit, FailedFit) for fit in self._fits[classifier, None].values())

    def get_predictions(self, classifier: str, split: Split) -> Predictions:
        """Return the predictions for one split of the main partition."""
        fit = self._fits[classifier, None][split]
        assert isinstance(fit, Fit), "a failed fit has no predictions"
        assert fit.test is not None, "every split of a study tests some rows"
        outputs, thresholds = {split: fit.test}, {split: self._threshold(fit)}
        return self._decide(classifier, self._partitions[None], outputs, thresholds)

    def identify(self, classifier: str) -> Hashable:
        """Return what a classifier shares with those of other studies that predict the same."""
        key = self.study_runner.find_key(self._job(classifier, self._partitions[None].splits[0]))
        return classifier, key or self, self._policy.spelling

    def benchmark(self) -> Benchmark:
        """Collect the fits so far."""
        dataset, partition = self._dataset, self._partitions[None]
        info = replace(
            DatasetInfo.of(dataset.name, dataset.problem),
            n_features=dataset.features.shape[1],
            columns=dataset.roles,
            fingerprint=dataset.fingerprint,
            origin=dataset.origin,
        )
        warnings = [caution for name in self._specs for caution in self._warnings(name)]
        return Benchmark(
            dataset=info,
            protocol=partition.protocol,
            partition=partition,
            classifiers={name: self._result(name) for name in self._specs},
            cautions=(*dataset.cautions, *self.study_runner.list_cautions(), *warnings),
        )

    def fit_final_models(self, classifiers: Sequence[str]) -> dict[str, FinalModel | FailedFit]:
        """Refit these classifiers on every row, tuning and threshold included."""
        if not classifiers:
            return {}
        (all_rows,) = resubstitution(self._dataset.problem).splits
        untested = replace(all_rows, test=all_rows.test[:0])
        jobs = [replace(self._job(name, untested), keep_model=True) for name in classifiers]
        models: dict[str, FinalModel | FailedFit] = {}
        fits = run_jobs({self.study_runner: jobs}, FitQueue())[self.study_runner].fits
        for job in jobs:
            fit = fits[job]
            if isinstance(fit, FailedFit):
                self.counts["failed"] += 1
                models[job.classifier] = fit
            else:
                models[job.classifier] = self._make_final_model(job.classifier, job.split, fit)
        return models

    def get_kept_model(self, classifier: str) -> FinalModel | FailedFit:
        """Return the model that a request with `keep_model` fitted on the only split."""
        ((split, fit),) = self._fits[classifier, None].items()
        return fit if isinstance(fit, FailedFit) else self._make_final_model(classifier, split, fit)

    def _make_final_model(self, classifier: str, split: Split, fit: Fit) -> FinalModel:
        spec = self._specs[classifier]
        dataset = spec.view(self._dataset)
        policy = self._policy.for_split(dataset.problem, split, weighted=spec.is_weighted)
        sources = self.study_runner.collect_sources(classifier)
        with self.study_runner.unpickling(classifier):
            final = FinalModel.of(fit, dataset, policy, sources)
        if spec.columns is None or final.reader is not None:
            return final
        model = replace(
            final.model,
            column_positions=tuple(self._dataset.locate_in_raw(spec.columns)),
            n_all_columns=len(self._dataset.raw_names),
        )
        return replace(final, model=model)

    @property
    def library_versions(self) -> dict[str, str]:
        """The version of each library that a classifier uses."""
        return self.study_runner.library_versions

    @property
    def notices(self) -> list[str]:
        """Why fits were left out of the cache, and which edits came too late to count."""
        return list(self.study_runner.list_notices())

    def _job(self, classifier: str, split: Split) -> FitJob:
        # The seed depends on nothing else that runs. LightGBM needs it to fit a signed integer.
        seeds = np.random.SeedSequence([self._seed, split.repeat + 1, split.fold + 1])
        return FitJob(
            classifier=classifier,
            spec=self._specs[classifier],
            split=split,
            seed=int(seeds.generate_state(1)[0] >> 1),
            cross_validate=self._policy.is_tuned,
            time_ordered=self._time_ordered,
        )

    def _threshold(self, fit: Fit) -> float | None:
        return self._policy.choose_threshold(fit.cross_validated, self._dataset.problem)

    def _result(self, classifier: str) -> ClassifierResult:
        """Collect one classifier's fits on the main partition and on the auxiliary ones."""
        main, fits = self._partitions[None], self._successful_fits(classifier, None)
        thresholds = {split: self._threshold(fit) for split, fit in fits.items()}
        on_test = {split: fit.test for split, fit in fits.items() if fit.test}
        on_train = {split: fit.train for split, fit in fits.items() if fit.train}
        auxiliary = {}
        if on_train:
            auxiliary[TRAIN] = self._decide(classifier, main, on_train, thresholds, is_train=True)
        records = tuple(
            FitRecord(
                repeat=split.repeat,
                fold=split.fold,
                seconds=fit.seconds,
                threshold=thresholds[split],
                best_params=fit.best_params,
            )
            for split, fit in fits.items()
        )
        return ClassifierResult(
            info=describe_classifier(self._specs[classifier], classifier),
            predictions=self._decide(classifier, main, on_test, thresholds),
            auxiliary=auxiliary | dict(self._auxiliary_predictions(classifier)),
            fits=records,
            failures=tuple(self._failures(classifier)),
        )

    def _auxiliary_predictions(self, classifier: str) -> Iterator[tuple[str, Predictions]]:
        for auxiliary, partition in self._partitions.items():
            if auxiliary is not None and (fits := self._successful_fits(classifier, auxiliary)):
                outputs = {split: fit.test for split, fit in fits.items() if fit.test}
                thresholds = {split: self._threshold(fit) for split, fit in fits.items()}
                yield auxiliary, self._decide(classifier, partition, outputs, thresholds)

    def _successful_fits(self, classifier: str, auxiliary: str | None) -> dict[Split, Fit]:
        """Return the fits on one partition in the order of its splits, whatever their batches."""
        made, splits = self._fits[classifier, auxiliary], self._partitions[auxiliary].splits
        return {split: fit for split in splits if isinstance(fit := made.get(split), Fit)}

    def _failures(self, classifier: str) -> Iterator[FitFailure]:
        for auxiliary, partition in self._partitions.items():
            for split in partition.splits:
                if isinstance(fit := self._fits[classifier, auxiliary].get(split), FailedFit):
                    yield FitFailure(classifier, split.repeat, split.fold, fit.cause, auxiliary)

    def _decide(
        self,
        classifier: str,
        partition: Partition,
        outputs: Mapping[Split, ModelOutput],
        thresholds: Mapping[Split, float | None],
        *,
        is_train: bool = False,
    ) -> Predictions:
        """Apply each split's threshold to its output, and concatenate the splits."""
        splits = fitted_on = tuple(outputs)
        if is_train:  # Predictions are always for a split's `test` rows, so these take their place.
            splits = tuple(replace(split, test=output.rows) for split, output in outputs.items())
        if splits != partition.splits:
            partition = partition.with_splits(splits)
        if not outputs:
            return Predictions(partition=partition, y_pred=None)
        return self._policy.decide_splits(
            partition,
            list(outputs.values()),
            [thresholds[split] for split in outputs],
            weighted=self._specs[classifier].is_weighted,
            fitted_on=fitted_on,
        )

    def _warnings(self, classifier: str) -> Iterator[Caution]:
        """Count an estimator's warnings. Those that differ only in a number count as one."""
        fits = [fit for name in self._partitions for fit in self._fits[classifier, name].values()]
        examples: dict[str, str] = {}
        counts: Counter[str] = Counter()
        for fit in fits:
            if isinstance(fit, Fit):
                by_pattern = {re.sub(r"[\d.]+", "", text): text for text in fit.warnings}
                counts.update(by_pattern.keys())
                examples = by_pattern | examples
        for pattern, count in counts.items():
            message = f"{classifier} warned in {count} of {len(fits)} fits: {examples[pattern]}"
            yield Caution("estimator_warning", message)
