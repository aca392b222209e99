description: Ten context columns, some of them irrelevant, and four actions.
variables:
  x1: normal(0, 1)
  x2: 0.5 * x1 + normal(0, 0.85)
  x3: uniform(-1.7, 1.7)
  x4: normal(0, 1)
  x5: uniform(-1.7, 1.7)
  x6: normal(0, 1)
  x7: exponential(1)
  x8: normal(0, 1)
  x9: bernoulli(0.4)
  x10: normal(0, 1)
  u: 0.3 * x4 + normal(0, 1)
  a1: 0.3 * x1 + 0.3 * u + normal(0, 0.7)
  a2: 0.3 * x3 - 0.3 * u + normal(0, 0.7)
  a3: 0.2 * x6 + 0.3 * a1 + normal(0, 0.7)
  a4: 0.2 * x8 + 0.2 * x10 + 0.2 * u + normal(0, 0.7)
  y: >-
    -0.5 * (a1 - 0.5 * tanh(x1 + x2))**2 - 0.4 * (a2 - 0.6 * sin(1.5 * x3))**2
    + 0.4 * tanh(a3) * x5 - 0.2 * a3**2 + 0.3 * sin(2 * a4) + 0.15 * x4 - 0.1 * x7 + 0.2 * x9
    + 0.05 * (x6 + x8 + x10) + 0.25 * u + normal(0, 0.25)
context: [x1, x2, x3, x4, x5, x6, x7, x8, x9, x10]
actions:
  a1: {min: -1.5, max: 1.5}
  a2: {min: -1.5, max: 1.5}
  a3: {min: -1.5, max: 1.5}
  a4: {min: -1.5, max: 1.5}
goal: [y >= 0.2]
