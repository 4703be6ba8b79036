# With 10% positives, always answering "no" is 90% accurate. The weighted model is the least
# accurate here, yet it alone finds most positives.
defaults:
  - override /dataset: rare_positives
  - override /classifiers: [majority, logistic]

name: imbalance
classifiers:
  weighted:
    estimator:
      _target_: sklearn.linear_model.LogisticRegression
      class_weight: balanced
    preprocess:
      scale: standard
metrics: [balanced_accuracy, accuracy, recall, precision, f1, roc_auc, average_precision]
rank_by: balanced_accuracy
