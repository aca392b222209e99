description: A room rate and an advertising spend for the highest takings. Both were raised for events in town.
variables:
  season: choice(["low", "shoulder", "high"], [0.35, 0.4, 0.25])
  rating: round(10 * (3 + 2 * beta(4, 3))) / 10
  events: round(10 * exponential(1)) / 10
  rate: >-
    maximum(50, round(95 + 20 * (rating - 4) + 14 * events + 25 * (season == "high") + normal(0, 26)))
  adverts: round(minimum(900, maximum(0, 250 + 70 * events + normal(0, 220))))
  rooms: >-
    round(80 * sigmoid(where(season == "high", 1.3, where(season == "low", -0.5, 0.3)) + 0.9 * (rating - 4)
    + 0.6 * events - 2.6 * log(rate / 100) + 0.3 * log(1 + adverts / 100) + normal(0, 0.35)))
context: [season, rating]
actions:
  rate: {min: 60, max: 220, baseline: 90}
  adverts: {min: 0, max: 900, baseline: 0, cost: adverts}
maximize: (rate - 25) * rooms
