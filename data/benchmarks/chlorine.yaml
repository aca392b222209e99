description: The least chlorine and contact time that give a .7 chance of clean water. Murky water was dosed more.
variables:
  source: choice(["river", "lake", "well"], [0.4, 0.35, 0.25])
  temperature: round(uniform(4, 24))
  turbidity: round(10 * lognormal(where(source == "river", 1, 0.4), 0.45)) / 10
  dose: round(100 * minimum(4, maximum(0.2, 1.1 + 0.25 * turbidity + normal(0, 0.8)))) / 100
  contact: round(uniform(10, 60) + 2 * turbidity)
  colonies: >-
    round(400 * turbidity * lognormal(0, 0.6)
    * exp(-0.55 * sqrt(dose * contact) * 1.03 ** (temperature - 15) / turbidity ** 0.25))
context: [source, temperature]
actions:
  dose: {min: 0.2, max: 4, baseline: 0.5, cost: 30 * dose}
  contact: {min: 10, max: 65, baseline: 15, cost: 1.2 * contact}
goal: [colonies <= 25]
enough: 0.7
