# 2 folds, repeated 5 times.
name: five_by_two
