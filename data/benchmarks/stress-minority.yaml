description: The effect reverses in one case of fifty.
variables:
  x: normal(0, 1)
  kind: choice(["common", "rare"], [0.98, 0.02])
  a: uniform(-2, 2)
  y: where(kind == "rare", -0.4, 0.4) * a + 0.5 * x + normal(0, 1)
context: [x, kind]
actions: {a: {min: -2, max: 2}}
goal: [y >= 1]
