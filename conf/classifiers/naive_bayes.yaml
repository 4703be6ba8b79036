# Naive Bayes, with a model of its own for numbers, categories and words.
naive_bayes:
  estimator:
    _target_: harness.NaiveBayes
    alpha: 1.0
    var_smoothing: 0.001
  preprocess: none
