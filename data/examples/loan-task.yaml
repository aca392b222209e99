context: [region, income]          # known when the offer is made
actions:
  rate: {min: 3, max: 18}
  plan: {values: [basic, plus]}
goal:
  - repayment >= 0.6
  - profit >= 350
confounders: [stability]           # swayed both the past offers and their outcomes
