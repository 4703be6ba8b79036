# The same classifiers under every protocol: the estimates agree, but their certainty does not.
defaults:
  - override /dataset: wine
  - override /classifiers: [logistic, tree, knn]

name: protocols
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: holdout,subsampling,kfold,repeated_kfold,five_by_two,loo,bootstrap
