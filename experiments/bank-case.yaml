study: bank-case
description: The nested against the single estimator, for the bank benchmark's average borrower.
context: {X1: 0.5, X2: 0.5}        # the mean of each context variable
seeds: 20
n_train: 1000
draws: 20000
params: {}                         # cme's defaults, for both estimators
