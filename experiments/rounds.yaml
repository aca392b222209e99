description: Rounds that are judged on their mean, on the benchmarks of MUR and on a nonlinear one of ours.
benchmarks:
  - {name: lagged-syn, grid: {horizon: [1, 5, 9], laplace: [0, 1]}}
  - {name: bermuda-lagged, grid: {horizon: [1, 5, 9], laplace: [0, 1]}}
  - fishery
methods:
  - no-action
  - {name: micns, benchmarks: ["bermuda-lagged[horizon=9, laplace=0]"]}  # round by round
  - gmur
  - farmur
  - name: cme-chain
    benchmarks: ["lagged-syn[horizon=9, laplace=0]", "bermuda-lagged[horizon=9, laplace=0]", fishery]
  - oracle
seeds: 5
contexts: 50
draws: 100
per_benchmark:  # fewer episodes where cme-chain plays
  "lagged-syn[horizon=9, laplace=0]": {draws: 20}
  "bermuda-lagged[horizon=9, laplace=0]": {draws: 20}
  fishery: {draws: 20}
figures: [regret]
published: {no-action: no-action, micns: micns, gmur: gmur, farmur: farmur}
