variables:
  size: uniform(1, 9)
  dose: uniform(0, 4)
  ratio: {fitted: tiny.fitted.json}
  response: {fitted: tiny.fitted.json}
context: [size]
actions:
  dose: {min: 0, max: 4}
goal: [response >= 2]
