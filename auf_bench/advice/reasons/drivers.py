"""Which of a row's context values make its actions differ from those of a typical case.

With a the row's actions and u the usual ones, m(x) is the advantage of a over u in the context x.
A variable's share is (m(x) - m(x with that variable typical)) / (m(x) - m(typical context)).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.reasons.judge import Judge, Worth
from auf_bench.advice.reasons.words import joined, level
from auf_bench.arrays import Array
from auf_bench.methods.base import Assessor
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import OK

# So many variables are tried for each row. They are chosen on so many past rows, and one that has
# under this part of the strongest one's sway could hardly ever be named.
_MOST_VARIABLES, _SAMPLE_ROWS, _LEAST_SWAY = 6, 128, 0.05
_FEWEST_ALIKE = 30  # rows, among which a category can be called the commonest
# A driver has this share at least. It also has this part of the main one's, or else the advantage
# is all but gone without it. Two are named at most.
_LEAST_SHARE, _OF_THE_MAIN, _TIE = 0.2, 0.5, 0.1


@dataclass(frozen=True)
class Typical:
    """One context of medians and commonest categories, the plan for it, and the context
    variables that may sway a choice."""

    context: pd.DataFrame
    actions: pd.DataFrame
    names: list[str]

    @classmethod
    def of(cls, judge: Judge) -> "Typical | None":
        """Where those values never go together, a past row stands in."""
        past = judge.past[list(judge.task.context)]
        middle = _middle(judge, past)
        rows = pd.concat([past[:1].assign(**middle), past[:_SAMPLE_ROWS]], ignore_index=True)
        rows = rows[judge.advisor.screen.reasons(rows, {}) == OK].reset_index(drop=True)
        if len(rows) < 2 or not middle:
            return None
        return cls(rows[:1], _usual(judge, rows[:1]), _swaying(judge, rows[:1], rows[1:]))


def drivers(judge: Judge, typical: Typical, contexts: pd.DataFrame, own: pd.DataFrame) -> list[str]:
    """For each row in words, or "" if no value stands out. `own` leaves its baselines blank."""
    n, names = len(contexts), typical.names
    usual = typical.actions.iloc[np.zeros(n, int)].reset_index(drop=True)
    middle = typical.context.iloc[0]
    views = [
        contexts,
        contexts.assign(**middle),
        *(_with(contexts, middle, name) for name in names),
    ]
    asked = pd.concat(views, ignore_index=True)
    mine, theirs = (
        Worth(*np.reshape(judge.worth(asked, pd.concat([actions] * len(views))), (5, -1, n)))
        for actions in (own, usual)
    )
    here, there, *swapped = _margins(judge, mine, theirs)
    with np.errstate(all="ignore"):
        shares = np.nan_to_num((here - np.array(swapped)) / (here - there)) * (here > there)
    shares[contexts[names].isna().to_numpy().T] = 0
    is_decisive = np.array(swapped) < _TIE * here
    is_named = (shares >= _LEAST_SHARE) & (
        is_decisive | (shares >= _OF_THE_MAIN * shares.max(axis=0))
    )
    said = [_described(judge, contexts[name], middle[name]) for name in names]
    leading = np.argsort(-shares, axis=0, kind="stable")[:2].T
    return [joined([said[j][i] for j in leading[i] if is_named[j, i]]) for i in range(n)]


def _middle(judge: Judge, past: pd.DataFrame) -> dict[str, Any]:
    """Each category is the commonest beside the earlier ones, so that they are met together."""
    found, alike = dict[str, Any](), past
    for name in judge.task.context:
        if not judge.is_category(name):
            found[name] = past[name].quantile(0.5, "lower")
            continue
        found[name] = alike[name].mode()[0]
        if (is_same := alike[name] == found[name]).sum() >= _FEWEST_ALIKE:
            alike = alike[is_same]
    return found


def _with(contexts: pd.DataFrame, values: "pd.Series", name: str) -> pd.DataFrame:
    return contexts.assign(**{name: values[name]})


def _margins(judge: Judge, mine: Worth, theirs: Worth) -> Array:
    """m (views, n). Under `enough` it is a chance, where that is what parts a from u: u falls
    short in this context, or a would in the typical one."""
    enough = judge.task.objective.enough or 0.0
    own_short, usual_short = judge.shortfall(mine) > 0, judge.shortfall(theirs) > 0
    return np.select(
        [usual_short[0] & usual_short[1] & own_short[0], usual_short[0], own_short[1]],
        [mine.chance - theirs.chance, enough - theirs.chance, mine.chance],
        judge.priced(mine) - judge.priced(theirs),
    )


def _usual(judge: Judge, context: pd.DataFrame) -> pd.DataFrame:
    scenarios = judge.advisor.scenarios(context)
    planner, actions = scenarios.planners[0], scenarios.decide(judge.extrapolate).actions
    if not (judge.price and isinstance(planner.policy, Assessor)):
        return actions
    limit, asked = planner.limit(judge.extrapolate), scenarios.completions[0]
    proposed = planner.policy.proposals(
        asked, limit, replace(planner.task.objective, price=judge.price)
    )
    rivals = pd.concat([left_alone(judge.task, 1), actions, *proposed], ignore_index=True)
    contexts = context.iloc[np.zeros(len(rivals), int)]
    worth = judge.worth(contexts, rivals)
    merit = judge.task.objective.ranked(worth.chance, judge.priced(worth))
    return rivals.iloc[
        [int(np.where(judge.is_supported(contexts, rivals), merit, -np.inf).argmax())]
    ]


def _swaying(judge: Judge, typical: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """Of many variables, those that most change how past actions compare, in benefit or cost.
    Under `enough`, a change in the chance itself counts too."""
    task, n = judge.task, len(rows)
    if len(task.context) <= _MOST_VARIABLES:
        return list(task.context)
    sets = [np.isin(list(task.actions), altered) for altered in task.allowed_sets]
    mask = np.array(sets)[np.arange(2 * n) % len(sets)]
    past = judge.past[list(task.actions)].iloc[np.arange(2 * n) % len(judge.past)]
    actions = pd.concat([past.where(mask), left_alone(task, n)], ignore_index=True)

    def figures(contexts: pd.DataFrame) -> Array:
        worth = judge.worth(pd.concat([contexts] * 3), actions)
        return np.reshape([worth.benefit, worth.cost, worth.chance], (3, 3, n))

    before = figures(rows)
    changes = np.nan_to_num(
        [figures(_with(rows, typical.iloc[0], c)) - before for c in task.context]
    )
    sizes = np.sqrt(changes[:, :2].var(axis=2).mean(axis=2))
    if task.objective.enough:
        sizes = np.column_stack([sizes, np.sqrt((changes[:, 2] ** 2).mean(axis=(1, 2)))])
    scores = (sizes / np.maximum(sizes.max(axis=0), 1e-6 * judge.unit)).max(axis=1)
    order = np.argsort(-scores, kind="stable")[:_MOST_VARIABLES]
    return [task.context[j] for j in order if scores[j] >= _LEAST_SWAY * scores.max()]


def _described(judge: Judge, values: "pd.Series", typical: float) -> list[str]:
    name = str(values.name)
    if judge.is_category(name):
        return [f"{name} is {level(value, 15)}" for value in values.tolist()]
    low, high = ("early", "late") if judge.is_date(name) else ("low", "high")
    return [f"{name} is {high if is_high else low}" for is_high in (values > typical).tolist()]
