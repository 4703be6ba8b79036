# @package _global_
defaults:
  - override /dataset: loader
  - override /classifiers: [logistic, tree]

name: M
dataset:
  loader: {_target_: benchmarks.data.medium, rows: 30000}
  positive: 1
protocol: {folds: 10, repeats: 1}
classifiers:
  logistic:
    preprocess: &shared {impute: median, scale: standard, category_gaps: most_frequent}
  nb:
    estimator: {_target_: sklearn.naive_bayes.GaussianNB}
    preprocess: *shared
  tree:
    estimator: {max_depth: 8, random_state: 0}
    preprocess: *shared
  hgb:
    estimator: {_target_: sklearn.ensemble.HistGradientBoostingClassifier, max_iter: 30, random_state: 0}
    preprocess: *shared
