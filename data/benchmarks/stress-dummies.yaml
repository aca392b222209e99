description: One choice among three, saved as two yes-or-no columns. Both at once cancel.
variables:
  x: normal(0, 1)
  call: bernoulli(0.33)
  letter: (1 - call) * bernoulli(0.5)
  y: 0.8 * call + 0.5 * letter - 1.3 * call * letter + 0.3 * x + normal(0, 1)
context: [x]
actions: {call: {values: [0, 1]}, letter: {values: [0, 1]}}
goal: [y >= 1]
