"""From benchmarks to leaderboards, ranks, verdicts and cautions. Nothing here fits a model."""
