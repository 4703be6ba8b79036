# 569 tumours, malignant or benign.
source: builtin
name: breast_cancer
