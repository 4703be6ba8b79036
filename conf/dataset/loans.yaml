# Made-up loan applications, with amounts, ages and a column to audit.
source: loader
name: loans
target: outcome
loader:
  _target_: harness.examples.make_loans
  n_rows: 3000
  seed: ${seed}
