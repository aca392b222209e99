description: Regret against the number of training rows.
benchmarks: [bermuda, lin-syn1, bank, non-syn1, non-syn2, stress-peaks]
methods: [care, cme, cme-chain]
n_train: [100, 300, 1000, 3000, 10000]
seeds: 5
contexts: 20
figures: [learning-curves]
