description: A survey only does harm, unless the drilling then follows its reading; nonlinear.
variables:
  depth: uniform(0, 1)
  vein: 0.8 * sin(3 * depth) - 0.5 + normal(0, 0.8)  # recorded afterwards, and unknown until then
  survey: beta(1 + depth, 1.5)
  reading: vein + normal(0, 0.08 + 1.5 * exp(-(5 - 2 * depth) * survey))
  drill: clip(0.4 * reading + normal(0, 0.8), -3, 3)
  ore: exp(-(drill - vein)**2) - 0.45 * survey**2 + normal(0, 0.05)
actions:
  survey: {min: 0, max: 1}
  drill: {min: -3, max: 3}
stages:
  - {see: [depth], alter: [[survey]]}
  - {see: [reading], alter: [[drill]]}
goal: [ore >= 0.75]
