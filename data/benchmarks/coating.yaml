description: An oven setting for a goal with `or`, `in` and a product. Humid days were run hotter.
variables:
  thickness: round(uniform(40, 120))          # micrometres
  resin: choice(["epoxy", "polyester"])
  humidity: round(100 * beta(4, 4))
  heat: round(170 + 0.6 * (humidity - 50) + normal(0, 16))
  minutes: round(10 * minimum(32, maximum(5, 18 + 0.1 * (humidity - 50) + normal(0, 6)))) / 10
  cure: >-
    round(100 * sigmoid(1.5 * log(minutes / 16 * 80 / thickness) + (heat - 170) / 16
    - 0.03 * (humidity - 50) + 0.6 * (resin == "epoxy") + normal(0, 0.3)))
  gloss: >-
    round(90 - 14 * exp((heat - 190) / 22) - 6 * (minutes / 18) ** 3 - 0.15 * (humidity - 50)
    + normal(0, 3))
  finish: >-
    choice(["smooth", "textured", "blistered"], [0.7 * sigmoid((195 - heat) / 9),
    0.3 * sigmoid((195 - heat) / 9), sigmoid((heat - 195) / 9)])
context: [thickness, resin]
actions:
  heat: {min: 140, max: 205}
  minutes: {min: 6, max: 30}
goal:
  - cure * gloss >= 5000
  - finish in ["smooth", "textured"]
  - cure <= 85 or gloss >= 80
