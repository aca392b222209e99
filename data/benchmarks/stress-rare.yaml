description: A letter triples a rare sale, a gain of one point that many rows make clear.
variables:
  x: normal(0, 1)
  letter: bernoulli(0.5)
  sale: bernoulli(0.005 + 0.01 * letter)
context: [x]
actions: {letter: {values: [0, 1]}}
goal: [sale == 1]
