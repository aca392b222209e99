"""A plan against doing nothing, on logged rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auf_bench.advice.evaluation.inference import doubts, effective, gains
from auf_bench.advice.evaluation.log import Log, adjustment, intermediates, same
from auf_bench.advice.evaluation.result import UNKNOWN, Estimate, Evaluation
from auf_bench.advice.evaluation.scores import Arm, RobustScores
from auf_bench.advice.history.blanks import readings
from auf_bench.advice.threads import one_thread
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import by_altered_set, left_alone, observed, with_baselines
from auf_bench.problem.decisions import OK
from auf_bench.problem.graph import descendants
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

_PART_ROWS = 100_000  # a longer table is scored in parts, which bounds the memory


def require_evaluable(task: Task) -> None:
    if task.is_staged:
        raise InputError(
            "only a task of one stage, without rounds, can be evaluated: a later action answers "
            "what an earlier one led to, which logged rows do not show for another plan."
        )
    if not task.knows_graph:
        raise InputError(
            "an evaluation has to know what to adjust for, and a table cannot tell a confounder "
            "from a mediator. Give the task `confounders` or a `graph`."
        )


@one_thread()
def evaluate_actions(task: Task, data: Dataset, actions: pd.DataFrame, seed: int) -> Evaluation:
    """`actions` has a row for each row of `data`, in which a blank is doing nothing.

    Of two readings of blank outcomes the smaller gain decides, and the interval spans both.
    """
    found = [_Comparison(*reading, actions, seed).evaluation() for reading in readings(task, data)]
    if refused := [one for one in found if one.support != OK]:
        return replace(refused[0], supported_gain=_cautious([one.supported_gain for one in found]))
    _, low, high = _cautious([one.estimate for one in found])
    chance = _cautious([one.chance_gain for one in found])
    least = min(found, key=lambda one: one.gain)
    return replace(least, gain_low=low, gain_high=high, chance_gain=chance)


def _cautious(found: list[Estimate]) -> Estimate:
    means, lows, highs = np.transpose(found)
    return Estimate(float(means.min()), float(lows.min()), float(highs.max()))


def case_values(task: Task, frame: pd.DataFrame) -> Array:
    """(n, 1 or 2): each case's benefit and, unless it is that already, whether it met the goal."""
    objective, met = task.objective, 1.0 * observed(task, frame, "chance")
    benefit = objective.benefit(met, observed(task, frame, "expected"))
    return np.column_stack([benefit, met] if task.goal and objective.has_units else [benefit])


def case_costs(task: Task, frame: pd.DataFrame, actions: pd.DataFrame) -> Array:
    """What each case costs. An action that is blank keeps its baseline or its logged value."""
    actions, costs = with_baselines(task, frame, actions), np.zeros(len(frame))
    values = {name: frame[name].to_numpy() for name in task.context}
    for name in task.actions:
        logged = frame[name].to_numpy()
        values[name] = np.where(actions[name].isna(), logged, actions[name]).astype(logged.dtype)
    for altered, rows in by_altered_set(task, actions):
        own = {name: column[rows] for name, column in values.items()}
        costs[rows] = task.objective.cost(task.charged(altered), own)
    return costs


