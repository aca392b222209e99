"""What a plan aims at, gains and costs, in words."""

import math
from dataclasses import replace

import numpy as np

from auf_bench.advice.learnt_graph import LEARNT
from auf_bench.advice.plan import Plan, column_name
from auf_bench.problem.decisions import OK
from auf_bench.problem.objective import Objective


def amount(value: float, sign: str = "") -> str:
    """A number to at least three significant digits, with no exponent."""
    places = max(2 - math.floor(math.log10(abs(value))), 0) if value and math.isfinite(value) else 0
    text = f"{value:{sign}z,.{min(places, 12)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def aim_in_words(objective: Objective) -> str:
    enough = f"a chance of at least {objective.enough:g}" if objective.enough else ""
    if not objective.has_units:
        return (
            f"the least cost with {enough}" if enough and objective.costs else "the highest chance"
        )
    gains = [f"expected {objective.maximize.text}"] if objective.maximize else []
    gains += [f"{objective.worth:,.15g} times the chance"] if objective.worth else []
    losses = [f"expected {objective.minimize.text}"] if objective.minimize else []
    losses += ["the cost"] * bool(objective.costs)
    rule = (
        f"the highest {', plus '.join(gains)}" if gains else f"the lowest {', plus '.join(losses)}"
    )
    less = "".join(f", less {loss}" for loss in losses if gains)
    return rule + less + f", with {enough}" * bool(enough)


def gain_in_words(plan: Plan, kind: str = "ok") -> str:
    """The expected gain over doing nothing on the `ok` rows, or why there is no such figure.

    Its interval is the mean of the rows' intervals, as if their errors all went together.
    """
    if not (n := plan.trusted.sum()):
        text = "none that the history supports, as no row is ok"
        if (sound := replace(plan, verdicts=plan.verdicts.replace(LEARNT, OK))).trusted.any():
            text += f". If the learnt graph is right, {gain_in_words(sound, 'otherwise sound')}"
        return text
    rows = f"the {n:,} {kind} row{'s' * int(n > 1)}"
    gain, low, high = plan.gains[plan.trusted].mean(skipna=False)
    success, alone = plan.mean("p_success"), plan.mean("p_no_action")
    digits = 1 if abs(success - alone) >= 0.01 else 2
    chances = f"the mean chance of success is {success:.{digits}%} with the plan and "
    chances += f"{alone:.{digits}%} without"
    if plan.task.objective.has_units and not np.isnan(gain):
        figure, ends = f"{amount(gain, '+')} a row", f"{amount(low, '+')} to {amount(high, '+')}"
        figure += " after costs" * bool(plan.task.objective.costs)
        chances = "; ".join([*_quantities(plan), *[chances] * bool(plan.task.goal)])
    elif np.isnan(success):
        return "unknown, as this method gives no probabilities"
    elif np.isnan(alone):
        return f"unknown; on {rows}, the chance of success is {success:.1%} with the plan"
    else:
        figure = f"{100 * (success - alone):+.{digits}f} points"
        ends = f"{100 * low:+.{digits}f} to {100 * high:+.{digits}f}"
    interval = "this method gives no interval" if np.isnan(low) else f"90% interval {ends}"
    return f"{figure} on {rows} ({interval}): {chances}"


def quantity_in_words(objective: Objective) -> str:
    """What the `expected` columns are the mean of."""
    return ", less ".join(rule.text for rule in objective.quantities.values())


def _quantities(plan: Plan) -> list[str]:
    if not plan.task.objective.has_quantity:
        return []
    names = (column_name(plan.task, name) for name in ("expected", "expected_no_action"))
    with_plan, without = (amount(plan.mean(name)) for name in names)
    quantity = quantity_in_words(plan.task.objective)
    return [f"the mean of {quantity} is {with_plan} with the plan and {without} without"]


def cost_in_words(plan: Plan) -> str:
    """The total over all rows, whatever their support."""
    costs, budget = plan.figure("cost"), plan.budget
    text = f"{costs.sum():,.10g} in all" + (
        f", of a budget of {budget.limit:,.10g}" if budget else ""
    )
    if unknown := int((costs.isna() & plan.served).sum()):
        text += f", apart from {unknown:,} left to past practice"
    if abs(without := plan.cost_without[costs.notna()].sum()) > 0:
        text += f"; doing nothing would cost {amount(without)}"
    objective = plan.task.objective
    if budget and not budget.price:
        return f"{text}; more money would gain nothing"
    if budget and objective.enough is None:
        more = f"one more would gain about {amount(budget.price)} after its cost"
        each = f"one more success would cost about {amount(1 / budget.price)}"
        return f"{text}; {more if objective.has_units else each}"
    return text
