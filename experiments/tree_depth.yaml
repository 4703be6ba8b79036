# A parameter sweep: training accuracy climbs with depth while test accuracy levels off.
# logistic is not swept, so it is fitted and entered once.
defaults:
  - override /classifiers: [tree, logistic]

name: tree_depth
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      classifiers.tree.estimator.max_depth: 1,2,3,5,8