class _Comparison:
    """Under one reading of blank outcomes."""

    def __init__(self, task: Task, data: Dataset, actions: pd.DataFrame, seed: int) -> None:
        self.task, self.log, self.seed = task, Log.of(task, data), seed
        self.plan, self.nothing = (
            with_baselines(task, data.frame, table)
            .astype(data.frame[list(task.actions)].dtypes)
            .replace([np.inf, -np.inf], np.nan)
            for table in (actions, left_alone(task, len(data)))
        )
        is_kept = [same(self.plan[n].to_numpy(), self.nothing[n].to_numpy()) for n in task.actions]
        self.changed, self.everyone = ~np.all(is_kept, axis=0), np.full(len(data), True)
        self.targets = case_values(task, data.frame)

    def evaluation(self) -> Evaluation:
        task, shares, tables = self.task, self.log.shares, (self.plan, self.nothing)
        sets = sorted({s for table in tables for s, _ in by_altered_set(task, table) if s})
        costs = [case_costs(task, self.log.data.frame, table) for table in tables]
        if count := int((~np.isfinite(costs)).any(axis=0).sum()):
            raise InputError(
                f"the cost of the plan or the baseline is not a finite number in {count:,} of the "
                "rows. Look for a division by zero, or the log of 0."
            )
        known = Evaluation(
            cost=float(shares @ costs[0]),
            cost_no_action=float(shares @ costs[1]),
            changed=float(shares @ self.changed),
            adjusted_for=tuple(dict.fromkeys(n for s in sets for n in adjustment(task, s))),
        )
        if between := sorted({name for s in sets for name in intermediates(task, s)}):
            reason = (
                f"no adjustment set is right, as one action sways {listed(between)}, which sways "
                "both another action and the outcome. Evaluate one of those actions at a time"
            )
            return replace(known, support=reason)
        own = self._own_scores()
        plan, nothing = (self._scores(table, self.changed, own) for table in tables)
        # Where the plan changes nothing it gains nothing, so those rows count only for its value.
        whole = plan + self._scores(self.plan, ~self.changed, own)
        if task.objective.has_units:
            whole.values[:, 0] -= costs[0]
            plan.values[:, 0] -= costs[0] - costs[1]
        if not any(doubts(self.log, {"the plan": whole}, self.everyone)):
            known = replace(known, value=float(shares @ whole.values[:, 0]))
        return self._with_gain(known, plan, nothing)

    def _with_gain(
        self, known: Evaluation, plan: RobustScores, nothing: RobustScores
    ) -> Evaluation:
        log, unsupported = self.log, plan.unsupported | nothing.unsupported
        sides = {"the plan": plan, "doing nothing": nothing}
        known = replace(
            known,
            unsupported=float(log.shares @ unsupported),
            effective_rows=min(effective(log.shares * side.alpha) for side in sides.values()),
        )
        if known.changed and (doubt := next(doubts(log, sides, self.changed), None)):
            rest = {name: side.without(unsupported) for name, side in sides.items()}
            if not any(doubts(log, rest, self.changed)):
                part = gains(log, self.targets, plan, nothing, ~unsupported)[0]
                known = replace(known, supported_gain=part)
            return replace(known, support=doubt)
        found = gains(log, self.targets, plan, nothing, self.everyone)
        (gain, low, high), chance = found[0], found[-1] if self.task.goal else UNKNOWN
        return replace(known, gain=gain, gain_low=low, gain_high=high, chance_gain=chance)

    def _own_scores(self) -> RobustScores:
        """Each row's outcome. Where some are unrecorded, being recorded is treated as one more
        action, and its scores stand in for the outcomes."""
        task, log, found = self.task, self.log, RobustScores.zeros(*self.targets.shape)
        if (known := log.data.decided(task)).all():
            return replace(found, values=self.targets, alpha=np.ones(len(known)))
        after = {*task.outcomes, *descendants(task.dag(), task.outcomes)} - set(task.actions)
        given = [name for name in task.variables if name not in after]
        for rows in self._parts(np.arange(len(known))):
            arm = Arm(log.take(rows), pd.DataFrame(index=range(len(rows))), given, known[rows])
            found.put(rows, arm.scores(self.targets[rows]))
        return found

    def _scores(self, actions: pd.DataFrame, among: Array, own: RobustScores) -> RobustScores:
        """The scores of these actions in some rows, and zeros in the others."""
        found, positions = RobustScores.zeros(*self.targets.shape), np.flatnonzero(among)
        for altered, chosen in by_altered_set(self.task, actions.iloc[positions]):
            if not altered:
                found.put(positions[chosen], own.take(positions[chosen]))
                continue
            given = adjustment(self.task, altered)
            for rows in self._parts(positions[chosen]):
                planned = actions[list(altered)].iloc[rows].reset_index(drop=True)
                arm = Arm(self.log.take(rows), planned, given, ~own.unsupported[rows])
                part = arm.scores(own.values[rows])
                found.put(rows, replace(part, alpha=part.alpha * own.alpha[rows]))
        return found

    def _parts(self, rows: Array) -> list[Array]:
        """In a new order, so that their folds cut across any by which the plan was made."""
        shuffled = rng_for("evaluation", self.seed).permutation(rows)
        return np.array_split(shuffled, -(-len(rows) // _PART_ROWS))
