description: The first action causes the confounder of the second.
variables:
  x: uniform(-1, 1)
  first: 0.5 * x + normal(0, 0.7)
  state: sin(1.5 * first) + 0.4 * x + normal(0, 0.35)
  second: 0.9 * state + normal(0, 0.5)
  y: 1.2 * state - 0.8 * (second - 0.3 * x)**2 - 0.4 * first + 0.3 * state * second + normal(0, 0.2)
context: [x]
actions:
  first: {min: -1.5, max: 1.5}
  second: {min: -1.5, max: 1.5}
goal: [y >= 0.6]
