description: Reminders and a waived fee for a late payer, whose payment is worth 120. Too many reminders put people off.
variables:
  segment: choice(["student", "family", "retired"], [0.25, 0.5, 0.25])
  days_late: round(5 + gamma(2, 15))
  past_defaults: floor(exponential(0.9))
  strain: round(100 * sigmoid(normal(0.4 * past_defaults - 0.3, 0.9)))   # from a later credit file
  reminders: minimum(8, maximum(0, round(0.5 + 0.055 * strain + normal(0, 2))))
  waiver: round(minimum(30, maximum(0, 0.25 * strain + normal(0, 9))))
  paid: >-
    bernoulli(sigmoid(1.1 - 0.035 * strain - 0.6 * log(days_late / 30) - 0.3 * past_defaults
    + 1.6 * tanh(reminders / 2.5) - where(segment == "retired", 0.06, 0.015) * reminders ** 2
    + where(segment == "student", 2.2, 0.7) * waiver / (waiver + 8)))
context: [segment, days_late, past_defaults]
actions:
  reminders: {min: 0, max: 8, step: 1, baseline: 0, cost: 1.5 * reminders}
  waiver: {min: 0, max: 30, baseline: 0, cost: 0.6 * waiver}
goal: [paid == 1]
worth: 120
