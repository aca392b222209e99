description: Three shares that always added up to 100. Any other total spoils the batch.
variables:
  g1: gamma(3, 1)
  g2: gamma(3, 1)
  g3: gamma(3, 1)
  a: 100 * g1 / (g1 + g2 + g3)
  b: 100 * g2 / (g1 + g2 + g3)
  c: 100 * g3 / (g1 + g2 + g3)
  x: normal(0, 1)
  y: >-
    0.08 * a + 0.06 * b + 0.03 * c - 0.002 * (a - 40)**2 - 0.0004 * (c - 15)**2
    - 0.1 * abs(a + b + c - 100) + 0.3 * x + normal(0, 0.5)
hidden: [g1, g2, g3]
context: [x]
actions:
  a: {min: 0, max: 100}
  b: {min: 0, max: 100}
  c: {min: 0, max: 100}
mutual: [[a, b, c]]
goal: [y >= 6]
