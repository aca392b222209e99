"""The part of a plan's page that checks its gain on the history."""

from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.evaluation.comparison import require_evaluable
from auf_bench.advice.evaluation.own import OwnPlan
from auf_bench.advice.evaluation.result import Evaluation
from auf_bench.advice.evaluation.words import figures, single_in_words
from auf_bench.advice.gain import amount
from auf_bench.advice.plan import Plan
from auf_bench.errors import InputError
from auf_bench.problem.decisions import OK

# The rows that are planned, which bounds the time. A search over continuous actions is slower.
_MOST_ROWS, _MOST_SEARCHED = 10_000, 3000


def checked_gain(advisor: Advisor, plan: Plan, extrapolate: bool) -> dict[str, Any]:
    """The values for `checked.html`."""
    task, budget = advisor.task, plan.budget.limit if plan.budget else None
    most = _MOST_SEARCHED if any(option.free for option in task.options) else _MOST_ROWS
    own = OwnPlan(
        task,
        advisor.history,
        advisor.evidence,
        advisor.recipe,
        budget,
        max(int(plan.served.sum()), 1),
        extrapolate,
    )
    try:
        require_evaluable(advisor.whole)
        found = own.evaluation(most=most)
    except InputError as error:
        return {"missing": str(error)}
    assert found.single is not None
    is_chance, rows = not task.objective.has_units, len(advisor.evidence.data)
    rivals = {"This method's plan": found, "The best single action for everybody": found.single}
    table = pd.DataFrame(
        [(name, *_cells(one, is_chance)) for name, one in rivals.items()],
        columns=[
            "Gain in points" if is_chance else "Gain a row",
            "Claimed",
            "Checked",
            "90% interval",
        ],
    )
    if task.objective.costs:
        table["Cost a row"] = [amount(one.cost) for one in rivals.values()]
    return {
        "table": table,
        "rows": f"{min(most, rows):,}",
        "learnt": f"{2 * most:,}" if rows > 3 * most else "",
        "has_budget": budget is not None,
        "single": single_in_words(found),
        "refusals": {name: one.support for name, one in rivals.items() if one.support != OK},
        "overclaims": found.claimed_gain > found.gain_high,
    }


def _cells(found: Evaluation, is_chance: bool) -> tuple[str, str, str]:
    claimed = figures(found.estimate._replace(mean=found.claimed_gain), is_chance)[0]
    mean, low, high = figures(found.estimate, is_chance)
    return (
        (claimed, mean, f"{low} to {high}") if found.support == OK else (claimed, "no figure", "")
    )
