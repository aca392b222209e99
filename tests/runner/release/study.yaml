study: surrogate
corners: [[0, 0], [4, 0], [1.5, 4]]
noise: [1.2, 0.15]
correlation: 0.3
etas: [1, 10]
