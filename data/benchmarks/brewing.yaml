description: Yeast, temperature and dilution in turn, each after a reading, for two outcomes; nonlinear.
variables:
  sugar: uniform(12, 18)
  vigour: normal()  # recorded afterwards
  yeast: clip(0.06 * sugar + 0.1 * vigour + normal(0, 0.45), 0.1, 2)
  activity: 2 * yeast / (0.8 + yeast) * exp(0.35 * vigour) + normal(0, 0.05)
  temperature: clip(23 - activity + normal(0, 5), 10, 26)
  alcohol: >-
    0.5 * sugar * (1 - exp(-1.3 * activity * exp((temperature - 18) / 9))) + normal(0, 0.25)
  dilution: clip(0.01 * (alcohol - 8) + exponential(0.09), 0, 0.3)
  strength: alcohol * (1 - dilution) + normal(0, 0.12)
  taste: >-
    8 - 1.2 * yeast**2 - 1.5 * sigmoid((temperature - 21) / 1.5) - 5 * dilution + normal(0, 0.3)
actions:
  yeast: {min: 0.1, max: 2}
  temperature: {min: 10, max: 26}
  dilution: {min: 0, max: 0.3}
stages:
  - {see: [sugar], alter: [[yeast]]}
  - {see: [activity], alter: [[temperature]]}
  - {see: [alcohol], alter: [[dilution]]}
goal: [4.75 <= strength <= 5.25, taste >= 5.8]
