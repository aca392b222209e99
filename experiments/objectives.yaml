description: Costs, worth, a chance that is enough, quantities, constraints and a goal that is no polytope.
benchmarks: [retention, fertiliser, pricing, maintenance, staffing, coating]
methods:
  - no-action
  - {name: micns, benchmarks: [fertiliser]}
  - {name: cme, benchmarks: [retention, pricing, maintenance, staffing, coating]}
  - cme-chain
  - oracle
seeds: 5
n_train: 3000
contexts: 50
draws: 10000                       # coverage is judged against this estimate of the truth
figures: [regret, calibration]
