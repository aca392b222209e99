study: consistency
description: The error of J against N, and the probit's gap against eta, beside the stated rates.
benchmark: bank
n_train: [125, 250, 500, 1000, 2000, 4000, 8000, 16000, 32000]
eta: 20
schedules:                         # each ridge is the one in params, times N ** -decay
  stated schedule:
    {params: {ridge_h: 1, ridge_x: 1, rank: 256}, decay_h: 0.25, decay_x: 0.5}
  stated schedule, scaled:         # both ridges are 0.001, the default, at N = 1000
    {params: {ridge_h: 0.00562, ridge_x: 0.0316, rank: 256}, decay_h: 0.25, decay_x: 0.5}
  default ridges:
    {params: {rank: 256}}
  default ridges, no adjustment:
    {params: {adjust_for: [], rank: 256}}
etas: [2, 4, 8, 16, 32, 64, 128]
seeds: 8
probes: 32
draws: 65536
