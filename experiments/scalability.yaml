description: Success, time and peak memory of cme against the number of rows and the rank, exact beside low-rank.
benchmarks: [non-syn1]
methods:
  - {name: cme, label: exact, params: {rank: exact}, max_n_train: 10000}
  - {name: cme, label: auto}
  - {name: cme, grid: {rank: [16, 64, 256]}}
n_train: [1000, 4000, 10000, 100000, 1000000]
seeds: 3
measure_memory: true
figures: [scalability]
