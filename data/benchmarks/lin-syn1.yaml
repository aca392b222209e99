description: Linear, with two outcomes that pull against each other.
variables:
  X1: normal(0, sqrt(0.1))
  X2: normal(0, sqrt(0.1))
  U2: 10 * X2 + normal(0, sqrt(0.1))
  A1: 10 * X1 + normal(0, sqrt(0.1))
  U1: 0.5 * A1 + 1.3 * U2 + normal(0, sqrt(0.1))
  A2: 2 * A1 + 0.4 * U2 + normal(0, sqrt(0.1))
  Y1: -A1 + 0.9 * A2 + normal(0, sqrt(0.1))
  Y2: 1.6 * A1 - 0.9 * A2 + normal(0, sqrt(0.1))
context: [X1, X2]
actions:
  A1: {min: -3, max: 3}
  A2: {min: -3, max: 3}
goal:
  - 0 <= Y1 <= 2
  - 0 <= Y2 <= 2
