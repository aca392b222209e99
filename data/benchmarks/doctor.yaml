description: Three binary actions, of which the first only makes the second a useful test; from InP.
# From "On Measuring Influence in Avoiding Undesired Future" (ICLR 2026), which draws each chance
# from a range. These are the midpoints. See docs/stages.md.
parameters: {p1: 0.5, p2: 0.2, p3: 0.2, p4: 0.2, pY: 0.4}
variables:
  V1: bernoulli(p1)
  V2: bernoulli(p2)
  V3: V1 * V2 * (1 - bernoulli(p3))
  V4: bernoulli(p4)
  Y: V4 * (1 - V1) + (1 - V4) * bernoulli(pY)
actions:
  V2: {values: [0, 1]}
  V3: {values: [0, 1]}
  V4: {values: [0, 1]}
stages:
  - {alter: [[V2]]}
  - {see: [V2], alter: [[V3]]}
  - {see: [V3], alter: [[V4]]}
goal: [Y == 1]
draws: 2000
