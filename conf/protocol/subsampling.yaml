# The holdout, repeated 25 times.
name: subsampling
