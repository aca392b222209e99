"""Whom to mail within a budget, on Hillstrom's trial of 64,000 customers, for docs/evaluate.md.

    python tests/evaluation/measure_trial.py hillstrom.csv [cme-chain] [t-learner] [causal-forest]

Each method learns from half of the rows, and may mail 30% of the other half. Its gain in visits
over mailing nobody is taken there by plain inverse-propensity weighting. The forest needs econml.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

SPLITS, SHARE = 8, 0.3
CUSTOMER = ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"]
ARMS = np.array(["No E-Mail", "Mens E-Mail", "Womens E-Mail"])
TREES = {"max_depth": 3, "max_iter": 60, "learning_rate": 0.05, "random_state": 0}
TASK = f"""
context: {CUSTOMER}
actions:
  segment: {{values: {ARMS.tolist()}, baseline: No E-Mail, cost: 1 * (segment != "No E-Mail")}}
goal: visit == 1
confounders: []
"""


def features(rows):
    return pd.get_dummies(rows[CUSTOMER]).to_numpy(dtype=float)


def within_budget(effects):
    """The better mail for the customers on whom it has most effect."""
    chosen = effects.max(axis=1).argsort()[::-1].argsort() < SHARE * len(effects)
    return ARMS[np.where(chosen, 1 + effects.argmax(axis=1), 0)]


def t_learner(past, held):
    arms, learner = [past[past.segment == arm] for arm in ARMS], HistGradientBoostingClassifier
    fits = [learner(**TREES).fit(features(rows), rows.visit) for rows in arms]
    chances = np.column_stack([fit.predict_proba(features(held))[:, 1] for fit in fits])
    return within_budget(chances[:, 1:] - chances[:, :1])


def causal_forest(past, held):
    from econml.dml import CausalForestDML

    forest = CausalForestDML(
        model_y=HistGradientBoostingRegressor(**TREES),
        model_t=DummyClassifier(),
        discrete_treatment=True,
        min_samples_leaf=100,
        n_jobs=1,
        random_state=0,
    )
    forest.fit(past.visit, pd.Index(ARMS).get_indexer(past.segment), X=features(past))
    return within_budget(forest.const_marginal_effect(features(held)))


def cme_chain(past, held):
    import auf_bench

    with tempfile.TemporaryDirectory() as folder:
        (task := Path(folder, "task.yaml")).write_text(TASK, encoding="utf-8")
        plan = auf_bench.fit(task, past).recommend(held[CUSTOMER], budget=SHARE * len(held))
        found = auf_bench.evaluate(task, held, plan[["segment"]])
    print("  evaluate:", (100 * np.array(found.estimate)).round(2), flush=True)
    return plan.segment.fillna(ARMS[0]).to_numpy()  # a row that is not served gets no mail


def measure(name, table):
    method, gains = globals()[name.replace("-", "_")], []
    for seed in range(SPLITS):
        rows = table.sample(frac=1, random_state=seed).reset_index(drop=True)
        past, held = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        plan = method(past, held)
        assert np.mean(plan != ARMS[0]) <= SHARE
        scores = 300 * (1 * (held.segment == plan) - (held.segment == ARMS[0])) * held.visit
        gains.append(scores.mean())
        print(f"{name}, split {seed}: {gains[-1]:.3f} ± {1.645 * scores.sem():.2f}", flush=True)
    print(f"{name}: {np.mean(gains):.2f} points, sd {np.std(gains, ddof=1):.2f} over the splits")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:] or ["cme-chain", "t-learner", "causal-forest"]:
        measure(name, pd.read_csv(sys.argv[1]))
