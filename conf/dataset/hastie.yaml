# Inside or outside a sphere in ten dimensions.
source: loader
name: hastie
loader:
  _target_: sklearn.datasets.make_hastie_10_2
  n_samples: 600
  random_state: ${seed}
