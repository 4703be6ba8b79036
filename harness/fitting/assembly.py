"""A classifier's fits, decided and laid end to end as Predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.fitting.decisions import Rule
from harness.fitting.fit import Fit
from harness.partition import Partition, Split
from harness.predictions import ModelOutput, Predictions


@dataclass(frozen=True, eq=False)
class Assembly:
    """One classifier's predictions, from the fits that succeeded.

    Attributes:
        train: Each split's model on the other records that it was asked about.
        refit: One model fitted and scored on every record, for the bootstrap's estimates.
        cuts: Each split's threshold, where one is set or tuned.
    """

    test: Predictions
    train: Predictions | None
    refit: Predictions | None
    cuts: dict[Split, float | None]

    @classmethod
    def of(cls, outcomes: Mapping[Split, Fit | str], partition: Partition, rule: Rule) -> Self:
        fits = {split: fit for split, fit in outcomes.items() if isinstance(fit, Fit)}
        cuts = {split: rule.cut(fit.inner, partition.problem.y_true) for split, fit in fits.items()}

        def gather(outputs: Mapping[Split, ModelOutput | None]) -> Predictions | None:
            given = {split: output for split, output in outputs.items() if output is not None}
            if not given:
                return None
            joined = ModelOutput.concatenate(list(given.values()))
            set_cuts = [cut for split in given if (cut := cuts[split]) is not None]
            middle = float(np.quantile(set_cuts, 0.5, method="lower")) if set_cuts else None
            turn = rule.turning_point(joined, middle)
            return Predictions(
                partition=partition.with_splits(replace(s, test=o.rows) for s, o in given.items()),
                y_pred=np.concatenate([rule.decide(o, cuts[s]) for s, o in given.items()]),
                y_score=joined.y_score,
                probabilistic=joined.probabilistic,
                rule=rule.describe(joined),
                threshold=turn if turn is not None and np.isfinite(turn) else None,
            )

        drawn = {split: fits[split] for split in partition.splits if split in fits}
        test = gather({split: fit.test for split, fit in drawn.items()})
        done = partition if len(drawn) == len(partition.splits) else partition.with_splits(drawn)
        return cls(
            replace(test, partition=done) if test else Predictions(partition=done, y_pred=None),
            gather({split: fit.train for split, fit in drawn.items()}),
            gather({split: fit.train for split, fit in fits.items() if split not in drawn}),
            cuts,
        )
