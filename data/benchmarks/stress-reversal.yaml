description: The dose helps, but sicker patients got more of it, so in the history it seems to harm.
variables:
  age: normal(0, 1)
  severity: 0.4 * age + normal(0, 1)
  dose: 1.2 * severity + normal(0, 0.6)
  recovery: 0.8 * dose - 0.15 * dose**2 - 1.6 * severity - 0.2 * age + normal(0, 0.4)
  harm: 0.35 * dose + 0.15 * age + normal(0, 0.25)
context: [age]
actions: {dose: {min: -2.5, max: 2.5}}
goal:
  - recovery >= -0.5
  - harm <= 0.9
