description: A discount and a call to keep a subscriber, who is worth 200. Unhappy subscribers were offered more.
variables:
  contract: choice(["monthly", "yearly"], [0.65, 0.35])
  tenure: round(1 + gamma(2, 12))             # months
  bill: round(lognormal(3.9, 0.35))
  complaints: round(gamma(2, 1))
  discount: round(minimum(40, maximum(0, 5 + 4.5 * complaints + normal(0, 11))))
  call: where(bernoulli(sigmoid(0.5 * complaints - 1.4)), "yes", "no")
  stayed: >-
    bernoulli(sigmoid(-0.3 + 2 * (contract == "yearly") + 0.5 * log(tenure / 20) - 0.55 * complaints
    + 2.4 * (bill / 50) ** 0.8 * (1 - exp(-discount / 14))
    + (call == "yes") * (1.5 * exp(-tenure / 20) - 0.1)))
context: [contract, tenure, bill]
actions:
  discount: {min: 0, max: 40, baseline: 0, cost: 3 * bill * discount / 100}   # percent, for three months
  call: {values: ["no", "yes"], baseline: "no", cost: 8 * (call == "yes")}
goal: [stayed == 1]
worth: 200
