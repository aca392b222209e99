benchmarks: [bank, derived.yaml]
methods: [no-action, {name: cme, label: "=cme"}, oracle]
seeds: 2
n_train: 100
contexts: 3
draws: 200
