# One split, with a third of the rows for testing.
name: holdout
