description: Many customers buy the same 80 products, so most rows have an honest twin.
variables:
  price: floor(uniform(-40, 40)) / 40
  size: round(100 * sin(290 * price)) / 100
  coupon: bernoulli(0.5)
  bought: bernoulli(0.12 + 0.1 * coupon - 0.03 * price)
context: [price, size]
actions: {coupon: {values: [0, 1]}}
goal: [bought == 1]
