# 178 wines of three cultivars.
source: builtin
name: wine
