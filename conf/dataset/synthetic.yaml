# Generated data: set dataset.rows, features, classes, weights and so on.
source: synthetic
