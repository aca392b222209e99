"""A short rule in place of the plan, and how much of the plan's gain it keeps on the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.advice.plan import Plan
from auf_bench.advice.reasons.instructions import Instruction, instructions
from auf_bench.advice.reasons.judge import Judge, Worth
from auf_bench.advice.reasons.questions import Question, in_words, questions
from auf_bench.advice.reasons.tree import Fork, choices, grow, leaves
from auf_bench.arrays import Array
from auf_bench.problem.choices import cost_of, left_alone
from auf_bench.problem.constraints.faults import is_plan

_DEPTH = 3
_PER_LINE = 0.01  # of what is at stake: a further line of the rule has to add this
_FEWEST_TO_SPLIT, _MOST_ROWS = 60, 600  # in all, and in either half
# In units of a row's stake: breaking a constraint, and falling short of `enough` by a chance of 1.
_BREACH, _SHORTFALL = 10.0, 30.0
# A budget's price is sought within this many doublings of a first guess, by so many bisections.
_DOUBLINGS, _BISECTIONS = 16, 11


@dataclass(frozen=True)
class ShortRule:
    tree: Fork | int
    questions: list[Question]
    instructions: list[Instruction]

    def actions(self, judge: Judge, contexts: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """Its actions, and where it applies. Elsewhere they would be no plan, and are blank."""
        chosen, parts = choices(self.tree, _answers(self.questions, contexts)), []
        for choice in np.unique(chosen):
            rows = np.flatnonzero(chosen == choice)
            own = self.instructions[choice].actions(judge, contexts.iloc[rows])
            parts.append(own.set_axis(rows))
        actions = pd.concat(parts).sort_index()
        applies = is_plan(judge.task, contexts, actions)
        return actions.where(pd.Series(applies), axis=0), applies

    def lines(self, judge: Judge, contexts: pd.DataFrame) -> list[tuple[str, str, float]]:
        """When, what to do, and the share of these rows."""
        answers, found = _answers(self.questions, contexts), []
        for path, choice in leaves(self.tree):
            rows = (answers[:, list(path)] == list(path.values())).all(axis=1)
            when = in_words(
                judge, ((self.questions[q], a) for q, a in path.items()), contexts[rows]
            )
            found.append((when, self.instructions[choice].in_words(judge), float(rows.mean())))
        return found


@dataclass(frozen=True)
class RuleTrial:
    """The model's figures for some rows under the plan, under a rule, and if nothing is done."""

    plan: Worth
    rule: Worth
    nothing: Worth
    is_held_out: bool
    unsupported: int  # rows in which the rule is credited with no gain
    overspent: float = 0.0  # the rule's cost less the plan's, per row: here, less that in all rows

    def kept(self, judge: Judge) -> float:
        """The rule's share of the plan's gain, or NaN if the plan has none. Under a budget, what
        these rows happen to get of it is evened out at its price (a control variate)."""
        objective = judge.task.objective

        def value(worth: Worth) -> float:
            if objective.weighs_benefit:
                return float(worth.utility.mean())
            return -float(judge.shortfall(worth).mean())  # a chance beyond `enough` is no gain

        plan, rule, nothing = map(value, (self.plan, self.rule, self.nothing))
        rule -= 0.0 if objective.enough else judge.price * self.overspent
        has_gain = plan - nothing > 1e-4 * judge.unit
        return float((rule - nothing) / (plan - nothing)) if has_gain else np.nan


