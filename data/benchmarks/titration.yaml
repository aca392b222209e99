description: A first dose shows how a patient responds, and a second can only add to it; nonlinear.
variables:
  weight: uniform(50, 100)
  response: lognormal(0, 0.3)  # recorded afterwards, and unknown while dosing
  loading: clip(weight / 20 + normal(0, 1.8), 0, 8)
  level: 12 * tanh(response * loading * 7 / weight) + normal(0, 0.25)
  top_up: clip(2.6 - 0.3 * level + normal(0, 1), 0, 3)
  effect: >-
    10 * sigmoid((level + 110 * response * top_up / weight - 7) / 1.5) + normal(0, 0.3)
actions:
  loading: {min: 0, max: 8}
  top_up: {min: 0, max: 3}
stages:
  - {see: [weight], alter: [[loading]]}
  - {see: [level], alter: [[top_up]]}
goal: [4.2 <= effect <= 5.8]
