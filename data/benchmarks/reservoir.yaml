description: Stored water takes up land, and pays only if released once the rain is known; nonlinear.
variables:
  forecast: uniform(0, 1)
  soil: normal()  # recorded afterwards
  storage: clip(3.5 - 2 * forecast + 0.5 * soil + normal(0, 1.3), 0, 6)
  rain: gamma(5, 0.4 + 0.6 * forecast)
  release: beta(1.2, 1.2)  # the share of the stored water
  water: rain + storage * release + normal(0, 0.2)
  crop: >-
    (10 - 0.45 * storage) * exp(-((water - 6 + 0.3 * soil) / 2.5)**2) + normal(0, 0.3)
actions:
  storage: {min: 0, max: 6}
  release: {min: 0, max: 1}
stages:
  - {see: [forecast], alter: [[storage]]}
  - {see: [rain], alter: [[release]]}
goal: [crop >= 7.5]
