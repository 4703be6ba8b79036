# 150 flowers of three species.
source: builtin
name: iris
