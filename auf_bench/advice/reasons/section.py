"""The page's part on reasons: the short rule, and what each discrete option would give."""

from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.plan import Plan
from auf_bench.advice.reasons.alternatives import seen_options, under_options
from auf_bench.advice.reasons.judge import Judge, Worth
from auf_bench.advice.reasons.rule import short_rule, spend
from auf_bench.advice.reasons.words import level, number
from auf_bench.methods.base import Estimator
from auf_bench.numerics.batching import spread_rows
from auf_bench.problem.actions import Interval, Option
from auf_bench.problem.choices import left_alone
from auf_bench.problem.constraints.faults import is_plan

_MOST_OPTIONS, _OPTION_ROWS = 16, 200
_REACHED = 1e-3  # a plan lies right at `enough`, give or take rounding


def reasons_section(judge: Judge, plan: Plan) -> dict[str, Any]:
    """What `reasons.html` shows."""
    advisor = judge.advisor
    if not (isinstance(advisor.policy, Estimator) and advisor.planners[0].gives_chances):
        return {"missing": "this method gives no estimates for actions that it did not choose."}
    if not plan.served.any():
        return {"missing": "no row is served."}
    contexts, planned = (
        table[plan.served].reset_index(drop=True) for table in (plan.contexts, plan.actions)
    )
    return {"rule": _rule(judge, plan, contexts), "options": _options(judge, contexts, planned)}


def _rule(judge: Judge, plan: Plan, contexts: pd.DataFrame) -> dict[str, Any] | None:
    task, typical = judge.task, judge.advisor.typical(judge)
    limiting = {name for rule in task.formulas for name in rule.parents}
    names = [n for n in task.context if n in limiting or (typical and n in typical.names)]
    if (found := short_rule(judge, plan, names)) is None:
        return None
    rule, trial = found
    lines = [(when, what, f"{share:.0%}") for when, what, share in rule.lines(judge, contexts)]
    sides = {"The plan": trial.plan, "This rule": trial.rule, "Doing nothing": trial.nothing}
    dials = [action for action in task.actions.values() if isinstance(action, Interval)]
    return {
        "lines": pd.DataFrame(lines, columns=["When", "Then", "Rows"]),
        "figures": pd.DataFrame([{"": name} | _figures(judge, w) for name, w in sides.items()]),
        "kept": None if np.isnan(kept := trial.kept(judge)) else f"{kept:z.0%}",
        "trial": trial,
        "rows": f"{len(trial.plan.cost):,}",
        "is_net": task.objective.has_units and bool(task.objective.costs),
        "is_capped": not task.objective.weighs_benefit,
        "is_moved": any(a.parents for a in dials) or any(i.relative for i in rule.instructions),
        "constraints": [rule.text for rule in task.constraints],
        "exceptions": int((~rule.actions(judge, contexts)[1]).sum()),
        "budget": plan.budget and (number(spend(judge, plan, rule)), number(plan.budget.limit)),
    }


def _options(judge: Judge, contexts: pd.DataFrame, planned: pd.DataFrame) -> dict[str, Any] | None:
    """The most chosen ones, each as if it were given to all of a sample of the rows."""
    if len(options := seen_options(judge)) < 2:
        return None
    task = judge.task
    shares = np.array([_takes(judge, contexts, planned, option).mean() for option in options])
    shown = np.sort(np.argsort(-shares, kind="stable")[:_MOST_OPTIONS])
    sample = spread_rows(len(contexts), _OPTION_ROWS)
    contexts, planned = (t.iloc[sample].reset_index(drop=True) for t in (contexts, planned))
    rows = []
    for option, share in ((options[index], shares[index]) for index in shown):
        actions = under_options(judge, contexts, planned, [option])
        is_open = is_plan(task, contexts, actions) & judge.is_supported(contexts, actions)
        said = [f"{name} = {level(value, 10)}" for name, value in option.fixed.items()]
        rows.append(
            {"Option": ", ".join(said) or f"set {', '.join(option.free)}"}
            | _figures(judge, judge.worth(contexts, actions, quick=False))
            | {"On offer in": f"{is_open.mean():.0%}", "Planned for": f"{share:.0%}"}
        )
    for name, actions in (("Doing nothing", left_alone(task, len(sample))), ("The plan", planned)):
        rows.append({"Option": name} | _figures(judge, judge.worth(contexts, actions, quick=False)))
    return {
        "table": pd.DataFrame(rows).fillna(""),
        "rows": f"{len(contexts):,}",
        "left_out": len(options) - len(shown),
        "has_dials": any(option.free for option in options),
    }


def _takes(judge: Judge, contexts: pd.DataFrame, planned: pd.DataFrame, option: Option) -> Any:
    """The rows whose plan is this option: its levels, and the rest at their baselines or blank."""
    takes, baselines = planned[list(option.free)].notna().all(axis=1), judge.task.baseline(contexts)
    for name in planned.columns.difference(list(option.free)):
        wanted = option.fixed.get(name, baselines.get(name))
        takes &= planned[name].isna() if wanted is None else planned[name] == wanted
    return takes


def _figures(judge: Judge, worth: Worth) -> dict[str, str]:
    """The means that the objective has."""
    objective, found = judge.task.objective, {}
    if objective.goal:
        found["Chance"] = f"{worth.chance.mean():.1%}"
    if objective.enough:
        found["Reach enough"] = f"{(judge.shortfall(worth) < _REACHED).mean():.0%}"
    if objective.has_quantity:
        found["Expected"] = number(worth.expected.mean())
    if objective.costs:
        found["Cost"] = number(worth.cost.mean(), 3)
    return found
