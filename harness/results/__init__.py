"""Results and leaderboards, their tables, and their saved form."""

from harness.results.folder import RUN_FILES, load
from harness.results.leaderboard import EstimateKey, Leaderboard, Subset
from harness.results.ranking import Ranking
from harness.results.results import Job, Results

__all__ = ["RUN_FILES", "EstimateKey", "Job", "Leaderboard", "Ranking", "Results", "Subset", "load"]
