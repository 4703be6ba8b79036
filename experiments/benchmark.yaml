# Four classifiers over ten data sets, each a short file in conf/dataset: ranks, Friedman's
# test and a critical-difference diagram.
defaults:
  - override /classifiers: [logistic, tree, knn, forest]

name: benchmark
protocol:
  repeats: 2
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: breast_cancer,iris,wine,digits,synthetic,rare_positives,moons,circles,shells,hastie
