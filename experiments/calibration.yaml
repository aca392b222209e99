description: Claimed against true success on the five equation-based benchmarks, with the coverage of the intervals.
benchmarks: [bermuda, lin-syn1, bank, non-syn1, non-syn2]
methods: [care, cme, cme-chain]
seeds: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
contexts: 30
draws: 20000                       # coverage is judged against this estimate of the truth
figures: [calibration]
