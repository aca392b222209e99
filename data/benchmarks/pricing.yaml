description: The price of the highest expected margin. Prices were raised when demand was strong, so high prices seem to sell.
variables:
  store: choice(["city", "suburb", "outlet"], [0.4, 0.4, 0.2])
  unit_cost: round(100 * uniform(3, 7)) / 100
  rival_price: round(100 * (unit_cost + lognormal(1.6, 0.25))) / 100
  footfall: round(lognormal(6.2, 0.35))       # counted at the end of the week
  price: >-
    round(100 * maximum(4, 0.5 * rival_price + 0.5 * unit_cost + 3.5 + 3.5 * log(footfall / 500)
    + normal(0, 2))) / 100
  sales: >-
    round(0.3 * footfall * lognormal(0, 0.15) * sigmoid(where(store == "outlet", 5.5, 3.5)
    * (1 + 0.2 * (store == "city") - price / rival_price)))
context: [store, unit_cost, rival_price]
actions:
  price: {min: 5, max: 18, baseline: unit_cost + 2.5}
maximize: (price - unit_cost) * sales
