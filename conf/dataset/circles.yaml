# One ring inside another.
source: loader
name: circles
loader:
  _target_: sklearn.datasets.make_circles
  n_samples: 400
  noise: 0.2
  factor: 0.5
  random_state: ${seed}
