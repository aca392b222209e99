"""How strong a hidden confounder would have to be to erase a plan's gain."""

import math

import pandas as pd

from auf_bench.problem.choices import observed
from auf_bench.problem.task import Task

_SMALLEST_GROUP = 0.1  # the share of rows under which a rate is too rough to compare


def e_value(with_plan: float, without: float) -> float:
    """R + √(R (R - 1)) for the risk ratio R (VanderWeele and Ding, 2017), and 1 without a gain.

    A confounder that is less strongly tied than this, as a risk ratio, both to the action and to
    success cannot account for the ratio.
    """
    if with_plan <= without:
        return 1.0
    ratio = with_plan / without if without > 0 else math.inf
    return ratio + math.sqrt(ratio * (ratio - 1))


def strongest_known(task: Task, rows: pd.DataFrame, names: list[str]) -> tuple[str, float] | None:
    """Which of `names` moves the goal's rate most, and the ratio of that rate between its groups.

    A number is split at its median, and a category into its levels.
    """
    met = pd.Series(observed(task, rows, "chance"))
    ratios = {}
    for name in names:
        column = rows[name]
        if name not in task.categorical and column.dtype == float:
            middle = column.median()
            column = column > middle if middle < column.max() else column == middle
        groups = met.groupby(column).agg(["mean", "size"])
        rates = groups["mean"][groups["size"] >= _SMALLEST_GROUP * len(rows)]
        if len(rates) > 1 and rates.min() > 0:
            ratios[name] = float(rates.max() / rates.min())
    return max(ratios.items(), key=lambda item: item[1], default=None)
