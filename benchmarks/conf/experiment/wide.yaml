# @package _global_
defaults:
  - override /dataset: file
  - override /protocol: kfold
  - override /classifiers: [logistic, knn]

name: wide
dataset: {target: label, positive: 1}
protocol: {folds: 5}
tracking: {enabled: false}
classifiers:
  logistic:
    preprocess: &shared {scale: standard}
  knn:
    preprocess: *shared
