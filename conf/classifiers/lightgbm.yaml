# LightGBM with native categories. It needs the extra [boosters].
lightgbm:
  estimator:
    _target_: lightgbm.LGBMClassifier
  preprocess:
    encode: native
    max_words: 500
