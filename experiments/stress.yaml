description: Ten problems with what the paper's benchmarks lack, from noise that the action reshapes to a cliff beyond the data.
benchmarks:
  - stress-scale
  - stress-shape
  - stress-peaks
  - stress-sequence
  - stress-shared
  - stress-reversal
  - stress-units
  - stress-binary
  - stress-wide
  - stress-cliff
methods: [no-action, care, grad-rh, cme, cme-chain, oracle]
seeds: 10
contexts: 30
draws: 10000                       # coverage is judged against this estimate of the truth
figures: [regret, calibration]
