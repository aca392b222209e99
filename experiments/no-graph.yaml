description: Deciding without the graph. olem-rh and cme-chain learn it; the other methods are told it.
benchmarks: [bermuda, lin-syn1, bank, non-syn1, non-syn2, bermuda-joint]
methods:
  - no-action
  - olem-rh
  - {name: olem-rh, label: olem-rh-gaussian, params: {entropy: gaussian}}
  - {name: qwz23, benchmarks: [bermuda-joint]}
  - name: grad-rh
    per_benchmark: {bermuda: {form: linear}, lin-syn1: {form: linear}, bermuda-joint: {form: linear}}
  - {name: cme-chain, label: cme-chain-learn, params: {graph: learn}}
  - cme-chain
  - oracle
seeds: 10
contexts: 20
draws: 2000
per_benchmark: {bermuda-joint: {contexts: 50}}
figures: [regret]
published: {olem-rh: olem-rh, grad-rh: grad-rh, qwz23: qwz23}
