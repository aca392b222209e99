description: Twelve ways in which an ordinary table misleads a method that is left free.
benchmarks:
  - stress-equal-rows
  - stress-many-levels
  - stress-rare
  - stress-formula
  - stress-cutoff
  - stress-gap
  - stress-whole
  - stress-shares
  - stress-dummies
  - stress-jump
  - stress-minority
  - stress-decades
methods: [no-action, care, cme, cme-chain, oracle]
seeds: 5
n_train: 3000
contexts: 30
draws: 10000                       # coverage is judged against this estimate of the truth
figures: [regret, calibration]
