description: The action raises the outcome's mean, but also the scale of its noise.
variables:
  x: uniform(-1, 1)
  u: normal(0, 1)
  a: 0.4 * x + 0.4 * u + normal(0, 0.7)
  y: 0.6 * tanh(a) + 0.3 * x + 0.15 * u + (0.1 + 0.9 * sigmoid(3 * (a - 0.8 - 0.4 * x))) * normal(0, 1)
context: [x]
actions: {a: {min: -2, max: 2}}
goal: [0 <= y <= 1.2]
