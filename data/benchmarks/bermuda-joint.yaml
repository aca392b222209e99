description: Bermuda as the Grad-Rh paper sets it, with more noise and all five actions set together.
# Slopes are least squares on the standardised observations of Andersson and Bates (2018),
# BCO-DMO dataset 720788. See docs/benchmarks.md.
variables:
  Light: normal(0, sqrt(0.05))
  Nut: normal(0, sqrt(0.05))
  Temp: 0.0834 * Light + normal(0, sqrt(0.05))
  Sal: -0.4810 * Temp + normal(0, sqrt(0.05))
  DIC: 0.4777 * Sal + normal(0, sqrt(0.05))
  TA: 0.5458 * Sal + normal(0, sqrt(0.05))
  Omega: 0.5182 * Temp + 0.0351 * Sal - 1.1057 * DIC + 1.6104 * TA + normal(0, sqrt(0.05))
  Chla: -0.1511 * Light - 0.0445 * Temp - 0.0769 * Nut + normal(0, sqrt(0.05))
  pHsw: -0.7483 * Temp + 0.0130 * Sal - 0.5880 * DIC + 0.7676 * TA + normal(0, sqrt(0.05))
  CO2: 0.8613 * Temp + 0.0405 * Sal + 0.5700 * DIC - 0.5963 * TA + normal(0, sqrt(0.05))
  NEC: >-
    0.0322 * Light + 5.2277 * Temp - 2.3436 * Omega + 0.1318 * Chla + 0.0988 * Nut
    + 2.0493 * pHsw - 2.5146 * CO2 + normal(0, sqrt(0.05))
context: [Light, Temp, Sal]
actions:
  DIC: {min: -1, max: 1}
  TA: {min: -1, max: 1}
  Omega: {min: -1, max: 1}
  Chla: {min: -1, max: 1}
  Nut: {min: -1, max: 1}
goal: [0.5 <= NEC <= 2]
