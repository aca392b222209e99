"""Intervals over seeds, and the replay of a small protocol. Numbers in, numbers out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from auf_bench.arrays import Array

LEVEL = 0.95  # of every interval in a report, by convention
REPLAYS = 20_000  # leaves a standard error of 0.001 in the 2.5% that each tail holds


def mean_intervals(rows: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """The `count`, `mean`, standard `error` and `margin` of a column in each group.

    The margin is half of Student's interval: t(0.975, n - 1) s / √n, or NaN if n is 1.
    """
    groups = rows.groupby(list(by), sort=False)[value]
    table = pd.DataFrame({"count": groups.count(), "mean": groups.mean(), "error": groups.sem()})
    return table.assign(margin=stdtrit(table["count"] - 1, 0.5 + LEVEL / 2) * table["error"])


def pooled_margin(errors: Array, counts: Array) -> float:
    """The margin of a plain average of k independent means: t(0.975, ν) √(Σ e²) / k.

    Each mean has the standard error e from n seeds, and ν = (Σ e²)² / Σ (e⁴ / (n - 1)) is Welch
    and Satterthwaite's number of degrees of freedom.
    """
    if counts.min() < 2:
        return np.nan
    if not (variance := np.sum(errors**2)):
        return 0.0
    freedom = 1 / np.sum((errors**2 / variance) ** 2 / (counts - 1))
    return float(stdtrit(freedom, 0.5 + LEVEL / 2) * np.sqrt(variance) / len(errors))


def replay_range(
    chances: Array, runs: int, trials: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The central 95% of what a protocol of `runs` contexts, `trials` trials each, would report.

    `chances` is the true chance of success in each measured context, over all seeds. A replay
    draws `runs` of them, p, with replacement, and reports the mean of Binomial(trials, p) / trials.
    """
    drawn = rng.choice(chances, size=(REPLAYS, runs))
    means = rng.binomial(trials, drawn).sum(axis=1) / (runs * trials)
    low, high = np.quantile(means, [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], method="inverted_cdf")
    return float(low), float(high)


def normal_range(chances: Array, runs: int, trials: int, error: float) -> tuple[float, float]:
    """`replay_range` for a protocol so large that its mean is normal, with a further `error`.

    The variance of that mean is (Var p + E[p (1 - p)] / trials) / runs.
    """
    variance = (chances.var() + np.mean(chances * (1 - chances)) / trials) / runs
    margin = ndtri(0.5 + LEVEL / 2) * np.sqrt(variance + error**2)
    return float(chances.mean() - margin), float(chances.mean() + margin)
