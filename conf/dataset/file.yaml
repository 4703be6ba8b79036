# Your own file: set dataset.path and dataset.target.
source: file
