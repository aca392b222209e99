description: Deciding in stages, on the benchmarks of MSR and InP and on four nonlinear ones of ours.
benchmarks:
  [bermuda-staged, ride-hailing, trader, farmer, doctor, titration, prospecting, reservoir, brewing]
methods:
  - no-action
  - {name: qwz23, benchmarks: [bermuda-staged, ride-hailing]}  # decides in advance
  - cme                                                        # decides in advance
  - msr
  - {name: msr, label: msr-lookahead, params: {lookahead: true}}
  - inp
  - cme-chain
  - oracle
seeds: 5
contexts: 30
draws: 50
per_benchmark:
  trader: &binary {n_train: 10000, draws: 2000}
  farmer: *binary
  doctor: *binary
figures: [regret]
published:
  no-action: no-action
  qwz23: two-at-once
  cme: alter-all
  msr: msr
  msr-lookahead: msr
  inp: inp
