"""Figures as SVG. Importing a module of this package imports matplotlib."""
