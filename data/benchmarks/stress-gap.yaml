description: Only two doses were given. Halfway looks ideal, but any dose has the full effect.
variables:
  x: normal(0, 1)
  dose: 8 * bernoulli(0.5)
  y: 1.6 * (dose > 0) + 0.1 * x + normal(0, 0.4)
context: [x]
actions: {dose: {min: 0, max: 8}}
goal: [0.5 <= y <= 1.3]
