variables:
  group: {fitted: tiny.fitted.json}
  dose: {fitted: tiny.fitted.json}
  response: {fitted: tiny.fitted.json}
context: [group]
actions:
  dose: {min: 0, max: 4}
goal: [response >= 2]
