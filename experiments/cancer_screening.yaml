# A missed cancer costs ten false alarms, so decisions follow the costs and cost ranks.
# Add threshold=model to see what the classifiers' own decisions would cost.
defaults:
  - override /dataset: breast_cancer
  - override /classifiers: [majority, logistic, naive_bayes, forest]

name: cancer_screening
dataset:
  positive: malignant
  costs: {fn: 10, fp: 1}
metrics: [cost, recall, precision, specificity, accuracy, roc_auc]
