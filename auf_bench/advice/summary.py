"""The few lines that say what a plan rests on and what it promises."""

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.plan import Plan, gain_in_words
from auf_bench.errors import listed
from auf_bench.methods.cme.method import CmeSingle
from auf_bench.problem.task import Task

_REASONS_SHOWN = 3


def summarise(advisor: Advisor, plan: Plan) -> dict[str, str]:
    """Each line of the summary by its heading."""
    history, n = advisor.history, len(plan.served)
    used = f"{len(history.frame):,} of {len(history.frame) + history.dropped:,}"
    acted, served = int(plan.acted.sum()), int(plan.served.sum())
    lacking = [
        f"{sum(count for _, count in reasons):,} {what} ({_commonest(reasons)})"
        for what, flag in (("not served", False), ("served with a doubt", True))
        if (reasons := plan.reasons(served=flag))
    ]
    return {
        "Method": f"{advisor.recipe.name}, seed {advisor.recipe.seed}",
        "Rows used": used + (f" ({history.dropped:,} had blanks)" if history.dropped else ""),
        "Adjusted for": listed(adjusted_for(advisor)) or "nothing",
        "New rows": f"{n:,}: {acted:,} to act on, {served - acted:,} to leave alone, "
        f"{n - served:,} not served",
        "Expected gain": gain_in_words(plan),
        "Lacking support": "; ".join(lacking) or "0 rows",
    }


def adjusted_for(advisor: Advisor) -> list[str]:
    """The context, then the other causes of the actions that the method takes into account."""
    task, method = advisor.task, advisor.recipe.method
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