def short_rule(judge: Judge, plan: Plan, names: list[str]) -> tuple[ShortRule, RuleTrial] | None:
    """Fitted to half of the served rows and tried on the others, where there are enough. It asks
    about `names`. None if no rule keeps to the budget."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(plan.served))
    is_split = len(order) >= _FEWEST_TO_SPLIT
    halves = np.array_split(order, 2) if is_split else [order, order]
    fitted, tried = (
        [
            table.iloc[rows[:_MOST_ROWS]].reset_index(drop=True)
            for table in (plan.contexts, plan.actions)
        ]
        for rows in halves
    )
    offered = instructions(judge, *fitted)
    values, costs, stake = _values(judge, offered, *fitted)
    asked = [q for name in names for q in questions(judge, fitted[0][name], values)]
    answers, line = _answers(asked, fitted[0]), _PER_LINE * stake * len(values)

    def at_price(price: float) -> ShortRule:
        return ShortRule(grow(answers, values - price * costs, _DEPTH, line)[0], asked, offered)

    def value(rule: ShortRule) -> float:
        return float(values[np.arange(len(values)), choices(rule.tree, answers)].sum())

    rate = stake / (float(np.ptp(costs, axis=1).mean()) or 1.0)
    if (rule := max(_affordable(judge, plan, at_price, rate), key=value, default=None)) is None:
        return None
    trial = _trial(judge, rule, is_split, *tried)
    if plan.budget is None:
        return rule, trial
    in_all = (spend(judge, plan, rule) - plan.figure("cost").sum()) / len(order)
    return rule, replace(trial, overspent=np.mean(trial.rule.cost - trial.plan.cost) - in_all)


def _affordable(
    judge: Judge, plan: Plan, at_price: Callable[[float], ShortRule], guess: float
) -> Iterator[ShortRule]:
    """The rules that keep to any budget, on the way to the lowest price of money that does."""
    rule = at_price(0.0)
    if plan.budget is None or spend(judge, plan, rule) <= plan.budget.limit:
        yield rule
        return
    low, high = np.log2(guess) - _DOUBLINGS, np.log2(guess) + _DOUBLINGS
    for _ in range(_BISECTIONS):
        rule = at_price(2 ** (middle := (low + high) / 2))
        if is_affordable := spend(judge, plan, rule) <= plan.budget.limit:
            yield rule
        low, high = (low, middle) if is_affordable else (middle, high)


def spend(judge: Judge, plan: Plan, rule: ShortRule) -> float:
    """On all served rows. One to which the rule does not apply costs what it does in the plan."""
    contexts, planned = (
        t[plan.served].reset_index(drop=True) for t in (plan.contexts, plan.actions)
    )
    actions, applies = rule.actions(judge, contexts)
    own, other = (cost_of(judge.task, contexts, table) for table in (actions, planned))
    return float(np.nansum(np.where(applies, own, other)))


def _answers(asked: list[Question], contexts: pd.DataFrame) -> Array:
    return np.array([q.holds(contexts) for q in asked], bool).reshape(-1, len(contexts)).T


def _values(
    judge: Judge, offered: list[Instruction], contexts: pd.DataFrame, planned: pd.DataFrame
) -> tuple[Array, Array, float]:
    """Each instruction's gain and cost (n, K), and a row's mean stake: what the plan changes."""
    n, asked = len(contexts), pd.concat([contexts] * len(offered), ignore_index=True)
    actions = pd.concat([own.actions(judge, contexts) for own in offered], ignore_index=True)
    worth = Worth(*np.reshape(judge.worth(asked, actions), (len(Worth._fields), -1, n)))
    plan, gains = judge.worth(contexts, planned), np.nan_to_num(worth.utility - worth.utility[0])
    stake = float(np.abs(np.nan_to_num(plan.utility - worth.utility[0])).mean()) or judge.unit
    gains = np.where(judge.is_supported(asked, actions).reshape(-1, n), gains, np.minimum(gains, 0))
    short = np.nan_to_num(judge.shortfall(worth) - judge.shortfall(plan)).clip(0)
    breaks = ~is_plan(judge.task, asked, actions).reshape(-1, n)
    values = gains - stake * (_SHORTFALL * short + _BREACH * breaks)
    return values.T, np.nan_to_num(worth.cost.T), stake


def _trial(
    judge: Judge, rule: ShortRule, is_held_out: bool, contexts: pd.DataFrame, planned: pd.DataFrame
) -> RuleTrial:
    actions, alone = rule.actions(judge, contexts)[0], left_alone(judge.task, len(contexts))
    plan, own, nothing = (judge.worth(contexts, a, quick=False) for a in (planned, actions, alone))
    is_guess = ~judge.is_supported(contexts, actions) & (own.benefit > nothing.benefit)
    # What the history cannot back is paid for, and gains nothing.
    spent = (own.cost - nothing.cost) * judge.task.objective.has_units
    doubted = nothing._replace(cost=own.cost, utility=nothing.utility - spent)
    own = Worth(*np.where(is_guess, doubted, own))
    return RuleTrial(plan, own, nothing, is_held_out, int(is_guess.sum()))
