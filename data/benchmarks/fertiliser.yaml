description: The cheapest nitrogen and water that give a .7 chance of 6 tonnes a hectare. Poor soil was given more of both.
variables:
  rainfall: round(normal(420, 60))            # mm before sowing
  variety: choice(["local", "hybrid"], [0.45, 0.55])
  soil: round(100 * beta(4, 4))               # from a test that comes back after sowing
  nitrogen: round(minimum(220, maximum(0, 170 - 1.3 * soil + normal(0, 50))))
  water: round(minimum(250, maximum(0, 150 - 0.8 * soil - 0.3 * (rainfall - 420) + normal(0, 60))))
  harvest: >-
    round(100 * (9.6 + 0.9 * (variety == "hybrid")) * (1 - exp(-(nitrogen + 1.5 * soil) / 105))
    * (1 - exp(-(rainfall + water - 150) / 230)) * lognormal(0, 0.08)) / 100
context: [rainfall, variety]
actions:
  nitrogen: {min: 0, max: 220, baseline: 0, cost: 1.2 * nitrogen}
  water: {min: 0, max: 250, baseline: 0, cost: 0.4 * water + 0.002 * water ** 2}
goal: [harvest >= 6]
enough: 0.7
