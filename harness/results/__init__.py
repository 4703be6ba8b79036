"""Results, and their saved form."""

from harness.results.loading import load
from harness.results.panel import Entry, Panel, Source, Standing
from harness.results.results import Job, Ranking, Results

__all__ = ["Entry", "Job", "Panel", "Ranking", "Results", "Source", "Standing", "load"]
