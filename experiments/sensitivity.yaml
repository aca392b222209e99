description: How cme's success on non-syn1 moves with both ridges, each bandwidth and eta.
benchmarks: [non-syn1]
methods:
  - name: cme                      # 0.2, 0.5, 1, 2 and 5 times the default, as in the paper
    grid:
      ridge_h: [2e-4, 5e-4, 1e-3, 2e-3, 5e-3]
      ridge_x: [2e-4, 5e-4, 1e-3, 2e-3, 5e-3]
  # One parameter at a time, with the others at their defaults.
  - {name: cme, grid: {bandwidth_x: [0.125, 0.25, 0.5, 1, 2, 4, 8]}}
  - {name: cme, grid: {bandwidth_u: [0.125, 0.25, 0.5, 1, 2, 4, 8]}}
  - {name: cme, grid: {bandwidth_a: [0.125, 0.25, 0.5, 1, 2, 4, 8]}}
  - {name: cme, grid: {eta: [1, 2, 5, 10, 20, 50]}}
seeds: 10
n_train: 1000
contexts: 50
draws: 2000
figures: [ridge-grid, parameter-curves]
