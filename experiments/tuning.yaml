study: tuning
description: The search behind tuned cme, on seeds that no reported table uses.
time_limit: 3600
benchmarks:                        # each search starts from cme's defaults and from `starts`
  bermuda:
    generations: 3
    starts:
      - {bandwidth_x: 8, bandwidth_u: 2, bandwidth_a: 1, ridge_h: 0.01}
      - {bandwidth_x: 2, bandwidth_u: 2, bandwidth_a: 2, ridge_h: 0.1}
  lin-syn1:
    generations: 8
    starts:
      - {bandwidth_x: 8, bandwidth_u: 8, bandwidth_a: 0.12, ridge_h: 0.1}
  bank:
    generations: 6
    starts:
      - {bandwidth_x: 8, bandwidth_u: 8, bandwidth_a: 0.5, ridge_h: 1e-4}
  non-syn1:
    generations: 8
    starts:
      - {bandwidth_x: 0.25, bandwidth_u: 8, bandwidth_a: 0.5, ridge_h: 0.1}
  non-syn2:
    generations: 20
    starts:
      - {bandwidth_x: 0.25, bandwidth_a: 0.12, ridge_h: 1e-4}
      - {bandwidth_x: 0.12, bandwidth_a: 0.15, ridge_h: 1e-3}
  nhanes:
    generations: 4
n_train: 1000
first_seed: 1000
samples: 24
search: {seeds: 4, contexts: 32, draws: 256}
confirm: {seeds: 20, contexts: 100, draws: 500}
