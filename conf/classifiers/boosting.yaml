# Gradient-boosted trees.
boosting:
  estimator:
    _target_: sklearn.ensemble.HistGradientBoostingClassifier
    learning_rate: 0.1
    max_iter: 100
    max_depth: null
    max_leaf_nodes: 31
    l2_regularization: 0.0
    class_weight: null
  preprocess:
    max_words: 500
