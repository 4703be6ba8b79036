# The plain methods of a first course, with the working shown: 10-fold, Wilson, paired t.
defaults:
  - override /classifiers: [logistic, tree]
  - override /protocol: kfold

name: textbook
interval: wilson
compare:
  test: paired_t
  adjust: none
  working: true
