"""Where data comes from. Each source makes a RawTable and has it assembled into a Dataset.

`loading` serves the config's `dataset.source`, and `memory` the values that are passed in Python.
"""
