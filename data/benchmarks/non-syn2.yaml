description: Quadratic mechanisms, in which the first action causes the second one's confounder.
variables:
  X1: uniform(0, 1)
  X2: uniform(0, 1)
  A1: X1 - X2 + 0.2 * X1**2 - 0.2 * X2**2 + 0.1 * X1 * X2 + normal(0, 0.1)
  U1: >-
    -X1 + 2 * X2 + 3 * A1 - 0.2 * X1**2 + 0.4 * X2**2 + 0.6 * A1**2
    + 0.1 * (X1 * X2 + X1 * A1 + X2 * A1) + normal(0, 0.1)
  U2: -X1 + 4 * U1 - 0.2 * X1**2 + 0.8 * U1**2 + 0.1 * X1 * U1 + normal(0, 0.1)
  A2: >-
    -X1 - 0.5 * X2 + 0.3 * U1 - 0.2 * X1**2 - 0.1 * X2**2 + 0.06 * U1**2
    + 0.1 * (X1 * X2 + X1 * U1 + X2 * U1) + normal(0, 0.1)
  Y1: >-
    0.5 + (0.2 * (X1 + X1**2) - 5 * (U1 + U1**2) - (U2 + U2**2) + 5 * (A2 + A2**2)) / 60
    + 0.5 * (X1 * U1 + X1 * U2 + X1 * A2 + U1 * U2 + U1 * A2 + U2 * A2) + normal(0, 0.1)
context: [X1, X2]
actions:
  A1: {min: -1, max: 1}
  A2: {min: -1, max: 1}
goal: [0.9 <= Y1 <= 1.5]
