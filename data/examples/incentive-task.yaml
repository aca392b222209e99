context: [area, age, distance_km, tested_before]   # known when the test is taken
actions:
  payment: {min: 0, max: 10, step: 1, baseline: 0, cost: payment}
goal: [returned == 1]
confounders: [trust]               # swayed both the past payments and who came back
