study: graphs
description: The causal graph of each built-in benchmark, as methods are shown it.
# To draw only some, or your own files, add: benchmarks: [bank, my/own.yaml]
