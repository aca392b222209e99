description: Two outcomes share hidden noise, and an oblique goal depends on it cancelling.
variables:
  x: uniform(-1, 1)
  u: normal(0, 1)
  shock: gamma(3, 0.3) - 0.9
  a: 0.4 * x + 0.4 * u + normal(0, 0.7)
  revenue: 1 + 0.9 * tanh(a) + 0.2 * x + 0.1 * u + shock + normal(0, 0.12)
  cost: 0.4 + 0.3 * a + 0.25 * a**2 - 0.1 * x + 0.9 * shock + normal(0, 0.12)
hidden: [shock]
context: [x]
actions: {a: {min: -2, max: 2}}
goal:
  - revenue - cost >= 0.5
  - revenue >= 1
