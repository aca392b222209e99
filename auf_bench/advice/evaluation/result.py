"""What `auf_bench.evaluate` returns."""

from dataclasses import dataclass
from math import nan
from typing import NamedTuple

from auf_bench.problem.decisions import OK


class Estimate(NamedTuple):
    """A mean per case, with its 90% interval."""

    mean: float = nan
    low: float = nan
    high: float = nan

    def widened(self, factor: float) -> "Estimate":
        return Estimate(*(self.mean + factor * (figure - self.mean) for figure in self))


UNKNOWN = Estimate()


@dataclass(frozen=True)
class Evaluation:
    """What a plan would have come to per logged case, and its gain over doing nothing.

    Both are in the objective's units: a chance, or else the benefit less the costs. A figure that
    the rows cannot give is NaN, and `support` says why. The shares are of all cases.
    """

    value: float = nan
    gain: float = nan
    gain_low: float = nan
    gain_high: float = nan
    support: str = OK
    cost: float = 0.0
    cost_no_action: float = 0.0
    changed: float = 0.0  # the share in which the plan differs from doing nothing
    unsupported: float = 0.0  # the share that is changed, and that no logged row speaks for
    effective_rows: float = nan  # behind the plan, or behind doing nothing if those are fewer
    chance_gain: Estimate = UNKNOWN  # the gain in the chance of meeting the goal
    supported_gain: Estimate = UNKNOWN  # among the other cases, if too many are unsupported
    adjusted_for: tuple[str, ...] = ()
    # Only for a method's own plan:
    claimed_gain: float = nan  # what its fits expected of the same rows
    single: "Evaluation | None" = None  # of the best single action for everybody
    single_actions: tuple[str, ...] = ()  # what the folds took that action to be

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.gain, self.gain_low, self.gain_high)
