# A search with Optuna for an SVM's two arguments, beside a logistic regression that stays fixed.
# It needs: pip install hydra-optuna-sweeper
defaults:
  - override /classifiers: [svm, logistic]
  - override /hydra/sweeper: optuna

name: optuna_search
rank_by: roc_auc
metrics: [roc_auc, accuracy]
hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 20
    n_jobs: 1
    direction: maximize
    sampler:
      seed: 0
    params:
      ++classifiers.svm.estimator.C: tag(log, interval(0.01, 1000))
      ++classifiers.svm.estimator.gamma: tag(log, interval(0.0001, 1))
