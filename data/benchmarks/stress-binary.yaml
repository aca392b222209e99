description: A choice of three offers, and a yes-or-no outcome.
variables:
  tenure: uniform(0, 10)
  usage: normal(0, 1)
  annoyed: bernoulli(sigmoid(-0.3 - 0.6 * usage))
  offer: >-
    choice(["nothing", "call", "discount"],
    [0.5 - 0.3 * annoyed, 0.25 + 0.1 * annoyed, 0.25 + 0.2 * annoyed])
  churned: >-
    bernoulli(sigmoid(-0.6 + 1.5 * annoyed - 0.08 * tenure
    + (offer == "call") * (0.6 - 0.3 * tenure) + (offer == "discount") * (-0.6 + 0.9 * usage)))
context: [tenure, usage]
actions: {offer: {values: [nothing, call, discount]}}
goal: [churned == 0]
