# Two interleaved half circles.
source: loader
name: moons
loader:
  _target_: sklearn.datasets.make_moons
  n_samples: 400
  noise: 0.3
  random_state: ${seed}
