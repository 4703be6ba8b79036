# Three nested shells in four dimensions.
source: loader
name: shells
loader:
  _target_: sklearn.datasets.make_gaussian_quantiles
  n_samples: 450
  n_features: 4
  random_state: ${seed}
