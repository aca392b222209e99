# Figures from Du, Wang, Ye and Zhou, "Non-Parametric Rehearsal Learning via Conditional Mean
# Embeddings" (arXiv 2605.08999). They are compared with our results and feed nothing else.
format_version: 1

# How the paper measures a cell. We read each of its seeds as one context.
protocol: {n_train: 1000, seeds: 5, trials: 100}

# Table 1 of the January 2026 version: [mean, standard deviation over seeds].
table1:
  bermuda:
    no-action: [0.222, 0.032]
    qwz23: [0.676, 0.027]
    micns: [0.668, 0.079]
    care: [0.706, 0.065]
    grad-rh: [0.674, 0.030]
    cme: [0.702, 0.062]
  lin-syn1:
    no-action: [0.166, 0.160]
    qwz23: [0.938, 0.032]
    micns: [0.912, 0.038]
    care: [0.956, 0.019]
    grad-rh: [0.934, 0.022]
    cme: [0.942, 0.016]
  bank:
    no-action: [0.598, 0.066]
    qwz23: [0.563, 0.019]
    micns: [0.576, 0.014]
    care: [0.640, 0.054]
    grad-rh: [0.698, 0.055]
    cme: [0.820, 0.078]
  non-syn1:
    no-action: [0.064, 0.014]
    qwz23: [0.130, 0.083]
    micns: [0.114, 0.091]
    care: [0.078, 0.058]
    grad-rh: [0.291, 0.107]
    cme: [0.430, 0.061]
  non-syn2:
    no-action: [0.186, 0.068]
    qwz23: [0.320, 0.237]
    micns: [0.324, 0.196]
    care: [0.392, 0.244]
    grad-rh: [0.362, 0.243]
    cme: [0.584, 0.086]

# The arXiv version's ridge study. We read its rows as ridge_h and its columns as ridge_x.
ridge:
  benchmark: non-syn1
  multipliers: [0.2, 0.5, 1, 2, 5]
  success:
    - [0.456, 0.456, 0.456, 0.456, 0.448]
    - [0.456, 0.456, 0.456, 0.448, 0.448]
    - [0.456, 0.456, 0.456, 0.448, 0.376]
    - [0.456, 0.448, 0.448, 0.376, 0.352]
    - [0.448, 0.448, 0.382, 0.352, 0.358]

# The case study on `bank`, at a context that the paper does not state.
bank_case:
  no action: {success: 0.664}
  nested: {rate: 0.33, success: 0.875}
  single: {rate: 0.72, success: 0.473}

# Other papers. A figure is the mean over `contexts` contexts with `trials` trials each, printed to
# within `rounding`. `setting_error` is the standard error that comes from drawing the problem.
others:
  OLEM-Rh:  # Tao, Wang and Zhou, arXiv 2605.04955, Table 3
    note: >-
      it does not state its Bermuda setting, so we use that of the Grad-Rh paper. Its ten data sets
      have 50 contexts each.
    protocol: {n_train: 1000, contexts: 500, trials: 1000, rounding: 0.0005}
    figures:
      - {benchmark: bermuda-joint, success: {olem-rh: 0.668, grad-rh: 0.669, qwz23: 0.669}}
  MSR:  # Tao, Wang, Jiang and Zhou, IJCAI 2025, Table 1
    note: >-
      its generators are not published, and ours are reconstructions, so a disagreement does not
      count against its figures. It also learns from the episodes that it is scored on.
    protocol: {n_train: 1000, contexts: 10000, trials: 1, rounding: 0.00005}
    figures:
      - {benchmark: ride-hailing, success: {two-at-once: 0.6996, msr: 0.9114}}
      - {benchmark: bermuda, success: {one-action: 0.3193}}
      - {benchmark: bermuda-staged, success: {two-at-once: 0.4286, msr: 0.8167}}
  InP:  # "On Measuring Influence in Avoiding Undesired Future", ICLR 2026, Table 1
    note: >-
      it draws each task's chances ten times, where we fix them at their midpoints. That is allowed
      for by a standard error of 0.02.
    protocol: {n_train: 10000, contexts: 10, trials: 10000, rounding: 0.00005, setting_error: 0.02}
    figures:
      - {benchmark: trader, success: {no-action: 0.3762, alter-all: 0.5082, inp: 0.6094}}
      - {benchmark: farmer, success: {no-action: 0.1005, alter-all: 0.6318, inp: 0.6386}}
      - {benchmark: doctor, success: {no-action: 0.3981, alter-all: 0.5108, inp: 0.6532}}
  MUR:  # Du, Qin, Wang and Zhou, NeurIPS 2025, Table 1. The horizon is its L + 1.
    note: we read its protocol as 1,000 episodes for each of 5 seeds.
    protocol: {n_train: 1000, contexts: 5000, trials: 1, rounding: 0.0005}
    figures:
      - benchmark: lagged-syn
        params: {horizon: 1, laplace: 0}
        success: {no-action: 0.009, gmur: 0.049, farmur: 0.049}
      - benchmark: lagged-syn
        params: {horizon: 5, laplace: 0}
        success: {no-action: 0.037, gmur: 0.207, farmur: 0.651}
      - benchmark: lagged-syn
        params: {horizon: 9, laplace: 0}
        success: {no-action: 0.035, gmur: 0.324, farmur: 0.950, qwz23: 0.322, micns: 0.313}
      - benchmark: lagged-syn
        params: {horizon: 1, laplace: 1}
        success: {no-action: 0.010, gmur: 0.102, farmur: 0.102}
      - benchmark: lagged-syn
        params: {horizon: 5, laplace: 1}
        success: {no-action: 0.039, gmur: 0.219, farmur: 0.728}
      - benchmark: lagged-syn
        params: {horizon: 9, laplace: 1}
        success: {no-action: 0.038, gmur: 0.346, farmur: 0.932}
      - benchmark: bermuda-lagged
        params: {horizon: 1, laplace: 0}
        success: {no-action: 0.018, gmur: 0.103, farmur: 0.103}
      - benchmark: bermuda-lagged
        params: {horizon: 5, laplace: 0}
        success: {no-action: 0.009, gmur: 0.219, farmur: 0.479}
      - benchmark: bermuda-lagged
        params: {horizon: 9, laplace: 0}
        success: {no-action: 0.004, gmur: 0.282, farmur: 0.743, qwz23: 0.208, micns: 0.202}
      - benchmark: bermuda-lagged
        params: {horizon: 1, laplace: 1}
        success: {no-action: 0.016, gmur: 0.141, farmur: 0.141}
      - benchmark: bermuda-lagged
        params: {horizon: 5, laplace: 1}
        success: {no-action: 0.008, gmur: 0.238, farmur: 0.594}
      - benchmark: bermuda-lagged
        params: {horizon: 9, laplace: 1}
        success: {no-action: 0.004, gmur: 0.301, farmur: 0.803}
