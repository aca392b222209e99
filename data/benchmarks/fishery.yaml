description: Five seasons of fishing, in which a large catch now leaves less to grow; nonlinear.
parameters: {horizon: 5}
variables:
  stock: >-
    (0.03 + 2.2 * prev(left) / (1 + 1.4 * prev(left))) * lognormal(0, 0.3)
  effort: clip(0.5 + 0.4 * stock + normal(0, 0.6), 0, 2)
  left: stock * exp(-effort * lognormal(0, 0.1))
  profit: 10 * (stock - left) - 1.2 * effort + normal(0, 0.2)
start: {left: 0.5}
context: [stock]
actions:
  effort: {min: 0, max: 2}
rounds: horizon
goal: [profit >= 1.2]
draws: 40
