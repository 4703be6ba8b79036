source: openml
