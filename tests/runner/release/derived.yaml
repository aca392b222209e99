description: Pricing a loan, in raw units. Borrowers in stable sectors were charged more, and repay
  more.
variables:
  region: {fitted: derived.fitted.json}
  income: {fitted: derived.fitted.json}
  stability: {fitted: derived.fitted.json}
  rate: {fitted: derived.fitted.json}
  plan: {fitted: derived.fitted.json}
  repayment: {fitted: derived.fitted.json}
  profit: {fitted: derived.fitted.json}
context: [region, income]
actions:
  rate: {min: 3, max: 18}
  plan:
    values: [basic, plus]
goal: [repayment >= 0.6, profit >= 350]
categorical: [plan, region]
