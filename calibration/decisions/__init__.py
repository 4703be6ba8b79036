"""The simulation of metrics for decisions, constraints, weights, costs by row and subgroups."""
