# @package _global_
defaults:
  - override /dataset: loader
  - override /classifiers: [logistic, tree, knn, forest]

name: S
dataset:
  loader: {_target_: benchmarks.data.small}
  positive: 1
protocol: {folds: 10, repeats: 3}
classifiers:
  logistic:
    preprocess: &shared {impute: median, scale: standard}
  nb:
    estimator: {_target_: sklearn.naive_bayes.GaussianNB}
    preprocess: *shared
  tree:
    estimator: {random_state: 0}
    preprocess: *shared
  forest:
    estimator: {n_estimators: 50, random_state: 0}
    preprocess: *shared
