description: Only cases above a cut-off were treated, and the others would be harmed.
variables:
  x: normal(0, 1)
  a: x > 0.2
  y: 0.4 + 0.5 * x + a * where(x > 0.2, 0.9, -0.9) + normal(0, 0.5)
context: [x]
actions: {a: {values: [0, 1]}}
goal: [y >= 1]
