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
    recommendation,
    side_by_side,
    subgroups,
    sweep,
    thresholds,
    verdict,
    working,
)

SECTIONS: tuple[Section, ...] = (
    recommendation.ADVICE,
    recommendation.REASONS,
    # The conclusion
    verdict.GATE_BANNER,
    verdict.HEADLINE,
    verdict.VERDICTS,
    verdict.SEVERAL_VERDICTS,
    final_test.FINAL_SCORE,
    final_test.FINAL_MODELS,
    verdict.GATE,
    verdict.GATE_CONDITIONS,
    verdict.CAUTIONS,
    # The body opens with what a sweep, or a study of several data sets, was run for.
    sweep.SWEEP,
    ranks.RANKS_WITH_DIAGRAM,
    ranks.GIVEN_SCORES,
    side_by_side.SIDE_BY_SIDE,
    ranks.MEAN_RANKS,
    ranks.WILCOXON_PAIRS,
    decisions.DECISION_RULES,
    # Each leaderboard, followed by what appears only on request
    leaderboard.LEADERBOARD,
    verdict.OWN_VERDICT,
    decisions.DECISIONS,
    leaderboard.EVERY_METRIC,
    fits.RUNS,
    working.WORKING,
    final_test.FINAL_TEST,
    thresholds.THRESHOLD_TABLE,
    thresholds.THRESHOLDS_IN_USE,
    features.FEATURES,
    curves.DECISION_CURVES,
    subgroups.SUBGROUP_TABLE,
    subgroups.SUBGROUPS,
    learning_curve.MORE_DATA,
    learning_curve.LEARNING_CURVE,
    race.RACE_LINE,
    race.RACE,
    # What every leaderboard has
    pairs.DIFFERENCES,
    pairs.POSTERIORS,
    classes.CLASSES,
    curves.CURVES,
    distributions.DISTRIBUTIONS,
    thresholds.OTHER_THRESHOLDS,
    fits.SPLITS_AND_FITS,
    mistakes.MISTAKES,
    # The appendix
    methods.METHODS,
    appendix.ARGUMENTS,
    appendix.JOBS,
    appendix.NOTICES,
)
