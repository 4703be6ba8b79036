# One decision tree.
tree:
  estimator:
    _target_: sklearn.tree.DecisionTreeClassifier
    criterion: gini
    max_depth: null
    min_samples_leaf: 1
    ccp_alpha: 0.0
    class_weight: null
  preprocess:
    impute: median
