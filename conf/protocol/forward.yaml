# 5 blocks in time order, each tested on a model of all before it.
name: forward
