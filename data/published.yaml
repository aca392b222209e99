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
