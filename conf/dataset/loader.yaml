# What your own function returns: set dataset.loader._target_.
source: loader
