# A support vector machine. It gives scores, but no probabilities.
svm:
  estimator:
    _target_: sklearn.svm.SVC
    C: 1.0
    kernel: rbf
    gamma: scale
    class_weight: null
  preprocess:
    impute: median
    scale: standard
