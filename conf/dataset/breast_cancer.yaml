source: builtin
name: breast_cancer
