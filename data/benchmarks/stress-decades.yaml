description: A concentration that spans seven orders of magnitude.
variables:
  x: normal(0, 1)
  dose: 10**uniform(-8, -1)
  y: 60 * exp(-(log(dose) / log(10) + 4.5)**2 / 1.5) + 3 * x + normal(0, 5)
context: [x]
actions: {dose: {min: 1e-8, max: 0.1}}
goal: [y >= 50]
