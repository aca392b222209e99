description: The small experiment that CI compares with .ci/reference. `make gate-reference` renews that.
benchmarks: [bermuda, bank, non-syn1, stress-binary, doctor]
methods:
  - care
  - micns
  - qwz23
  - {name: grad-rh, per_benchmark: {bermuda: {form: linear}}}
  - cme
  - cme-chain
  - {name: inp, benchmarks: [doctor]}
seeds: 4
n_train: 500
contexts: 10
draws: 1000
