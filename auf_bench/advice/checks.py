"""What a history has to offer before any method is asked to learn from it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.numerics.batching import spread_rows
from auf_bench.problem.actions import Discrete
from auf_bench.problem.conditions import Condition
from auf_bench.problem.expressions import Expression, Texts
from auf_bench.problem.goal import Constraint
from auf_bench.problem.task import Task

MIN_DISTINCT_ROWS = 20
_ROWS_PER_LEVEL = 4  # distinct rows, from which on a column's values count as levels that recur
# How far the nearest row may be from the goal, in standard deviations of the side that it misses.
_NEAR_GOAL = 1.0
_SAMPLE_ROWS = 5000
_IDLE = "every row of the history meets {!r}, so it hardly guides the plan."
_UNITS = "Check that the task and the table use one unit (a percentage or a fraction, say)."


def check_history(task: Task, rows: pd.DataFrame) -> list[str]:
    """Refuse rows that cannot answer the task, and return warnings about ones that barely can."""
    _check_size(rows)
    values = {name: rows[name].to_numpy() for name in (*task.context, *task.objective.names)}
    _check_formulas(task, rows)
    warnings = []
    for name, action in task.actions.items():
        if (rows[name] == rows[name].iloc[0]).all():
            raise InputError(
                f"the action {name} is {_shown(rows[name].iloc[0])} in every row, so nothing shows "
                "what changing it does. Use a history in which it varies, or drop the action."
            )
        if isinstance(action, Discrete):
            warnings += _check_values(name, action, rows[name], name in task.categorical)
        else:
            low, high = action.limits(values, len(rows))
            warnings += _check_bounds(name, (low, high), rows[name].to_numpy())
            _check_not_determined(task, name, rows)
    return warnings + _check_goal(task, values)


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) else f"{value:g}"


def _check_formulas(task: Task, rows: pd.DataFrame) -> None:
    """Text is only compared, with levels that occur, and an amount is a number in every row."""
    for rule in (*task.objective.formulas, *task.constraints):
        try:
            if rule.texts({name: _texts(task, rows[name]) for name in rule.parents}) is not None:
                raise InputError("this gives text, and has to give a number.")
        except InputError as error:
            raise InputError(f"in {rule.text!r}: {error}") from None
        _check_units(rule, {name: rows[name].to_numpy() for name in rule.parents})
    costs = (("cost", rule) for rule in task.objective.costs.values())
    for key, rule in (*task.objective.quantities.items(), *costs):
        values = {name: rows[name].to_numpy() for name in rule.parents}
        if (bad := np.broadcast_to(~np.isfinite(rule(values)), len(rows))).any():
            example = listed(f"{n} is {_shown(v[bad.argmax()])}" for n, v in values.items())
            raise InputError(
                f"`{key}: {rule.text}` is not a finite number in {bad.sum():,} rows, as where "
                f"{example}. Look for a division by zero, or the log of 0."
            )


def _check_units(rule: Expression, values: dict[str, Array]) -> None:
    """Refuse a threshold that is a hundredfold off, and `1 - share` of a share in points."""
    for part, number in rule.thresholds:
        sizes = np.abs(part(values))
        sizes = sizes[sizes > 0]
        is_idle = len(sizes) and np.mean(sizes > abs(number)) in (0, 1)
        if is_idle and _is_hundredfold(abs(number), sizes):
            raise InputError(
                f"{rule.text!r} compares {number:g} with values from {_span(sizes)}: one looks "
                "like a fraction and the other like a percentage. Write both in one unit."
            )
    for name in rule.shares("-"):
        if (past := values[name]).min() >= 0 and past.max() <= 100 and past.mean() > 2:
            raise InputError(
                f"{rule.text!r} takes {name} for a fraction, but the history has {_span(past)}. "
                f"Write 1 - {name} / 100."
            )


def _texts(task: Task, column: "pd.Series") -> Texts:
    if column.dtype == float:
        return None
    action = task.actions.get(str(column.name))
    allowed = action.values if isinstance(action, Discrete) else ()
    return frozenset(map(str, [*column.unique(), *allowed]))


def _check_size(rows: pd.DataFrame) -> None:
    least = max(MIN_DISTINCT_ROWS, 2 * rows.shape[1])
    for part in (rows.iloc[:_SAMPLE_ROWS], rows):
        if (distinct := len(part.drop_duplicates())) >= least:
            return
    # Yes/no columns allow few distinct rows, however long the history is, and fewer still where
    # one rules out values of another. A few cases that were copied differ in nearly every column.
    levels = rows.nunique().to_numpy(dtype=float)
    enough = min(levels.prod() / 2, _ROWS_PER_LEVEL * levels.max())
    if len(rows) < 2 * least or distinct < max(enough, 3):
        raise InputError(
            f"too few distinct rows to learn from: {distinct} among {len(rows):,} complete ones, "
            f"and this task needs {least}. Add rows to the history."
        )


def _check_values(name: str, action: Discrete, past: "pd.Series", is_category: bool) -> list[str]:
    seen = past.unique()
    if is_category:
        absent = [value for value in action.values if value not in seen]
    else:
        absent = [value for value in action.values if not seen.min() <= value <= seen.max()]
    found = listed(map(_shown, sorted(seen))) if is_category else _span(past.to_numpy())
    if len(absent) == len(action.values):
        raise InputError(
            f"the values of {name} ({listed(map(_shown, absent))}) are wholly outside the "
            f"history, which has {found}. {_UNITS}"
        )
    note = (
        f"the history has {found} for {name}, so it says nothing of {listed(map(_shown, absent))}."
    )
    return [note] if absent else []


def _span(values: Array) -> str:
    return f"{values.min():g} to {values.max():g}"


def _check_bounds(name: str, bounds: tuple[Array, Array], past: Array) -> list[str]:
    low, high = bounds
    valid = np.isfinite(low) & np.isfinite(high) & (low <= high)
    if not valid.any():
        raise InputError(
            f"the bounds of {name} are reversed or undefined for every row, such as min "
            f"{low[0]:g} and max {high[0]:g}. Correct or swap them."
        )
    low, high = low[valid], high[valid]
    stated = f"the bounds of {name} ({low.min():g} to {high.max():g})"
    if not ((low <= past.max()) & (high >= past.min())).any():
        raise InputError(
            f"{stated} are wholly outside the history, which has {_span(past)}. {_UNITS}"
        )
    size, past_size = max(abs(low).max(), abs(high).max()), np.abs(past).max()
    # A small cap is honest unless it spans the history as a percentage and few rows lie under it.
    is_hundredth = size == 1 or past_size / 2 <= 100 * size <= 2 * past_size
    is_rare = np.mean((past != 0) & (np.abs(past) <= size)) < 0.05
    is_small = size <= 1 < 20 * size < past_size <= 100 and np.median(np.abs(past)) > 5 * size
    if is_small and is_hundredth and is_rare:
        raise InputError(
            f"{stated} look like fractions, but the history has {_span(past)}. {_UNITS}"
        )
    if size > 20 * past_size:
        return [f"{stated} are far wider than the history, which has {_span(past)}. {_UNITS}"]
    return []


def _check_not_determined(task: Task, name: str, rows: pd.DataFrame) -> None:
    """An action set by a fixed formula never varied between cases that were otherwise alike."""
    causes = [*task.context, *task.adjustment_set([name])]
    causes = [cause for cause in causes if cause not in task.actions]
    sample = rows.iloc[spread_rows(len(rows), _SAMPLE_ROWS)]
    if not causes:
        return
    features = pd.get_dummies(sample[causes]).to_numpy(dtype=float)
    if len(sample) < 3 * features.shape[1] or features.shape[1] > 200:
        return
    features = features - features.mean(axis=0)
    features /= np.maximum(features.std(axis=0), 1e-300)
    target = sample[name].to_numpy() - sample[name].mean()
    residual = target - features @ np.linalg.lstsq(features, target, rcond=1e-10)[0]
    if residual.std() < 1e-6 * target.std():
        raise InputError(
            f"the action {name} never varied on its own: it follows exactly from {listed(causes)}, "
            "so its effect cannot be told from theirs. Use a history in which like cases got "
            "different values."
        )


def _check_goal(task: Task, values: dict[str, Array]) -> list[str]:
    goal = task.goal
    for name in sorted(goal.equalities):
        if len(np.unique(values[name])) > max(20, len(values[name]) / 3):
            raise InputError(
                f"the goal asks {name} to equal a number, but it is continuous, so it hardly ever "
                "will. Give a range."
            )
    warnings = [note for side in goal.constraints for note in _check_side(task, side, values)]
    misses = [_miss(side, values) for side in goal.constraints]
    if misses and np.max(misses, axis=0).min() > _NEAR_GOAL:
        raise InputError(
            "no row of the history comes near to meeting all of the goal at once, though each "
            "condition is met or nearly met on its own. Loosen one."
        )
    warnings += [_IDLE.format(c.expression.text) for c in goal.conditions if c.holds(values).all()]
    if not goal.holds(values).any():
        for condition in (c for c in goal.conditions if not _comes_near(task, c, values)):
            raise InputError(
                f"nothing in the history comes near the goal {condition.expression.text!r}. "
                f"{_UNITS} Or set a goal nearer to what has been seen."
            )
        warnings.append("no row of the history meets the goal, so every estimate extrapolates.")
    return list(dict.fromkeys(warnings))


def _comes_near(task: Task, condition: Condition, values: dict[str, Array]) -> bool:
    """Whether any row meets it once its outcomes move by up to _NEAR_GOAL, or its actions are
    another row's."""
    rng, moved = np.random.default_rng(0), {}
    rows = rng.integers(len(values[task.outcomes[0]]), size=20 * _SAMPLE_ROWS)
    for name in condition.expression.parents:
        moved[name] = values[name][rng.permutation(rows) if name in task.actions else rows]
        if name in task.outcomes and name not in task.categorical and moved[name].dtype == float:
            moved[name] += rng.uniform(-_NEAR_GOAL, _NEAR_GOAL, len(rows)) * values[name].std()
    return bool(condition.holds(values).any() or condition.holds(moved).any())


