# XGBoost with native categories. It needs the extra [boosters].
xgboost:
  estimator:
    _target_: xgboost.XGBClassifier
  preprocess:
    encode: native
    max_words: 500
