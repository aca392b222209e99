description: More is better wherever there are data; the bounds reach far beyond, over a cliff.
variables:
  x: uniform(-1, 1)
  u: uniform(-1, 1)
  a: 0.2 * x + 0.3 * u + uniform(-0.5, 0.5)
  y: a + 0.3 * x + 0.4 * u - 8 * maximum(a - 1.2, 0) + normal(0, 0.35)
context: [x]
actions: {a: {min: -10, max: 10}}
goal: [y >= 0.7]
