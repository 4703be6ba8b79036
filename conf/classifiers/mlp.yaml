# A small neural network.
mlp:
  estimator:
    _target_: sklearn.neural_network.MLPClassifier
    hidden_layer_sizes: [100]
    alpha: 0.0001
    learning_rate_init: 0.001
    max_iter: 500
  preprocess:
    impute: median
    scale: standard
