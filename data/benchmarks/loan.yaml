description: Pricing a loan, in raw units. Borrowers in stable sectors were charged more, and repay more.
variables:
  region: choice(["north", "south", "coast"], [0.45, 0.35, 0.2])
  income: round(lognormal(10.7, 0.35))
  stability: round(100 * beta(2, 2))          # of the employer's sector; not on file for new applicants
  rate: >-
    round(100 * maximum(2, 4.5 + 0.11 * stability - 2 * log(income / 45000) + normal(0, 1.7))) / 100
  plan: where(bernoulli(0.25 + 0.004 * stability), "plus", "basic")
  repayment: >-
    round(1000 * sigmoid(1 + 0.045 * (stability - 50) + 1.2 * log(income / 45000)
    - 0.27 * (rate - 10) + 0.45 * (plan == "plus") + normal(0, 0.25))) / 1000
  profit: >-
    round(95 * rate + 2 * stability - 480 - where(region == "coast", 260, 90) * (plan == "plus")
    + 70 * (region == "north") + normal(0, 45))
context: [region, income]
actions:
  rate: {min: 3, max: 18}
  plan: {values: [basic, plus]}
goal:
  - repayment >= 0.6
  - profit >= 350
