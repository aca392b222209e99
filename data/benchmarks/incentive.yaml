description: Whom to pay, and how much, to come back for a test result. Outreach workers offered more where people were wary.
variables:
  area: choice(["town", "village", "remote"], [0.3, 0.45, 0.25])
  age: round(18 + 50 * beta(2, 3))
  distance_km: >-
    round(10 * gamma(4, where(area == "town", 0.3, where(area == "village", 0.7, 1.3)))) / 10
  tested_before: bernoulli(0.2 + 0.2 * (area == "town"))
  trust: round(10 * beta(3, 3))               # in the clinic, from an interview that is no longer held
  payment: minimum(10, maximum(0, round(8.5 - 0.9 * trust + 0.15 * distance_km + normal(0, 3))))
  # A payment has to cover the fare before it does much, and moves the young most.
  returned: >-
    bernoulli(sigmoid(-0.5 + 0.4 * (trust - 5) - 0.25 * distance_km + 0.03 * (age - 38)
    + 1.9 * tested_before + (3.8 - 0.05 * (age - 18)) * (1 - 0.7 * tested_before)
    * (1 - exp(-payment / (1.2 + 0.7 * distance_km)))))
context: [area, age, distance_km, tested_before]
actions:
  payment: {min: 0, max: 10, step: 1, baseline: 0, cost: payment}
goal: [returned == 1]
