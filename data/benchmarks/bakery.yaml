description: How many loaves to bake, at a cost each, when no more can be sold than are wanted. Bakers saw the bookings first.
variables:
  day: choice(["weekday", "saturday", "sunday"], [0.7, 0.15, 0.15])
  temperature: round(normal(14, 7))
  catchment: round(lognormal(8, 0.3))
  bookings: round(gamma(5, 4))
  baked: maximum(10, round(0.03 * catchment + 1.6 * bookings + 25 * (day == "saturday") + normal(0, 30)))
  wanted: >-
    round((0.025 * catchment + 2 * bookings) * where(day == "saturday", 1.4, where(day == "sunday", 0.8, 1))
    * (1 - 0.0008 * (temperature - 10) ** 2) * lognormal(0, 0.15))
  sold: minimum(baked, wanted)
hidden: [wanted]
context: [day, temperature, catchment]
actions:
  baked: {min: 20, max: 300, baseline: 100, cost: 1.4 * baked}
maximize: 3.5 * sold
