description: bermuda with lags over nine rounds, judged on the mean of NEC; from MUR.
# Lags and variances follow Du, Qin, Wang and Zhou (2025) and their code. See docs/stages.md.
parameters:
  horizon: 9  # the paper's L + 1
  laplace: 0  # 1 for Laplace noise of the same variances
variables:
  Light: >-
    0.6 * prev(Light)
    + sqrt(0.012) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Nut: sqrt(0.016) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Temp: >-
    0.0834 * Light + 0.6 * prev(Temp)
    + sqrt(0.016) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Sal: >-
    -0.4810 * Temp + 0.6 * prev(Sal)
    + sqrt(0.016) * where(laplace, laplace(0, sqrt(0.5)), normal())
  DIC: >-
    0.4777 * Sal - 0.1 * prev(Temp) + 0.23 * prev(Sal)
    + sqrt(0.01) * where(laplace, laplace(0, sqrt(0.5)), normal())
  TA: >-
    0.5458 * Sal + 0.25 * prev(Sal)
    + sqrt(0.02) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Omega: >-
    0.5182 * Temp + 0.0351 * Sal - 1.1057 * DIC + 1.6104 * TA
    + sqrt(0.016) * where(laplace, laplace(0, sqrt(0.5)), normal())
  Chla: >-
    -0.1511 * Light - 0.0445 * Temp - 0.0769 * Nut - 0.1 * prev(TA)
    + sqrt(0.018) * where(laplace, laplace(0, sqrt(0.5)), normal())
  pHsw: >-
    -0.7483 * Temp + 0.0130 * Sal - 0.5880 * DIC + 0.7676 * TA
    + sqrt(0.001) * where(laplace, laplace(0, sqrt(0.5)), normal())
  CO2: >-
    0.8613 * Temp + 0.0405 * Sal + 0.5700 * DIC - 0.5963 * TA
    + sqrt(0.0016) * where(laplace, laplace(0, sqrt(0.5)), normal())
  NEC: >-
    0.0322 * Light + 5.2277 * Temp - 2.3436 * Omega + 0.1318 * Chla + 0.0988 * Nut
    + 2.0493 * pHsw - 2.5146 * CO2 - 1.1 * prev(CO2) + 0.6 * prev(NEC)
    + sqrt(0.15) * where(laplace, laplace(0, sqrt(0.5)), normal())
context: [Light, Temp, Sal]
actions:
  DIC: {min: -1, max: 1}
  TA: {min: -1, max: 1}
  Omega: {min: -1, max: 1}
  Nut: {min: -1, max: 1}
  Chla: {min: -1, max: 1}
  pHsw: {min: -1, max: 1}
  CO2: {min: -1, max: 1}
rounds: horizon
goal: [1.9 <= NEC <= 2]
draws: 40
