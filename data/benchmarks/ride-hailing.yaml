description: Ride-hailing in two stages, which gain nothing here; our reconstruction, kept as a control.
# MSR's own generator is not published. These are the equations of QWZ23's code. See docs/stages.md.
variables:
  weather: uniform(-1, 1)
  users: uniform(-1, 1)
  recommend: weather - users + normal(0, 0.08)
  congestion: -weather + 2 * users + 3 * recommend + normal(0, 0.08)
  time: -weather + 4 * congestion + normal(0, 0.08)
  discount: -weather - 0.5 * users + 0.3 * congestion + normal(0, 0.08)
  rating: 0.5 + (0.2 * weather - 3 * congestion - time + 0.2 * discount) / 60 + normal(0, 0.08)
actions:
  recommend: {min: -2, max: 2}
  discount: {min: -2, max: 2}
stages:
  - {see: [weather, users], alter: [[recommend]]}
  - {see: [congestion], alter: [[discount]]}
goal: [0.8 <= rating <= 1]
