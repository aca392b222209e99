description: Raw units from fractions to millions, a skewed income, and categories.
variables:
  region: choice(["north", "south", "coast", "city"], [0.3, 0.3, 0.15, 0.25])
  income: lognormal(10.6 + 0.3 * (region == "city"), 0.45)
  channel: where(uniform(0, 1) < 0.3 + 0.3 * (region == "city"), "online", "branch")
  discount: 0.1 + 0.04 * (channel == "online") - 0.03 * log(income / 45000) + normal(0, 0.04)
  plan: where(uniform(0, 1) < sigmoid(log(income / 45000) + (channel == "online") - 0.4), "plus", "basic")
  sales: >-
    2e6 * (income / 45000)**0.3 * (1 - 2.2 * discount) * exp(
    (1.1 - 0.4 * (region == "north")) * tanh(9 * discount) + 0.15 * (channel == "online")
    + (plan == "plus") * where(region == "south", -0.15, 0.12) + normal(0, 0.12))
context: [region, income]
actions:
  discount: {min: 0, max: 0.25}
  plan: {values: [basic, plus]}
goal: [sales >= 3.3e6]
