description: The hours of service that leave the least loss from downtime. Worn machines were serviced longest.
variables:
  line: choice(["press", "lathe", "oven"])
  age: round(10 * uniform(0.5, 15)) / 10      # years
  load: round(100 * beta(5, 2))               # percent of capacity
  wear: round(10 * gamma(4, 0.5 + 0.06 * age)) / 10   # found only once the machine is open
  service: round(10 * minimum(16, maximum(0, 2 + 1.1 * wear + normal(0, 3.5)))) / 10
  downtime: >-
    round(10 * gamma(6, 1 / 6) * (1.5 + 4 * wear * (load / 70) ** 2
    * (0.15 + exp(-service / where(line == "oven", 6, 3))))) / 10
context: [line, age, load]
actions:
  service: {min: 0, max: 16, baseline: 0, cost: 90 * service}
minimize: where(line == "press", 180, 110) * downtime
