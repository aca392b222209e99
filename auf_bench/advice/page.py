"""The page that goes with a plan: its evidence, and what has to be assumed."""

import math
from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.calibration import observed_task
from auf_bench.advice.curves import action_curves, curve_measure
from auf_bench.advice.evaluation.section import checked_gain
from auf_bench.advice.figures import (
    actions_figure,
    calibration_figure,
    curves_figure,
    spending_figure,
)
from auf_bench.advice.gain import amount
from auf_bench.advice.plan import Plan
from auf_bench.advice.reasons.judge import Judge
from auf_bench.advice.reasons.section import reasons_section
from auf_bench.advice.sensitivity import e_value, strongest_known
from auf_bench.advice.summary import adjusted_for, causes_of_actions
from auf_bench.advice.threads import one_thread
from auf_bench.display.graph_figure import draw_graph
from auf_bench.display.pages import render_page
from auf_bench.display.style import data_uri
from auf_bench.methods.base import Assessor, Estimator
from auf_bench.problem.actions import Discrete
from auf_bench.tables.cells import Table

# Below this, an estimated chance is too rough to divide by.
_LEAST_CHANCE = 0.01


@one_thread()
def plan_page(
    advisor: Advisor, plan: Plan, new: Table, summary: dict[str, str], extrapolate: bool = False
) -> str:
    """The self-contained page. A part that the method cannot supply says so."""
    task, history = advisor.assumed, advisor.evidence.data.frame
    adjusted = adjusted_for(advisor)
    reasons = [
        (reason, "served" if served else "not served", f"{count:,}")
        for served in (False, True)
        for reason, count in plan.reasons(served)
    ]
    return render_page(
        "advice/templates/plan.html",
        title=f"Plan for {new.source}",
        history=advisor.history.source,
        method=advisor.recipe.name,
        goal=task.goal.lines,
        constraints=[rule.text for rule in task.constraints],
        spending=_spending(advisor, plan),
        summary=summary,
        notes=[*advisor.notes, *new.notes, *plan.warnings],
        adjusted=adjusted,
        ignored=[name for name in causes_of_actions(task) if name not in adjusted],
        graph=data_uri(draw_graph(advisor.whole)),
        knows_graph=task.knows_graph,
        actions=data_uri(actions_figure(task, history, plan.actions)),
        action_table=_action_table(advisor, plan),
        reasons=pd.DataFrame(reasons, columns=["Reason", "Treatment", "Rows"]),
        why=_why(advisor, plan, extrapolate),
        curves=_curves(advisor, plan, new),
        checked=checked_gain(advisor, plan, extrapolate),
        calibration=_calibration(advisor),
        hidden=_hidden(advisor, plan),
    )


def _why(advisor: Advisor, plan: Plan, extrapolate: bool) -> dict[str, Any]:
    if advisor.whole.is_staged:
        return {"missing": "it is given only for a task of one decision."}
    return reasons_section(Judge.of(advisor, plan, extrapolate), plan)


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.5g}" if abs(value) < 1e5 else f"{value:,.0f}"


def _action_table(advisor: Advisor, plan: Plan) -> pd.DataFrame:
    def typical(values: "pd.Series") -> str:
        if values.empty:
            return ""
        if values.dtype != float:
            return f"mostly {values.mode().iloc[0]}"
        return f"{_cell(values.median())} ({_cell(values.min())} to {_cell(values.max())})"

    rows = []
    for name, action in advisor.task.actions.items():
        if isinstance(action, Discrete):
            allowed = ", ".join(map(_cell, action.values))
        else:
            ends = (end.text.removesuffix(".0") for end in (action.low, action.high))
            allowed = " to ".join(ends)
        past, chosen = advisor.evidence.data.frame[name], plan.actions[name].dropna()
        rows.append((name, allowed, typical(past), typical(chosen), f"{len(chosen):,}"))
    columns = ["Action", "Allowed", "History: median (range)", "Plan: median (range)", "Rows set"]
    return pd.DataFrame(rows, columns=columns)


def _curves(advisor: Advisor, plan: Plan, new: Table) -> dict[str, Any]:
    if not isinstance(advisor.policy, Estimator):
        return {"missing": "this method cannot judge actions that it did not choose."}
    if not (curves := action_curves(advisor, plan)):
        return {"missing": "the plan alters nothing."}
    rows = list(dict.fromkeys(curve.row for group in curves.values() for curve in group))
    parts = [plan.contexts, plan.actions, plan.verdicts.dropna(axis=1, how="all")]
    table = pd.concat([part.iloc[rows].map(_cell) for part in parts], axis=1)
    table.insert(0, "Row", new.frame.index[rows], allow_duplicates=True)
    figure = curves_figure(curves, new.frame.index, curve_measure(plan))
    return {"figure": data_uri(figure), "table": table}


def _spending(advisor: Advisor, plan: Plan) -> dict[str, Any] | None:
    if plan.budget is None or not plan.served.any():
        return None
    objective, menus = (
        advisor.task.objective,
        advisor.menus(plan.contexts[plan.served], plan.budget.extrapolate),
    )
    measure = "gain after costs" if objective.has_units else "more successes"
    measure = "rows with enough of a chance" if objective.enough else measure
    figure = spending_figure(menus.curve(), plan.budget.limit, measure)
    return {
        "figure": data_uri(figure),
        "sampled": menus.size if menus.size < len(menus.contexts) else 0,
    }


def _calibration(advisor: Advisor) -> dict[str, Any]:
    if isinstance(found := advisor.calibration, str):
        return {"missing": found}
    task = observed_task(advisor.task)
    tested = task.allowed_sets[0] if task and not isinstance(advisor.policy, Assessor) else None
    return {
        "figure": data_uri(calibration_figure(found)),
        "result": found,
        "is_off": found.is_off,
        "gaps": [
            f"{100 * gap:.1f} points" if found.measure == "chance" else amount(gap)
            for gap in (found.gap, found.gap_by_luck)
        ],
        "known": causes_of_actions(advisor.assumed),
        "untested": [name for name in advisor.task.actions if tested and name not in tested],
    }


def _hidden(advisor: Advisor, plan: Plan) -> dict[str, Any]:
    if not advisor.task.goal:
        return {"missing": "it compares chances, and this task has no goal."}
    success, alone, low = map(plan.mean, ("p_success", "p_no_action", "p_low"))
    if math.isnan(success - alone):
        return {"missing": "it needs `ok` rows with a chance both with and without the plan."}
    if success <= alone:
        return {"missing": "the plan shows no gain to erase."}
    base = max(alone, min(_LEAST_CHANCE, success / 2))
    names = causes_of_actions(advisor.assumed)
    return {
        "strength": e_value(success, base),
        "cautious": None if math.isnan(low) else e_value(low, base),
        "known": strongest_known(advisor.task, advisor.evidence.data.frame, names),
    }
