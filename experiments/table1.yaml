description: The paper's Table 1, with tuned cme, cme-chain and the oracle beside it.
benchmarks: [bermuda, lin-syn1, bank, non-syn1, non-syn2, nhanes]
methods:
  - no-action
  - qwz23
  - micns
  - care
  - name: grad-rh                  # linear on the linear benchmarks, as its authors ran it
    per_benchmark: {bermuda: {form: linear}, lin-syn1: {form: linear}}
  - cme
  - name: cme
    label: cme-tuned               # the winners of the `tuning` experiment, on seeds of its own
    per_benchmark:
      bermuda: {bandwidth_x: 3.1, bandwidth_u: 1.9, bandwidth_a: 1.1, ridge_h: 0.0019, ridge_x: 0.0026, eta: 0.94, standardize: false}
      lin-syn1: {bandwidth_x: 6.6, bandwidth_u: 9.3, bandwidth_a: 0.077, ridge_h: 0.0054, ridge_x: 0.00055, eta: 7.0, standardize: false}
      bank: {bandwidth_x: 8.8, bandwidth_u: 5.7, bandwidth_a: 0.76, ridge_h: 1.1e-05, ridge_x: 0.0022, eta: 32.0, standardize: false}
      non-syn1: {bandwidth_x: 0.21, bandwidth_u: 8.5, bandwidth_a: 0.47, ridge_h: 0.16, ridge_x: 0.0013, eta: 8.5, standardize: false}
      non-syn2: {bandwidth_x: 0.36, bandwidth_u: 0.81, bandwidth_a: 0.27, ridge_h: 4.3e-05, ridge_x: 0.078, eta: 3.3, standardize: true, adjust_for: graph}
      nhanes: {bandwidth_x: 7.4, bandwidth_u: 0.56, bandwidth_a: 3.0, ridge_h: 8.5e-06, ridge_x: 2.5e-05, eta: 1.4, standardize: true}
  - cme-chain
  - oracle
seeds: 20
contexts: 50
draws: 2000
per_benchmark: {nhanes: {seeds: 10, contexts: 10}}
figures: [regret]
published:
  no-action: no-action
  qwz23: qwz23
  micns: micns
  care: care
  grad-rh: grad-rh
  cme: cme
  cme-tuned: cme
