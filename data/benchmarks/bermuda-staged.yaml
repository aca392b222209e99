description: bermuda in two stages, with CO2 read between them; our reconstruction.
# MSR's own generator is not published. These are bermuda's equations. See docs/stages.md.
variables:
  Light: normal(0, sqrt(0.02))
  Nut: normal(0, sqrt(0.02))
  Temp: 0.0834 * Light + normal(0, sqrt(0.02))
  Sal: -0.4810 * Temp + normal(0, sqrt(0.02))
  DIC: 0.4777 * Sal + normal(0, sqrt(0.02))
  TA: 0.5458 * Sal + normal(0, sqrt(0.02))
  Omega: 0.5182 * Temp + 0.0351 * Sal - 1.1057 * DIC + 1.6104 * TA + normal(0, sqrt(0.02))
  Chla: -0.1511 * Light - 0.0445 * Temp - 0.0769 * Nut + normal(0, sqrt(0.02))
  pHsw: -0.7483 * Temp + 0.0130 * Sal - 0.5880 * DIC + 0.7676 * TA + normal(0, sqrt(0.02))
  CO2: 0.8613 * Temp + 0.0405 * Sal + 0.5700 * DIC - 0.5963 * TA + normal(0, sqrt(0.02))
  NEC: >-
    0.0322 * Light + 5.2277 * Temp - 2.3436 * Omega + 0.1318 * Chla + 0.0988 * Nut
    + 2.0493 * pHsw - 2.5146 * CO2 + normal(0, sqrt(0.02))
actions:
  DIC: {min: -1, max: 1}
  TA: {min: -1, max: 1}
  Omega: {min: -1, max: 1}
  Chla: {min: -1, max: 1}
  Nut: {min: -1, max: 1}
stages:
  - {see: [Light, Temp, Sal], alter: [[DIC], [TA], [Nut]]}
  - {see: [CO2], alter: [[Omega], [Chla]]}
goal: [0.5 <= NEC <= 2]
