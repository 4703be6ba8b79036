# 50 bootstraps: the out-of-bag estimate, and the .632 family beside it.
name: bootstrap
