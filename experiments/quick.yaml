description: A first look, in under a minute, at the kernel methods and a linear rival on the five equation-based benchmarks.
benchmarks: [bermuda, lin-syn1, bank, non-syn1, non-syn2]
methods: [no-action, care, cme-single, cme, cme-chain, oracle]
seeds: 3
contexts: 20
draws: 1000
