# A credit model's validation: who catches most defaults at 5% false alarms, what that costs at the
# lender's own default rate, whether it is worse for some applicants, and whether it holds on rows
# that were set aside. The applicants are made up, and the sample holds extra defaults.
defaults:
  - override /dataset: loans
  - override /classifiers: [majority, logistic, boosting]

name: credit_validation
dataset:
  positive: default
  prevalence: 0.08
  costs: {fn: amount, fp: 2000}
  drop: [sex]
threshold: {fpr: 0.05}
metrics: [recall, fpr, precision, selection_rate, cost, roc_auc, recall_at_fpr_0.05]
slices: {sex: null, age: [30, 60]}
compare:
  gate: logistic
  at_least: {roc_auc: 0.7}
  at_most: {fpr: 0.08}
  fail_on: [leak, duplicates, final_test_worse]
final_test:
  size: 0.2
final_model: best
