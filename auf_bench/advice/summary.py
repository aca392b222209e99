"""The few lines that say what a plan rests on and what it promises."""

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.gain import aim_in_words, amount, cost_in_words, gain_in_words
from auf_bench.advice.plan import Plan
from auf_bench.errors import listed
from auf_bench.methods.cme.method import CmeSingle
from auf_bench.problem.choices import observed
from auf_bench.problem.constraints.faults import offers_staying
from auf_bench.problem.task import Task
from auf_bench.tables.cells import Table

_REASONS_SHOWN, _SAMPLE_ROWS = 3, 1000
# A gain beyond the data is worth a line from here on: twice the error of the search.
_WORTH_SAYING = 0.02


def summarise(
    advisor: Advisor, plan: Plan, new: Table, extrapolate: bool = False
) -> dict[str, str]:
    """Each line of the summary by its heading."""
    n, acted, served = len(plan.served), int(plan.acted.sum()), int(plan.served.sum())
    objective = advisor.task.objective
    lines = fit_summary(advisor, new) | {
        **({} if objective.is_chance else {"Aim": aim_in_words(objective)}),
        "New rows": f"{n:,}: {acted:,} to act on, {served - acted:,} to leave alone, "
        f"{n - served:,} not served",
        "Compared with": _comparison(advisor, plan),
        "Expected gain": gain_in_words(plan),
        **({"Cost": cost_in_words(plan)} if objective.costs else {}),
        "Lacking support": lacking_support(plan),
    }
    more = 0.0 if extrapolate or plan.budget else advisor.gain_beyond(plan)
    if more >= _WORTH_SAYING * objective.unit(
        observed(advisor.task, advisor.evidence.data.frame, "expected")
    ):
        size = f"{amount(more)} a row" if objective.has_units else f"{100 * more:.0f} points"
        lines["Beyond the data"] = (
            f"the model expects about {size} more from actions that similar cases never got. Only "
            "a trial can tell; --extrapolate shows them"
        )
    return lines


def fit_summary(advisor: Advisor, new: Table | None) -> dict[str, str]:
    """The lines about the history and the fit."""
    evidence, tables = advisor.evidence, (advisor.history, new)
    encodings = listed(f"{t.source} is read as {t.encoding}" for t in tables if t and t.encoding)
    return {
        "Method": f"{advisor.recipe.name}, seed {advisor.recipe.seed}",
        "Rows used": f"{evidence.rows_used:,} of {len(advisor.history.frame):,}",
        **({"Encoding": encodings} if encodings else {}),
        **advisor.findings,
        "Adjusted for": listed(adjusted_for(advisor)) or "nothing",
        "Held-out check": _check(advisor),
    }


def lacking_support(plan: Plan) -> str:
    lacking = [
        f"{sum(count for _, count in reasons):,} {what} ({_commonest(reasons)})"
        for what, flag in (("not served", False), ("served with a doubt", True))
        if (reasons := plan.reasons(served=flag))
    ]
    return "; ".join(lacking) or "0 rows"


def _check(advisor: Advisor) -> str:
    if isinstance(worst := advisor.calibration, str):
        return f"not made: {worst.removesuffix('.')}"
    what, gap, luck = "expected values", amount(worst.gap), amount(worst.gap_by_luck)
    if worst.measure == "chance":
        what, gap, luck = (
            "chances",
            f"{100 * worst.gap:.1f} points",
            f"{100 * worst.gap_by_luck:.1f}",
        )
    return (
        f"{'FAILED, so no row is ok' if worst.is_off else 'passed'}: {what} were {gap} from what "
        f"happened, where luck alone gives about {luck}"
    )


def _comparison(advisor: Advisor, plan: Plan) -> str:
    """What doing nothing means."""
    task = advisor.task
    given = listed(f"{n} = {rule.text.removesuffix('.0')}" for n, rule in task.baselines.items())
    if given and task.offers_past_practice:
        offered = offers_staying(task, plan.contexts[plan.served])
        if count := int((~offered).sum()):
            rows = f"{count:,} served row{'s' * (count > 1)}"
            given += f" (not offered in {rows}, where it breaks a bound, a step or a constraint)"
    if not (rest := [name for name in task.actions if name not in task.baselines]):
        return f"the baseline, {given}"
    text = f"past practice: {listed(rest)} chosen as in the history, which an empty cell stands for"
    if not task.offers_past_practice:
        text = f"past practice: {listed(rest)} chosen as in the history"
        text += ", which costs or constraints rule out as a plan"
    elif plan.served.any():
        contexts = advisor.scenarios(plan.contexts[plan.served][:_SAMPLE_ROWS]).completions[0]
        if not advisor.planners[0].support.may_stay(contexts).all():
            text += "; it is not offered where it lay mostly outside the bounds"
    return (
        f"the baseline, {given}; and {text}"
        if given
        else f"{text}. A `baseline` in the task changes that"
    )


def adjusted_for(advisor: Advisor) -> list[str]:
    """The context, then the other causes of the actions that the method takes into account."""
    task, method = advisor.planners[0].support.task, advisor.recipe.method
    if isinstance(method, CmeSingle):
        found = [name for altered in task.allowed_sets for name in method.adjustment(task, altered)]
        return list(dict.fromkeys([*task.context, *found]))
    return causes_of_actions(task)


def causes_of_actions(task: Task) -> list[str]:
    found = [
        name
        for altered in task.allowed_sets
        for name in (*task.adjustment_set(altered), *task.intermediates(altered))
    ]
    return list(dict.fromkeys([*task.context, *found]))


def _commonest(reasons: list[tuple[str, int]]) -> str:
    shown = [f"{reason}: {count:,}" for reason, count in reasons[:_REASONS_SHOWN]]
    return "; ".join(shown + ["and others"] * (len(reasons) > _REASONS_SHOWN))
