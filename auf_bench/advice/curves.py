"""The estimate against each action for a few rows, with the other actions as planned."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.plan import SCORE, Plan, column_name
from auf_bench.arrays import Array
from auf_bench.problem.actions import Discrete

_QUANTILES = (0.9, 0.5, 0.1)
_POINTS = 33
CHANCE_OF_SUCCESS = "chance of success"


@dataclass(frozen=True)
class Curve:
    """One new row's estimates over an action's values. The last entry is the planned value."""

    row: int
    values: Array
    estimates: Array


def curve_measure(plan: Plan) -> str:
    """What the curves show: that which the plan maximises, or the chance."""
    objective = plan.task.objective
    if SCORE in plan.verdicts:
        return "score"
    if not objective.has_units:
        return CHANCE_OF_SUCCESS
    return "gain over doing nothing" + ", after costs" * bool(objective.costs)


def action_curves(advisor: Advisor, plan: Plan) -> dict[str, list[Curve]]:
    """For each action that the plan sets: rows with a high, a middling and a low estimate."""
    first = next(
        n for n in (SCORE, column_name(plan.task, "expected"), "p_success") if n in plan.verdicts
    )
    ranked = plan.verdicts[first].sort_values(kind="stable")
    curves = {}
    for name in advisor.task.actions:
        rows = ranked.index[plan.actions[name][ranked.index].notna() & plan.acted[ranked.index]]
        if len(rows):
            picked = dict.fromkeys(int(rows[round(q * (len(rows) - 1))]) for q in _QUANTILES)
            curves[name] = [_curve(advisor, plan, name, row) for row in picked]
    return curves


def _curve(advisor: Advisor, plan: Plan, name: str, row: int) -> Curve:
    action = advisor.task.actions[name]
    if isinstance(action, Discrete):
        seen = advisor.evidence.data.frame[name].unique()
        grid = [v for v in action.values if v in seen or name not in advisor.task.categorical]
    else:
        planned, (least, most) = plan.actions[name][row], advisor.screen.ranges[name]
        low, high = (end.item() for end in advisor.task.box([name], plan.contexts.iloc[[row]]))
        ends = min(max(low, least), planned), max(min(high, most), planned)
        grid = np.linspace(*ends, _POINTS).tolist()
    values = pd.Series([*grid, plan.actions[name][row]])
    contexts, actions = (
        frame.iloc[[row] * len(values)].reset_index(drop=True)
        for frame in (plan.contexts, plan.actions)
    )
    actions[name] = values
    chance, gain = advisor.scenarios(contexts).worst_case(actions)
    is_gain = plan.task.objective.has_units and SCORE not in plan.verdicts
    return Curve(row, values.to_numpy(), gain if is_gain else chance)
