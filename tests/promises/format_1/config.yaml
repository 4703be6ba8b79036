defaults:
- schema
- _self_
name: demo
seed: 0
dataset:
  source: synthetic
  name: null
  path: null
  test_path: null
  loader: null
  target: null
  positive: null
  costs:
    fn: 3
  group: null
  group_pattern: null
  time: null
  fold: null
  merge_labels: true
  missing_labels: null
  drop: []
  numeric: []
  categorical: []
  date: []
  text: []
  missing: null
  decimal: null
  date_order: null
  format: null
  encoding: null
  separator: null
  quoting: null
  header: null
  skip_rows: null
  skip_footer: null
  sheet: null
  index_base: null
  probabilities: null
  id: null
  version: null
  rows: 40
  features: 6
  informative: null
  classes: null
  weights: null
  separation: null
  noise: null
protocol:
  name: repeated_kfold
  folds: 2
  repeats: 2
  test_size: null
  stratify: null
threshold: auto
metrics: null
rank_by: null
level: 0.95
interval: auto
train_scores: true
compare:
  test: auto
  alpha: null
  alternative: two-sided
  adjust: holm
  margin: null
  baseline: null
  gate: null
  working: false
final_model: none
executor:
  name: local
  workers: null
  timeout: null
  address: null
tracking:
  enabled: false
  uri: null
cache:
  enabled: true
  dir: outputs/cache
limits:
  megabytes: 4096
  columns: 100000
  classes: 1000
  fits: 100000
classifiers:
  logistic:
    estimator:
      _target_: sklearn.linear_model.LogisticRegression
      C: 1.0
      class_weight: null
      max_iter: 1000
    preprocess:
      impute: median
      scale: standard
  tree:
    estimator:
      _target_: sklearn.tree.DecisionTreeClassifier
      criterion: gini
      max_depth: null
      min_samples_leaf: 1
      ccp_alpha: 0.0
      class_weight: null
    preprocess:
      impute: median
