"""The flows: evaluate, score and compare."""
