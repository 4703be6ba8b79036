# Arguments are chosen inside each training set, so the score is that of the whole procedure.
# fits.csv lists what each split chose.
defaults:
  - override /classifiers: [logistic, knn, svm]

name: nested_tuning
protocol:
  repeats: 2
classifiers:
  knn:
    tune:
      space:
        n_neighbors: [1, 5, 15]
        weights: [uniform, distance]
  svm:
    tune:
      trials: 8
      space:
        C: {low: 0.1, high: 100, log: true}
        gamma: {low: 0.001, high: 0.1, log: true}
