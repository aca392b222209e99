description: A loan's interest rate, confounded by the stability of the borrower's sector.
variables:
  X1: uniform(0, 1)                # credit score
  X2: uniform(0, 1)                # debt to income
  U1: beta(2, 2)                   # sector stability
  A2: U1 + 0.5 * X1 + 0.5 * X2 - 0.5 + normal(0, 0.2)                      # interest rate
  Y1: sigmoid(2 * U1**1.1 - 1.5 * A2 + 0.2 * X2 + 0.4) + normal(0, 0.05)   # repayment
  Y2: 0.8 * A2 + 0.5 * U1 + normal(0, 0.05)                                # return
context: [X1, X2]
actions:
  A2: {min: 0, max: 1}
goal:
  - Y1 >= 0.6
  - Y2 >= 0.3
