description: A coupon and follow-up mails for a lapsed customer, whose return is worth 80. Staff gave more to those who had complained.
variables:
  channel: choice(["shop", "web"], [0.45, 0.55])
  months_away: round(uniform(2, 24))
  complaints: poisson(1.2)
  coupon: round(clip(10 + 3 * complaints + normal(0, 10), 0, 35))
  mails: round(clip(2 + 0.4 * complaints + normal(0, 2), 0, 6))
  back: >-
    bernoulli(sigmoid(-0.8 - 0.05 * months_away - 0.35 * complaints
    + where(channel == "web", 0.55, 0.3) * sqrt(coupon) + 0.7 * log(1 + mails)))
context: [channel, months_away]
actions:
  coupon: {min: 0, max: 35, baseline: 0, cost: 0.7 * coupon}
  mails: {min: 0, max: 6, step: 1, baseline: 0, cost: 2.5 * mails}
goal: [back == 1]
worth: 80
