# 5 folds, repeated 5 times.
name: repeated_kfold
