description: Three binary actions in a chain, of which only the last is worth setting; from InP.
# From "On Measuring Influence in Avoiding Undesired Future" (ICLR 2026), which draws each chance
# from a range. These are the midpoints. See docs/stages.md.
parameters: {p1: 0.8, p2: 0.8, p3: 0.8, p4: 0.8, pY: 0.8}
variables:
  V1: bernoulli(p1)
  V2: (1 - V1) * bernoulli(p2)
  V3: (1 - V2) * bernoulli(p3)
  V4: (1 - V3) * bernoulli(p4)
  Y: V1 * V4 * bernoulli(pY)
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
