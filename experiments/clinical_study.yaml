# A clinical prediction study: does measuring texture add to a diagnosis from a tumour's size and
# smoothness, are the probabilities right, is acting on them worth it, and would more patients help?
defaults:
  - override /dataset: breast_cancer
  - override /classifiers: []

name: clinical_study
dataset:
  positive: malignant
classifiers:
  with_texture:
    estimator:
      _target_: sklearn.linear_model.LogisticRegression
    preprocess:
      scale: standard
    columns: [mean radius, mean smoothness, mean texture]
  without_texture:
    estimator: ${classifiers.with_texture.estimator}
    preprocess: ${classifiers.with_texture.preprocess}
    columns: [mean radius, mean smoothness]
  calibrated_svm:
    estimator:
      _target_: sklearn.svm.SVC
    preprocess:
      scale: standard
    columns: ${classifiers.with_texture.columns}
    calibrate: sigmoid
threshold: {recall: 0.95}
rank_by: roc_auc
metrics:
  [roc_auc, recall, specificity, ppv, npv, lr_positive, lr_negative, brier, calibration_slope,
   calibration_intercept, net_benefit_0.1]
compare:
  baseline: without_texture
slices: [mean smoothness]
learning_curve: true