def _miss(side: Constraint, values: dict[str, Array]) -> Array:
    """How far each row is outside this side, in standard deviations."""
    margin, fails = side.margin(values), ~side.holds(values)
    spread = margin.std() if np.ptp(margin) > 0 else 0.0
    return np.where(fails, -margin / spread if spread else np.inf, 0.0)


def _check_side(task: Task, side: Constraint, values: dict[str, Array]) -> Iterator[str]:
    line = task.goal.lines[side.line]
    numeric = [term.name for term in side.weights if term.level is None]
    found = listed(f"{name} is {_span(values[name])}" for name in numeric) or "no row meets it"
    if _miss(side, values).min() > _NEAR_GOAL:
        raise InputError(
            f"nothing in the history comes near the goal {line!r}: {found}. {_UNITS} Or set a "
            "goal nearer to what has been seen."
        )
    holds = side.holds(values)
    sizes = np.abs(side.bound - side.margin(values))
    if numeric and holds.mean() > 0.98 and _is_hundredfold(abs(side.bound), sizes):
        raise InputError(
            f"the goal {line!r} is met by nearly every row, as {found}: one of the two looks like "
            f"a fraction and the other like a percentage. Write both in one unit, or remove the "
            "condition."
        )
    if all(s.holds(values).all() for s in task.goal.constraints if s.line == side.line):
        yield _IDLE.format(line)


def _is_hundredfold(stated: float, sizes: Array) -> bool:
    """Whether the threshold would cut through the data, were it a percentage or a fraction."""
    low, high = np.quantile(sizes, [0.02, 0.98])
    if sizes.max() <= 1:
        return bool(stated > 2 and low < stated / 100 < high)
    return bool(0 < stated < 1 and sizes.max() <= 120 and max(low, 5) < stated * 100 < high)
