description: Whole nurses and aides for a shift, within a wage bill and a ratio. Busy nights were staffed more, and went worse.
variables:
  ward: choice(["medical", "surgical"], [0.6, 0.4])
  patients: round(uniform(14, 34))
  acuity: round(10 * lognormal(0, 0.22)) / 10 # scored after the shift
  nurses: minimum(9, maximum(1, round(0.1 * patients + 4 * acuity - 1.8 + normal(0, 1.6))))
  aides: minimum(8, maximum(0, round(0.05 * patients + 2 * acuity + normal(0, 1.8))))
  wait: >-
    round(10 * lognormal(0, 0.2) * 2.1 * (patients * acuity / (nurses
    + where(ward == "medical", 1.1, 0.4) * aides ** 0.8)) ** 1.2) / 10
context: [ward, patients]
actions:
  nurses: {min: 1, max: 9, step: 1, baseline: floor(patients / 6)}   # the standing rota
  aides: {min: 0, max: 8, step: 1, baseline: 2}
constraints:
  - 400 * nurses + 170 * aides <= 1200 + 65 * patients
  - aides <= nurses
goal: [wait <= 10]
