description: The past action was a curved formula of the context, and does nothing.
variables:
  x: uniform(-2, 2)
  a: round(100 * (2 - 2 * abs(x)**1.5 / 1.5)) / 100
  y: 0.6 * abs(x)**1.5 + 0 * a + normal(0, 0.5)
context: [x]
actions: {a: {min: -2, max: 2}}
goal: [y >= 1]
