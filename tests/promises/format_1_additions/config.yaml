defaults:
- schema
- _self_
name: demo
seed: 0
dataset:
  source: file
  name: null
  path: customers.csv
  test_path: null
  loader: null
  target: churned
  positive: null
  costs:
    fn: spend
    fp: 15
  sample_weight: weight
  prevalence: 0.25
  row_id: null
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
  header_rows: null
  skip_rows: null
  skip_footer: null
  sheet: null
  member: null
  index_base: null
  probabilities: null
  id: null
  version: null
  rows: null
  features: null
  informative: null
  classes: null
  weights: null
  separation: null
  noise: null
protocol:
  name: repeated_kfold
  folds: 4
  repeats: 2
  test_size: null
  stratify: null
threshold: auto
metrics:
- roc_auc
- cost
- recall_at_fpr_0.2
- calibration_slope
rank_by: roc_auc
level: 0.95
interval: auto
train_scores: true
race: true
slices:
- region
learning_curve:
- 0.5
compare:
  test: auto
  alpha: null
  alternative: two-sided
  adjust: holm
  margin: null
  baseline: null
  gate: null
  at_least:
    roc_auc: 0.3
  at_most: null
  fail_on:
  - leak
  working: false
conservative_z:
  halvings: 10
  repeats: 15
  test_size: 0.1
nested_cv:
  folds: 5
  repeats: 10
final_test:
  path: null
  size: 0.25
  refit: false
errors:
  show_values: false
final_model: best
executor:
  name: local
  workers: null
  timeout: null
  address: null
tracking:
  enabled: false
  uri: null
  run_name: null
  register: null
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
  naive_bayes:
    estimator:
      _target_: harness.NaiveBayes
      alpha: 1.0
      var_smoothing: 0.001
    preprocess: none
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
  majority:
    estimator:
      _target_: sklearn.dummy.DummyClassifier
      strategy: prior
    preprocess:
      impute: median
