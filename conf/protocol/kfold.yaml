# 10 folds.
name: kfold
