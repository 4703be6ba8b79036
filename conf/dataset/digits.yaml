# 1,797 small images of ten digits.
source: builtin
name: digits
