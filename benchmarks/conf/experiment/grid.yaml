# @package _global_
defaults:
  - override /dataset: loader
  - override /classifiers: [boosting]

name: grid
dataset:
  loader: {_target_: benchmarks.data.for_grid, seed: 0}
  positive: 1
classifiers:
  boosting:
    estimator: {random_state: 0}
