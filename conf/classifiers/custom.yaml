# Your own: set classifiers.custom.estimator._target_ and its arguments.
custom:
  estimator:
    _target_: null
