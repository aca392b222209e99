description: cme-chain with one part switched off at a time.
benchmarks: [non-syn1, non-syn2, stress-scale, stress-shape, stress-peaks, stress-shared, stress-cliff]
methods:
  - cme-chain
  - {name: cme-chain, label: linear, params: {nonlinear: false}}
  - {name: cme-chain, label: no trees, params: {trees: false}}
  - {name: cme-chain, label: fixed shape, params: {noise: scale}}
  - {name: cme-chain, label: fixed noise, params: {noise: constant}}
  - {name: cme-chain, label: no shared noise, params: {shared_noise: false}}
  - {name: cme-chain, label: no caution, params: {caution: false}}
seeds: 5
contexts: 20
figures: [regret]
