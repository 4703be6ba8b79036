# Always the commonest class: the score to beat.
majority:
  estimator:
    _target_: sklearn.dummy.DummyClassifier
    strategy: prior
  preprocess:
    impute: median
