"""What each command does, from its inputs to Results: evaluate, score, compare and sweep."""
