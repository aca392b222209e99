description: Hours in the kiln for a batch that is worth 300 if it is dry enough. Wet timber was left in longer.
variables:
  thickness: uniform(20, 60)
  species: choice(["pine", "oak"], [0.6, 0.4])
  wetness: normal(40, 6)
  hours: clip(30 + 1.2 * (wetness - 40) + 0.3 * thickness + normal(0, 18), 5, 90)
  moisture: 8 + (wetness - 8) * exp(-hours / (thickness * where(species == "oak", 0.7, 0.45))) + normal(0, 1.5)
context: [thickness, species]
actions:
  hours: {min: 5, max: 90, baseline: 30, cost: 2 * hours}
goal: [moisture <= 14]
worth: 300
