description: A confounder with 150 levels and few rows each. The action does nothing.
variables:
  store: floor(uniform(0, 150))
  a: 1.1 * sin(91.7 * store) + normal(0, 0.6)
  y: 1.4 * sin(91.7 * store) + 0 * a + normal(0, 1)
categorical: [store]
actions: {a: {min: -2, max: 2}}
goal: [y >= 0.8]
