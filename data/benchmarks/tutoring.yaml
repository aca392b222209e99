description: The cheapest tutoring that gives a .7 chance of a pass, seen only as yes or no. Weak pupils were given more.
variables:
  subject: choice(["maths", "language"])
  last_mark: round(100 * beta(6, 6))
  attendance: round(100 * beta(8, 2))
  motivation: round(10 * normal(0, 1)) / 10
  hours: round(minimum(40, maximum(0, 16 - 0.25 * (last_mark - 50) - 4 * motivation + normal(0, 10))))
  format: where(bernoulli(sigmoid(-0.4 - 0.5 * motivation)), "private", "group")
  passed: >-
    bernoulli(sigmoid(-0.9 + 0.05 * (last_mark - 50) + 0.02 * (attendance - 80) + 0.8 * motivation
    + where(subject == "maths", 4.2, 3.4) * (1 - exp(-hours / where(format == "private", 11, 20)))))
context: [subject, last_mark, attendance]
actions:
  hours: {min: 0, max: 40, baseline: 0, cost: 'hours * where(format == "private", 40, 15)'}
  format: {values: [group, private], baseline: group}
goal: [passed == 1]
enough: 0.7
