# CatBoost with native categories. It needs the extra [boosters].
catboost:
  estimator:
    _target_: catboost.CatBoostClassifier
  preprocess:
    encode: native
    max_words: 500
