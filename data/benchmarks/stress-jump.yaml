description: Margin rises with the price, until the price passes the rival's and sales stop.
variables:
  rival: uniform(8, 12)
  price: uniform(6, 14)
  margin: where(price < rival, 3 + 0.6 * (price - rival), 0) + normal(0, 0.3)
context: [rival]
actions: {price: {min: 6, max: 14}}
goal: [margin >= 2.4]
