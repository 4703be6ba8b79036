# Logistic regression on standardised features.
logistic:
  estimator:
    _target_: sklearn.linear_model.LogisticRegression
    C: 1.0
    class_weight: null
    max_iter: 1000
  preprocess:
    impute: median
    scale: standard
