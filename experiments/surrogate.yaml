study: surrogate
description: The probit surrogate, and a triangular goal whose centre is not the best aim.
corners: [[0, 0], [4, 0], [1.5, 4]]
noise: [1.2, 0.15]                 # the standard deviations of the two outcomes
correlation: 0.3
etas: [1, 2, 3, 5, 10, 20, 50]
