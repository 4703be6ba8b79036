"""Python runs this file at the start of each process that a test starts."""

import gc

# Searching for garbage among the objects that imports make takes a fifth of a short process's time.
gc.set_threshold(100_000)
