"""Figures, drawn from plain numbers and names.

Only `canvas` imports matplotlib, and not before a figure is drawn.
"""
