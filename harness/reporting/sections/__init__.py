"""Every section, in the order of the outputs. docs/architecture.md shows how to add one.

Where the HTML report and the text outputs put the same blocks in different places, there is a
section for each place, and the two share one function.
"""

from harness.reporting.section import Section
from harness.reporting.sections import (
    appendix,
    classes,
    curves,
    decisions,
    distributions,
    features,
    final_test,
    fits,
    leaderboard,
    learning_curve,
    methods,
    mistakes,
    pairs,
    race,
    ranks,
    side_by_side,
    subgroups,
    sweep,
    thresholds,
    verdict,
    working,
)

SECTIONS: tuple[Section, ...] = (
    # The conclusion
    verdict.HEADLINE,
    verdict.GATE_BANNER,
    verdict.VERDICTS,
    final_test.FINAL_SCORE,
    final_test.FINAL_MODELS,
    verdict.GATE,
    verdict.GATE_CONDITIONS,
    verdict.FAILED_JOBS,
    verdict.CAUTIONS,
    # The body, where there are several leaderboards or data sets
    ranks.RANKS_WITH_DIAGRAM,
    ranks.GIVEN_SCORES,
    side_by_side.SIDE_BY_SIDE,
    ranks.MEAN_RANKS,
    ranks.WILCOXON_PAIRS,
    decisions.DECISION_RULES,
    # The body, for each leaderboard
    leaderboard.LEADERBOARD,
    decisions.DECISIONS,
    leaderboard.EVERY_METRIC,
    fits.RUNS,
    final_test.FINAL_TEST,
    thresholds.THRESHOLD_TABLE,
    features.FEATURES,
    pairs.DIFFERENCES,
    pairs.POSTERIORS,
    working.WORKING,
    race.RACE_LINE,
    race.RACE,
    subgroups.SUBGROUP_TABLE,
    subgroups.SUBGROUPS,
    learning_curve.MORE_DATA,
    learning_curve.LEARNING_CURVE,
    classes.CLASSES,
    curves.CURVES,
    curves.DECISION_CURVES,
    distributions.DISTRIBUTIONS,
    thresholds.THRESHOLDS_WITH_FIGURES,
    fits.SPLITS_AND_FITS,
    mistakes.MISTAKES,
    sweep.SWEEP,
    # The appendix
    methods.METHODS,
    appendix.ARGUMENTS,
    appendix.JOBS,
    appendix.NOTICES,
)
