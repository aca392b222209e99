"""Intervals over seeds, and the replay of a small protocol. Numbers in, numbers out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from auf_bench.arrays import Array

LEVEL = 0.95
REPLAYS = 20_000


def margin(error: Array, freedom: Array) -> Array:
    """Half the width of Student's 95% interval, from a standard error. NaN for a single seed."""
    half: Array = stdtrit(freedom, 0.5 + LEVEL / 2) * error
    return half


def mean_intervals(rows: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """The `count`, `mean`, standard `error` and `margin` of a column in each group."""
    groups = rows.groupby(list(by), sort=False)[value]
    table = pd.DataFrame({"count": groups.count(), "mean": groups.mean()})
    table["error"] = groups.std() / np.sqrt(table["count"])
    table["margin"] = margin(table["error"].to_numpy(), table["count"].to_numpy() - 1)
    return table


def pooled_margin(errors: Array, counts: Array) -> float:
    """The margin of a plain average of independent means, by Welch and Satterthwaite."""
    if counts.min() < 2:
        return np.nan
    variances = errors**2
    if not variances.any():
        return 0.0
    shares = variances / variances.sum()
    freedom = 1 / np.sum(shares**2 / (counts - 1))
    return float(margin(np.sqrt(variances.sum()) / len(errors), freedom))


def replay_range(
    chances: Array, runs: int, trials: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The central 95% of what a protocol of `runs` contexts, `trials` trials each, would report.

    `chances` is the true chance of success in each measured context, over all seeds.
    """
    drawn = rng.choice(chances, size=(REPLAYS, runs))
    means = rng.binomial(trials, drawn).sum(axis=1) / (runs * trials)
    low, high = np.quantile(means, [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], method="inverted_cdf")
    return float(low), float(high)
