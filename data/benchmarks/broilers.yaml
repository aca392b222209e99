description: Protein and stocking density for the highest margin on a shed of chickens. Strong chicks were stocked more densely.
variables:
  breed: choice(["fast", "slow"], [0.6, 0.4])
  outside: round(normal(16, 7))               # degrees
  vigour: round(10 * normal(0, 1)) / 10       # known from the first week's losses
  protein: round(10 * (20 - 0.8 * vigour + normal(0, 1.8))) / 10
  density: round(minimum(24, maximum(8, 16 + 1.5 * vigour + normal(0, 3))))
  weight: >-
    round(100 * where(breed == "fast", 2.9, 2.5) * exp(0.06 * vigour + normal(0, 0.05))
    * (1 - exp(-(protein - 10) / 4)) * sigmoid((27 - 0.2 * outside - density) / 3.5)) / 100
context: [breed, outside]
actions:
  protein: {min: 16, max: 24, baseline: 18, cost: 0.07 * protein * density}
  density: {min: 9, max: 23, step: 1, baseline: 18}
maximize: 1.3 * weight * density
