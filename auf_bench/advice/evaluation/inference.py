"""From the scores of a plan and of doing nothing to a gain with its interval, or to a refusal."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import stdtrit

from auf_bench.advice.evaluation.log import FEWEST_ROWS, Log
from auf_bench.advice.evaluation.result import Estimate
from auf_bench.advice.evaluation.scores import RobustScores
from auf_bench.advice.history.evidence import FEWEST_GROUPS
from auf_bench.advice.history.imputation import information_kept
from auf_bench.arrays import Array

# Beyond this share of the changed rows, the interval would be mostly a guess. A few rows or groups
# lack a match by mere luck, which is allowed for up to the second share.
_MOST_UNSUPPORTED, _UNLUCKY, _WITH_LUCK = 0.1, 5, 0.2
_FEWEST_MATCHED_GROUPS = FEWEST_GROUPS / 2  # on each side of a comparison


def doubts(log: Log, sides: Mapping[str, RobustScores], among: Array) -> Iterator[str]:
    """Why the log cannot speak for these sides in the rows `among`, the gravest reason first."""
    count, units = int(log.units.max()) + 1, effective(np.bincount(log.units, log.shares * among))
    most = min(_MOST_UNSUPPORTED + _UNLUCKY / units, _WITH_LUCK)
    for side, scores in sides.items():
        if (share := log.shares @ scores.unsupported / (log.shares @ among)) > most:
            yield (
                f"in {share:.0%} of the rows that the plan changes, similar cases never or hardly "
                f"ever got what {side} gives them, with an outcome to show for it"
            )
    for side, scores in sides.items():
        if (rows := effective(log.shares * scores.alpha)) < FEWEST_ROWS:
            yield (
                f"too few logged rows resemble {side}: they are worth {int(rows)} equal rows, and "
                f"{FEWEST_ROWS} are needed"
            )
        groups = effective(np.bincount(log.units, log.shares * scores.alpha))
        if count < FEWEST_GROUPS or groups < _FEWEST_MATCHED_GROUPS:
            yield (
                f"too few groups to tell an effect from their luck: there are {count:,}, and the "
                f"rows that resemble {side} are worth {groups:.1f} equal ones"
            )


def gains(
    log: Log, targets: Array, plan: RobustScores, nothing: RobustScores, among: Array
) -> list[Estimate]:
    """For each target, the mean difference of the scores ± t √(variance + bias²).

    The variance is that of the sums over groups. t has Satterthwaite's degrees of freedom, which
    are few where a few groups carry the weight.
    """
    total = log.data.weights @ among
    shares, differences = log.data.weights * among / total, plan.values - nothing.values
    means, leverage = shares @ differences, (shares * (plan.alpha - nothing.alpha)) ** 2
    freedom = max(effective(np.bincount(log.units, leverage)) - 1, 1)
    sums = np.array([np.bincount(log.units, shares * d) for d in (differences - means).T])
    variance = (sums**2).sum(axis=1) * (1 + 1 / freedom)
    # One more surprising outcome in a heavy row, as Agresti and Coull add to a binomial interval.
    # Without it, a run of equal outcomes among the matches would pass for certainty.
    squares = (targets - log.shares @ targets) ** 2
    spread = log.shares @ squares
    surprise = np.where(np.ptp(targets, axis=0), _ratio(log.shares @ squares**2, spread), 1.0)
    variance += _ratio(leverage @ leverage, leverage.sum()) * surprise
    # In an unsupported row the regression is trusted no further than the outcomes' own spread.
    guessed = shares @ (plan.unsupported | nothing.unsupported)
    bias = (plan.bias**2 + nothing.bias**2) / total**2 + guessed**2 * spread
    reach = stdtrit(freedom, 0.95) * np.sqrt(variance / _information(log) + bias)
    return [Estimate(*map(float, (m, m - r, m + r))) for m, r in zip(means, reach, strict=True)]


def effective(weights: Array) -> float:
    """Kish's effective number, (Σw)² / Σw²."""
    return float(_ratio(weights.sum() ** 2, weights @ weights))


def _information(log: Log) -> float:
    """The share of its seeming precision that is left to a table with imputed inputs."""
    if log.data.recorded is None:
        return 1.0
    return information_kept(log.task, log.data.as_recorded())


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below > 0, below, 1))
