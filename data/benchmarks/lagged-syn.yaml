description: A linear system over nine rounds whose two mean outcomes must hit a disc; from MUR.
# Follows Du, Qin, Wang and Zhou (2025) and their code. The paper's actions have no bounds, and
# these do not bind. See docs/stages.md.
parameters:
  horizon: 9  # the paper's L + 1
  laplace: 0  # 1 for Laplace noise of the same variances
variables:
  shared: (1 - laplace) * normal(0, sqrt(1.6))  # the covariance of Z3 and Z4
  X1: >-
    -0.6 * prev(Y2)
    + sqrt(4) * where(laplace, laplace(0, sqrt(0.5)), normal())
  X2: >-
    -0.6 * prev(Y1)
    + sqrt(4) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Z1: >-
    X2 + 0.6 * prev(X2)
    + sqrt(6) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Z2: >-
    X1 + 0.6 * prev(X1)
    + sqrt(6) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Z3: >-
    0.5 * Z1 + 1.3 * Z2 + 0.7 * prev(Z2) + shared
    + where(laplace, laplace(0, sqrt(3 / 2)), normal(0, sqrt(3 - 1.6)))
  Z4: >-
    2 * Z1 + 0.4 * Z2 + 0.2 * prev(Z2) + shared
    + where(laplace, laplace(0, sqrt(6 / 2)), normal(0, sqrt(6 - 1.6)))
  Y1: >-
    -Z1 + 0.9 * Z4 + 0.3 * prev(Z4)
    + sqrt(4) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Y2: >-
    1.6 * Z1 - 0.5 * Z4
    + sqrt(12) * where(laplace, laplace(0, sqrt(0.5)), normal())
hidden: [shared]
context: [X1, X2]
actions:
  Z1: {min: -100, max: 100}
  Z2: {min: -100, max: 100}
  Z3: {min: -100, max: 100}
  Z4: {min: -100, max: 100}
rounds: horizon
goal: [(Y1 - 1.2)**2 + (Y2 - 1.5)**2 <= 0.64]
draws: 40
