description: A nonlinear outcome whose goal lies at its peak, with a skewed confounder.
variables:
  X: uniform(-1, 1)
  U: exponential(1)
  A1: 0.8 * X + 0.2 * U + normal(0, 0.5)
  A2: 0.5 * sin(U) + normal(0, 0.5)
  Y: 1.5 - (A1 - X)**2 - (A2 - log(U + 1))**2 + 0.2 * sin(A1 * A2) + normal(0, 0.1)
context: [X]
actions:
  A1: {min: -1, max: 1}
  A2: {min: -1, max: 1}
goal: [1.5 <= Y <= 2]
