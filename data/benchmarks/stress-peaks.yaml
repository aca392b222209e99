description: A two-peaked outcome, whose mean lies in the gap; one action moves it, one picks a peak.
variables:
  x: uniform(-1, 1)
  u: normal(0, 1)
  shift: 0.3 * x + 0.3 * u + normal(0, 0.7)
  lean: 0.4 * u + normal(0, 0.8)
  y: >-
    shift + 0.4 * sin(2 * x) + 0.1 * u - 0.3 * lean**2
    + where(bernoulli(sigmoid(1.2 * lean + x)), 1, -1) + normal(0, 0.15)
context: [x]
actions:
  shift: {min: -1.5, max: 1.5}
  lean: {min: -1.5, max: 1.5}
goal: [0 <= y <= 0.7]
