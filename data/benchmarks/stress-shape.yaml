description: The action turns the noise's skew from left to right, with mean and variance fixed.
variables:
  x: uniform(-1, 1)
  u: normal(0, 1)
  a: 0.3 * x + 0.4 * u + normal(0, 0.8)
  side: 2 * bernoulli(sigmoid(3 * a)) - 1
  y: 0.3 * x + 0.1 * u - 0.1 * (a - 0.5 * x)**2 + 0.6 * side * (exponential(1) - 1)
hidden: [side]
context: [x]
actions: {a: {min: -1.5, max: 1.5}}
goal: [0 <= y <= 0.8]
