# Nearest neighbours on standardised features.
knn:
  estimator:
    _target_: sklearn.neighbors.KNeighborsClassifier
    n_neighbors: 5
    weights: uniform
    p: 2
  preprocess:
    impute: median
    scale: standard
