# Synthetic data with 10% positives that overlap the rest.
source: synthetic
name: rare_positives
rows: 1000
weights: [0.9, 0.1]
separation: 0.7
