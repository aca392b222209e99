context: [region, income, opened]
actions:
  rate: {min: 3, max: 18, baseline: 9}
  plan: {values: [basic, plus], baseline: basic}
goal: [repayment >= 0.6, profit >= 350]
confounders: [stability]
group: branch
weight: loans
blank_outcome: unrecorded
