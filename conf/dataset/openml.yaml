# A data set from OpenML: set dataset.id or dataset.name.
source: openml
